package dev.fewbits.internal.vector;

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
        values = new float[k * width];
        powers = new float[schedule.model == null ? 0 : k * width];
        scales = new float[schedule.scalesSums ? schedule.segmentStarts.length * width : 0];
        decoder.moveTo(firstRow, rows);
        int[] starts = Floats.rowStarts(rows, decoder.stride, width);
        for (int from = 0; from < k; from += FmaKernels.WIDE_WINDOW) {
            int count = Math.min(FmaKernels.WIDE_WINDOW, k - from);
            decoder.decode(from, count);
            Floats.gatherColumns(decoder.values, starts, 0, count, values, from * width);
            if (schedule.model != null) {
                Floats.gatherColumns(decoder.powers, starts, 0, count, powers, from * width);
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
