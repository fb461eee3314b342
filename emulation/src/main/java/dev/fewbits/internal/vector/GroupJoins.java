package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_INTS;
import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.GT;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.LongVector;

/** The join of Blackwell's FP4 step, whose terms are sums of 16 products and are aligned to more bits than an int has. */
final class GroupJoins {
    private GroupJoins() {}

    /** Cuts each term toward zero to a multiple of 2^(top − bits), adds it to its total, and clears it. */
    static void addCut(float[] terms, int[] tops, int bits, double[] totals, int size) {
        double unit = Math.scalb(1.0, -bits);
        for (int i = 0; i < size; i += COUNT / 2) {
            DoubleVector term =
                    (DoubleVector) FloatVector.fromArray(HALF_FLOATS, terms, i).convertShape(F2D, DOUBLES, 0);
            DoubleVector top = (DoubleVector) IntVector.fromArray(HALF_INTS, tops, i)
                    .reinterpretAsFloats()
                    .convertShape(F2D, DOUBLES, 0);
            DoubleVector step = top.mul(unit);
            DoubleVector magic = step.mul(0x1p52);
            DoubleVector magnitude = term.abs();
            DoubleVector nearest = magnitude.add(magic).sub(magic);
            LongVector cut = nearest.blend(nearest.sub(step), nearest.compare(GT, magnitude))
                    .reinterpretAsLongs();
            cut.or(term.reinterpretAsLongs().and(Long.MIN_VALUE))
                    .reinterpretAsDoubles()
                    .add(DoubleVector.fromArray(DOUBLES, totals, i))
                    .intoArray(totals, i);
            FloatVector.zero(HALF_FLOATS).intoArray(terms, i);
        }
    }

    /** Moves the totals to the accumulators, cut toward zero to {@code resultBits} after the point. */
    static void truncate(double[] totals, int resultBits, float[] sums, int size) {
        long kept = -1L << (52 - resultBits);
        for (int i = 0; i < size; i += COUNT / 2) {
            DoubleVector cut = DoubleVector.fromArray(DOUBLES, totals, i)
                    .reinterpretAsLongs()
                    .and(kept)
                    .reinterpretAsDoubles();
            ((FloatVector) cut.convertShape(D2F, HALF_FLOATS, 0)).intoArray(sums, i);
            DoubleVector.zero(DOUBLES).intoArray(totals, i);
        }
    }
}
