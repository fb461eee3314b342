package dev.fewbits.internal.judge;

import dev.fewbits.backend.Backends;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import java.lang.foreign.MemorySegment;

/**
 * The course that each element's sum takes along K, seen at the ends of 16 stretches. Rounding errors follow the size
 * of the partial sums, which on signed data is far below the sum of magnitudes that a worst-case bound uses.
 */
final class Courses {
    private static final int STRETCHES = 16;
    private static final int LEAST_STRETCH = 16;

    /** f32 adds so many products of 8-bit integers exactly. */
    private static final int LONGEST_EXACT_STRETCH = 256;

    /** Up to so many products, plain loops are done before a backend has started. */
    private static final int FEW_PRODUCTS = 1 << 19;

    /** Errs far less than the sums that are judged. */
    private static final Accumulator PROMOTED = Accumulator.parse("f32/promote=64");

    final double[] totals;

    /** The largest sum of any run of stretches, and the size of the most negative. */
    final double[] climbs;

    final double[] falls;

    /** The sum of the products' squares. */
    final double[] squares;

    /** By how many the positive products outnumber the negative, over the stretches where they do; and the reverse. */
    final float[] positives;

    final float[] negatives;

    /** What underflow may have cost {@link #totals}. */
    final double[] underflows;

    private final double[] lowest;
    private final double[] highest;

    Courses(Matrix a, Matrix b, boolean sumsAreExact) {
        int size = a.rows() * b.rows();
        totals = new double[size];
        climbs = new double[size];
        falls = new double[size];
        squares = new double[size];
        positives = new float[size];
        negatives = new float[size];
        underflows = new double[size];
        lowest = new double[size];
        highest = new double[size];
        int stretch = Math.ceilDiv(a.depth(), STRETCHES * LEAST_STRETCH) * LEAST_STRETCH;
        if ((long) size * a.depth() <= FEW_PRODUCTS) {
            followByLoops(a, b, stretch);
        } else {
            followByGemms(a, b, sumsAreExact ? Math.min(stretch, LONGEST_EXACT_STRETCH) : stretch);
        }
    }

    private void followByLoops(Matrix a, Matrix b, int stretch) {
        int depth = a.depth();
        for (int i = 0; i < totals.length; i++) {
            int left = i / b.rows() * depth;
            int right = i % b.rows() * depth;
            for (int from = 0; from < depth; from += stretch) {
                double sum = 0;
                double square = 0;
                double signs = 0;
                for (int k = from; k < Math.min(from + stretch, depth); k++) {
                    double product = (double) a.values()[left + k] * b.values()[right + k];
                    sum += product;
                    square += product * product;
                    signs += Math.signum(product);
                }
                advance(i, sum, square, (float) signs);
            }
        }
    }

    private void followByGemms(Matrix a, Matrix b, int stretch) {
        double[] sizesA = a.sizes();
        double[] sizesB = b.sizes();
        float[] sums = new float[totals.length];
        float[] square = new float[totals.length];
        float[] signs = new float[totals.length];
        for (int from = 0; from < a.depth(); from += stretch) {
            int to = Math.min(from + stretch, a.depth());
            Matrix left = a.normalized(sizesA, from, to);
            Matrix right = b.normalized(sizesB, from, to);
            multiply(left, right, PROMOTED, sums);
            multiply(left.squares(), right.squares(), Accumulator.F32, square);
            multiply(left.signs(), right.signs(), Accumulator.F32, signs);
            for (int i = 0; i < sums.length; i++) {
                advance(i, sums[i], square[i], signs[i]);
            }
        }
        for (int i = 0; i < totals.length; i++) {
            double size = sizesA[i / b.rows()] * sizesB[i % b.rows()];
            totals[i] *= size;
            climbs[i] *= size;
            falls[i] *= size;
            squares[i] *= size * size;
            underflows[i] = size * a.depth() * 0x1p-133;
        }
    }

    private static void multiply(Matrix a, Matrix b, Accumulator accumulator, float[] result) {
        Backends.java()
                .run(
                        Gemm.of(a.tensor(), b.tensor()).withAccumulator(accumulator),
                        (_, _) -> MemorySegment.ofArray(result));
    }

    private void advance(int i, double sum, double square, float signs) {
        double total = totals[i] + sum;
        totals[i] = total;
        lowest[i] = Math.min(lowest[i], total);
        highest[i] = Math.max(highest[i], total);
        climbs[i] = Math.max(climbs[i], total - lowest[i]);
        falls[i] = Math.max(falls[i], highest[i] - total);
        squares[i] += square;
        positives[i] += Math.max(signs, 0);
        negatives[i] += Math.max(-signs, 0);
    }
}
