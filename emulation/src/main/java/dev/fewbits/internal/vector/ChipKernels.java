package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.ChipStepper.ROWS;
import static dev.fewbits.internal.vector.FmaKernels.WIDE;
import static dev.fewbits.internal.vector.FmaKernels.WIDE_STRIDE;
import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.MIN;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.internal.vector.ChipStepper.Window;
import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * One thread's use of a {@link ChipStepper}, and what it needs of the operands. It is exact for ordinary values alone;
 * outputs that meet any other are redone by the scalar definition.
 */
final class ChipKernels {
    private static final int SMALLEST_ORDINARY = Float.floatToRawIntBits(0x1p-30f);
    private static final int LARGEST_ORDINARY = Float.floatToRawIntBits(0x1p30f);

    private final int span;
    private final ChipStepper stepper;
    private final ChipStepper.Scratch scratch;

    /** A short last span, filled up with zeros. */
    private final Window lastOfRows;

    private final Window lastOfPanel;

    ChipKernels(MatrixModel model) {
        span = model.span();
        stepper = ChipStepper.LOOPS.loopFor(model);
        scratch = new ChipStepper.Scratch(model.products() / ChipStepper.partSize(model));
        lastOfRows = new Window(new float[ROWS * WIDE_STRIDE], new float[ROWS * WIDE_STRIDE], 0);
        lastOfPanel = new Window(new float[span * WIDE], new float[span * WIDE], 0);
    }

    /** Makes zeros of the values below 2^minExponent, to the end of the last vector. */
    static void flush(float[] values, int start, int count, int minExponent) {
        float least = Math.scalb(1f, minExponent);
        for (int i = start; i < start + count; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, i);
            value.blend(value.mul(0), value.abs().compare(LT, least)).intoArray(values, i);
        }
    }

    static boolean isOrdinaryStart(double c) {
        return c == 0 || (Math.abs(c) >= 0x1p-70 && Math.abs(c) <= 0x1p90);
    }

    /** Writes each value's exponent, to the end of the last vector. */
    static void exponents(float[] values, float[] powers, int start, int count, int minExponent) {
        int lowest = (minExponent + 127) << 23;
        for (int i = start; i < start + count; i += COUNT) {
            IntVector magnitude =
                    FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts().and(MAGNITUDE);
            magnitude
                    .and(INFINITY)
                    .max(lowest)
                    .blend(0, magnitude.compare(EQ, 0))
                    .reinterpretAsFloats()
                    .intoArray(powers, i);
        }
    }

    /** Whether every value, to the end of the last vector, is zero or of ordinary size. */
    static boolean areOrdinary(float[] values, int start, int count) {
        IntVector largest = IntVector.zero(INTS);
        IntVector smallest = IntVector.broadcast(INTS, MAGNITUDE);
        for (int i = start; i < start + count; i += COUNT) {
            IntVector magnitude =
                    FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts().and(MAGNITUDE);
            largest = magnitude.max(largest);
            smallest = magnitude.sub(1).and(MAGNITUDE).min(smallest);
        }
        return largest.reduceLanes(MAX) <= LARGEST_ORDINARY && smallest.reduceLanes(MIN) >= SMALLEST_ORDINARY;
    }

    /** Runs the steps over {@code count} products, from {@code first} in each decoded row and k = {@code from} in the panel. */
    void accumulate(
            float[] rows, float[] rowPowers, int first, int height, Panel panel, int from, int count, float[] sums) {
        int whole = count - count % span;
        for (int row = 0; row < height; row += ROWS) {
            int part = Math.min(ROWS, height - row);
            Window left = new Window(rows, rowPowers, first + row * WIDE_STRIDE);
            Window right = new Window(panel.values, panel.powers, from * WIDE);
            stepper.run(left, part, right, whole / span, sums, row * WIDE, scratch);
            if (whole < count) {
                for (int i = 0; i < part; i++) {
                    fillUp(left, i * WIDE_STRIDE + whole, count - whole, lastOfRows, i * WIDE_STRIDE, span);
                }
                fillUp(right, whole * WIDE, (count - whole) * WIDE, lastOfPanel, 0, span * WIDE);
                stepper.run(lastOfRows, part, lastOfPanel, 1, sums, row * WIDE, scratch);
            }
        }
    }

    private static void fillUp(Window source, int from, int count, Window target, int to, int length) {
        System.arraycopy(source.values(), source.first() + from, target.values(), to, count);
        System.arraycopy(source.powers(), source.first() + from, target.powers(), to, count);
        Arrays.fill(target.values(), to + count, to + length, 0);
        Arrays.fill(target.powers(), to + count, to + length, 0);
    }
}
