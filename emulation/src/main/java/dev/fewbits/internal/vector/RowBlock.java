package dev.fewbits.internal.vector;

import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.cpu.RowReader;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Side;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One thread's window on some rows of an operand. Only this much of it is ever held decoded. */
final class RowBlock {
    final Side side;
    final int stride;
    final float[] values;

    /** For a chip, each value's exponent as a power of two. */
    final float[] powers;

    /** The rows in which a window has held a value that the chip kernels do not cover. */
    final boolean[] unusual;

    long firstRow;
    int rows;

    final Loops loops;

    private final ChipOperandLoop.@Nullable Prepare prepare;

    /** Each value's scale in one row, where the instruction applies scales. */
    private final float[] blockScales;

    private final RowReader reader;

    RowBlock(Schedule schedule, Side side, int mostRows, int stride) {
        loops = Loops.of(schedule.gemm);
        this.side = side;
        this.stride = stride;
        reader = side.reader();
        values = new float[mostRows * stride];
        powers = new float[schedule.model == null ? 0 : values.length];
        unusual = new boolean[mostRows];
        boolean scales = schedule.order == ScaleOrder.INSTRUCTION;
        blockScales = new float[scales ? stride : 0];
        prepare = schedule.model == null
                ? null
                : loops.rehearsed(
                        ChipOperandLoop.Prepare.class,
                        new ChipOperandLoop(schedule.model, side.minExponent, scales, side.minScaleExponent),
                        loop -> loop.run(Runs.LONGEST, new float[stride], new float[stride], 0, new float[stride]));
    }

    void moveTo(long first, int count) {
        firstRow = first;
        rows = count;
        Arrays.fill(unusual, false);
    }

    /** Decodes {@code count} columns, from a multiple of 8. */
    void decode(int from, int count) {
        for (int row = 0; row < rows; row++) {
            int start = row * stride;
            reader.read(firstRow + row, from, count, values, start);
            for (int k = 0, end; blockScales.length > 0 && k < count; k = end) {
                end = (int) Math.min(side.blockEnd(from + k) - from, count);
                Arrays.fill(blockScales, k, end, side.blockScale(firstRow + row, from + k));
            }
            if (prepare != null) {
                Arrays.fill(values, start + count, start + Lanes.roundUp(count, Lanes.COUNT), 0);
                unusual[row] |= prepare.run(count, values, powers, start, blockScales) > 0;
            }
        }
    }
}
