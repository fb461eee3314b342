package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.FmaKernels.WIDE;
import static dev.fewbits.internal.vector.FmaKernels.WIDE_STRIDE;
import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.F2I;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.MIN;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.chips.MatrixModel.Step;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * The first half of a chip's step, for a block of outputs: find the largest exponent, then cut the products to it and add
 * them as integers. Even and odd products are kept apart, which CDNA3 needs and which keeps the others within 32 bits.
 * {@link ChipJoins} has the second half.
 *
 * <p>An exponent e is carried as the float 2^e, and a zero's as 0. This is exact for ordinary values alone; outputs that
 * meet any other are redone by the scalar definition.
 */
final class ChipKernels {
    private static final int SMALLEST_ORDINARY = Float.floatToRawIntBits(0x1p-30f);
    private static final int LARGEST_ORDINARY = Float.floatToRawIntBits(0x1p30f);

    /** Stands in for the exponent of a step whose terms are all zero. */
    static final int NO_EXPONENT = Float.floatToRawIntBits(0x1p-100f);

    private static final int GROUP = 16;

    private final MatrixModel model;
    private final int[] evenTops;
    private final int[] oddTops;
    private final int[] evenSums;
    private final int[] oddSums;
    private final float[] groupSums;
    private final double[] stepTotals;

    ChipKernels(MatrixModel model, int rows) {
        this.model = model;
        evenTops = new int[rows * WIDE];
        oddTops = new int[rows * WIDE];
        evenSums = new int[rows * WIDE];
        oddSums = new int[rows * WIDE];
        groupSums = new float[model.step() == Step.TRUNCATE_GROUPS ? rows * WIDE : 0];
        stepTotals = new double[groupSums.length];
    }

    static boolean isOrdinaryStart(double c) {
        return c == 0 || (Math.abs(c) >= 0x1p-90 && Math.abs(c) <= 0x1p90);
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
        int size = height * WIDE;
        int bits = model.alignmentBits();
        for (int done = 0; done < count; done += model.products()) {
            int products = Math.min(model.products(), count - done);
            int at = (from + done) * WIDE;
            int odd = products / 2;
            for (int row = 0; row < height; row += 2) {
                int start = first + row * WIDE_STRIDE + done;
                tops(rowPowers, start, panel.powers, at, products - odd, evenTops, row * WIDE);
                tops(rowPowers, start + 1, panel.powers, at + WIDE, odd, oddTops, row * WIDE);
            }
            if (model.step() != Step.FLOOR_EVEN_ODD) {
                ChipJoins.shareTop(evenTops, oddTops, sums, model.step() == Step.FLOOR ? 0 : INFINITY, size);
            }
            if (model.step() == Step.TRUNCATE_GROUPS) {
                addGroups(rows, first + done, height, panel.values, at, products, sums);
                continue;
            }
            for (int row = 0; row < height; row += 2) {
                int start = first + row * WIDE_STRIDE + done;
                cutAndAdd(rows, start, panel.values, at, products - odd, bits, evenTops, evenSums, row * WIDE);
                cutAndAdd(rows, start + 1, panel.values, at + WIDE, odd, bits, oddTops, oddSums, row * WIDE);
            }
            if (model.step() == Step.TRUNCATE) {
                ChipJoins.truncate(evenSums, oddSums, evenTops, bits, model.resultBits(), sums, size);
            } else {
                ChipJoins.mergeChains(evenSums, oddSums, evenTops, oddTops, size);
                ChipJoins.floor(evenSums, evenTops, bits, model.step() == Step.FLOOR_EVEN_ODD, sums, size);
            }
        }
    }

    // A group's products share their scales and have few digits, so f32 sums them exactly.
    private void addGroups(float[] rows, int first, int height, float[] panel, int at, int products, float[] sums) {
        int size = height * WIDE;
        for (int k = 0; k < products; k += GROUP) {
            int count = Math.min(GROUP, products - k);
            for (int row = 0; row < height; row += FmaKernels.WIDE_ROWS) {
                FmaKernels.wide(
                        rows, first + row * WIDE_STRIDE + k, panel, at + k * WIDE, count, groupSums, row * WIDE);
            }
            GroupJoins.addCut(groupSums, evenTops, model.alignmentBits(), stepTotals, groupSums.length);
        }
        GroupJoins.addCut(sums, evenTops, model.alignmentBits(), stepTotals, size);
        GroupJoins.truncate(stepTotals, model.resultBits(), sums, stepTotals.length);
    }

    /** Two rows by two vectors, over every second k. */
    private static void tops(float[] rows, int start, float[] panel, int at, int count, int[] tops, int to) {
        IntVector top00 = IntVector.broadcast(INTS, NO_EXPONENT);
        IntVector top01 = top00;
        IntVector top10 = top00;
        IntVector top11 = top00;
        for (int i = 0; i < count; i++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, at + i * 2 * WIDE);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, at + i * 2 * WIDE + COUNT);
            FloatVector a0 = FloatVector.broadcast(FLOATS, rows[start + i * 2]);
            FloatVector a1 = FloatVector.broadcast(FLOATS, rows[start + WIDE_STRIDE + i * 2]);
            top00 = a0.mul(b0).reinterpretAsInts().max(top00);
            top01 = a0.mul(b1).reinterpretAsInts().max(top01);
            top10 = a1.mul(b0).reinterpretAsInts().max(top10);
            top11 = a1.mul(b1).reinterpretAsInts().max(top11);
        }
        top00.intoArray(tops, to);
        top01.intoArray(tops, to + COUNT);
        top10.intoArray(tops, to + WIDE);
        top11.intoArray(tops, to + WIDE + COUNT);
    }

    /** The sums are in units of 2^(top − bits). Converting to an integer is the cut toward zero. */
    private static void cutAndAdd(
            float[] rows, int start, float[] panel, int at, int count, int bits, int[] tops, int[] sums, int to) {
        IntVector mirror = IntVector.broadcast(INTS, (254 + bits) << 23);
        FloatVector perUnit00 = mirror.sub(IntVector.fromArray(INTS, tops, to)).reinterpretAsFloats();
        FloatVector perUnit01 =
                mirror.sub(IntVector.fromArray(INTS, tops, to + COUNT)).reinterpretAsFloats();
        FloatVector perUnit10 =
                mirror.sub(IntVector.fromArray(INTS, tops, to + WIDE)).reinterpretAsFloats();
        FloatVector perUnit11 =
                mirror.sub(IntVector.fromArray(INTS, tops, to + WIDE + COUNT)).reinterpretAsFloats();
        IntVector sum00 = IntVector.zero(INTS);
        IntVector sum01 = sum00;
        IntVector sum10 = sum00;
        IntVector sum11 = sum00;
        for (int i = 0; i < count; i++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, at + i * 2 * WIDE);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, at + i * 2 * WIDE + COUNT);
            FloatVector a0 = FloatVector.broadcast(FLOATS, rows[start + i * 2]);
            FloatVector a1 = FloatVector.broadcast(FLOATS, rows[start + WIDE_STRIDE + i * 2]);
            sum00 = ((IntVector) a0.mul(b0).mul(perUnit00).convert(F2I, 0)).add(sum00);
            sum01 = ((IntVector) a0.mul(b1).mul(perUnit01).convert(F2I, 0)).add(sum01);
            sum10 = ((IntVector) a1.mul(b0).mul(perUnit10).convert(F2I, 0)).add(sum10);
            sum11 = ((IntVector) a1.mul(b1).mul(perUnit11).convert(F2I, 0)).add(sum11);
        }
        sum00.intoArray(sums, to);
        sum01.intoArray(sums, to + COUNT);
        sum10.intoArray(sums, to + WIDE);
        sum11.intoArray(sums, to + WIDE + COUNT);
    }
}
