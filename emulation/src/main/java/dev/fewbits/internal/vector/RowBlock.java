package dev.fewbits.internal.vector;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.cpu.RowReader;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Side;
import java.util.Arrays;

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

    private final Schedule schedule;
    private final RowReader reader;

    RowBlock(Schedule schedule, Side side, int mostRows, int stride) {
        this.schedule = schedule;
        this.side = side;
        this.stride = stride;
        reader = side.reader();
        values = new float[mostRows * stride];
        powers = new float[schedule.model == null ? 0 : values.length];
        unusual = new boolean[mostRows];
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
            if (schedule.model != null) {
                Floats.clearTail(values, start + count);
                if (schedule.model.flush() == MatrixModel.Flush.ALL) {
                    ChipKernels.flush(values, start, count, side.minExponent);
                }
                ChipKernels.exponents(values, powers, start, count, side.minExponent);
                if (schedule.order == ScaleOrder.INSTRUCTION) {
                    applyBlockScales(row, from, count, schedule.model.sum() == MatrixModel.Sum.BLOCKS);
                }
                unusual[row] |= !ChipKernels.areOrdinary(values, start, count)
                        || !ChipKernels.areOrdinary(powers, start, count);
            }
        }
    }

    // A scale that takes a value to zero or infinity is unusual. A sum of a group has the exponent of its scales alone.
    private void applyBlockScales(int row, int from, int count, boolean sumsGroups) {
        int start = row * stride;
        for (int k = 0, end; k < count; k = end) {
            end = (int) Math.min(side.blockEnd(from + k) - from, count);
            float scale = side.blockScale(firstRow + row, from + k);
            float power = Math.scalb(1f, Math.max(Math.getExponent(scale), side.minScaleExponent));
            for (int i = start + k; i < start + end; i++) {
                float value = values[i];
                values[i] = value * scale;
                powers[i] = values[i] == 0 ? 0 : sumsGroups ? power : powers[i] * power;
                unusual[row] |= value != 0 && values[i] == 0;
            }
        }
    }
}
