package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import dev.fewbits.internal.gemm.Schedule;

/** A few rows of the operand that fills the lanes, decoded and transposed: for each k, one value per lane. */
final class Panel {
    final long firstRow;
    final int rows;
    final float[] values;

    /** For a chip, each value's exponent as a power of two. */
    final float[] powers;

    /** For each segment, one scale per lane. */
    final float[] scales;

    /** The rows that hold a value which the chip kernels do not cover. */
    final boolean[] unusual;

    /** Decodes rows from {@code firstRow} on; lanes past the operand's end repeat its last row. */
    Panel(Schedule schedule, RowBlock decoder, long firstRow, int width) {
        this.firstRow = firstRow;
        rows = (int) Math.min(width, decoder.side.rows - firstRow);
        int k = schedule.gemm.k();
        values = new float[Lanes.roundUp(k, COUNT) * width];
        powers = new float[schedule.model == null ? 0 : values.length];
        scales = new float[schedule.scalesSums ? schedule.segmentStarts.length * width : 0];
        decoder.moveTo(firstRow, rows);
        Shuffles.Transposing transposing = Shuffles.transposing(decoder.loops);
        for (int from = 0; from < k; from += FmaLoop.WIDE.window()) {
            int count = Math.min(FmaLoop.WIDE.window(), k - from);
            decoder.decode(from, count);
            for (int lane = 0; lane < width; lane += COUNT) {
                int top = Math.min(lane, rows - 1);
                int first = top * decoder.stride;
                transposing.run(
                        count, rows - top, decoder.values, first, decoder.stride, values, from * width + lane, width);
                if (schedule.model != null) {
                    transposing.run(
                            count,
                            rows - top,
                            decoder.powers,
                            first,
                            decoder.stride,
                            powers,
                            from * width + lane,
                            width);
                }
            }
        }
        for (int segment = 0; segment < scales.length / width; segment++) {
            for (int lane = 0; lane < rows; lane++) {
                scales[segment * width + lane] = decoder.side.scale(firstRow + lane, segment);
            }
        }
        unusual = decoder.unusual.clone();
    }
}
