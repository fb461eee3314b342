package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static jdk.incubator.vector.VectorOperators.F2D;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;

/**
 * The register tiles of GEMM. Each lane is another output, so every output's products are added in the order of k. Twelve
 * accumulators hide the latency of a multiply-add and fit AVX2's registers; they are spelled out because the JIT keeps only
 * local variables there.
 *
 * <p>{@code rows} holds the broadcast operand with a constant stride, {@code panel} the lanes' values for each k in turn.
 */
final class FmaKernels {
    /** The lanes of a panel. */
    static final int WIDE = 2 * COUNT;

    static final int BROAD = 4 * COUNT;

    /** The columns of the broadcast operand that are decoded at once. */
    static final int WIDE_WINDOW = 512;

    static final int THIN_WINDOW = 2048;

    // Not a power of two, or all rows would compete for the same cache sets.
    static final int WIDE_STRIDE = WIDE_WINDOW + 16;
    static final int THIN_STRIDE = THIN_WINDOW + 16;

    private FmaKernels() {}

    /** Six rows by two vectors. */
    static void wide(float[] rows, int first, float[] panel, int from, int count, float[] sums, int at) {
        FloatVector c00 = FloatVector.fromArray(FLOATS, sums, at);
        FloatVector c01 = FloatVector.fromArray(FLOATS, sums, at + COUNT);
        FloatVector c10 = FloatVector.fromArray(FLOATS, sums, at + WIDE);
        FloatVector c11 = FloatVector.fromArray(FLOATS, sums, at + WIDE + COUNT);
        FloatVector c20 = FloatVector.fromArray(FLOATS, sums, at + 2 * WIDE);
        FloatVector c21 = FloatVector.fromArray(FLOATS, sums, at + 2 * WIDE + COUNT);
        FloatVector c30 = FloatVector.fromArray(FLOATS, sums, at + 3 * WIDE);
        FloatVector c31 = FloatVector.fromArray(FLOATS, sums, at + 3 * WIDE + COUNT);
        FloatVector c40 = FloatVector.fromArray(FLOATS, sums, at + 4 * WIDE);
        FloatVector c41 = FloatVector.fromArray(FLOATS, sums, at + 4 * WIDE + COUNT);
        FloatVector c50 = FloatVector.fromArray(FLOATS, sums, at + 5 * WIDE);
        FloatVector c51 = FloatVector.fromArray(FLOATS, sums, at + 5 * WIDE + COUNT);
        for (int k = 0; k < count; k++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, from + k * WIDE);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, from + k * WIDE + COUNT);
            FloatVector a = FloatVector.broadcast(FLOATS, rows[first + k]);
            c00 = a.fma(b0, c00);
            c01 = a.fma(b1, c01);
            a = FloatVector.broadcast(FLOATS, rows[first + WIDE_STRIDE + k]);
            c10 = a.fma(b0, c10);
            c11 = a.fma(b1, c11);
            a = FloatVector.broadcast(FLOATS, rows[first + 2 * WIDE_STRIDE + k]);
            c20 = a.fma(b0, c20);
            c21 = a.fma(b1, c21);
            a = FloatVector.broadcast(FLOATS, rows[first + 3 * WIDE_STRIDE + k]);
            c30 = a.fma(b0, c30);
            c31 = a.fma(b1, c31);
            a = FloatVector.broadcast(FLOATS, rows[first + 4 * WIDE_STRIDE + k]);
            c40 = a.fma(b0, c40);
            c41 = a.fma(b1, c41);
            a = FloatVector.broadcast(FLOATS, rows[first + 5 * WIDE_STRIDE + k]);
            c50 = a.fma(b0, c50);
            c51 = a.fma(b1, c51);
        }
        c00.intoArray(sums, at);
        c01.intoArray(sums, at + COUNT);
        c10.intoArray(sums, at + WIDE);
        c11.intoArray(sums, at + WIDE + COUNT);
        c20.intoArray(sums, at + 2 * WIDE);
        c21.intoArray(sums, at + 2 * WIDE + COUNT);
        c30.intoArray(sums, at + 3 * WIDE);
        c31.intoArray(sums, at + 3 * WIDE + COUNT);
        c40.intoArray(sums, at + 4 * WIDE);
        c41.intoArray(sums, at + 4 * WIDE + COUNT);
        c50.intoArray(sums, at + 5 * WIDE);
        c51.intoArray(sums, at + 5 * WIDE + COUNT);
    }

    /** Six rows by four vectors, for the 32 registers of AVX-512: a broadcast costs as much as a multiply-add there. */
    static void broad(float[] rows, int first, float[] panel, int from, int count, float[] sums, int at) {
        FloatVector c00 = FloatVector.fromArray(FLOATS, sums, at);
        FloatVector c01 = FloatVector.fromArray(FLOATS, sums, at + COUNT);
        FloatVector c02 = FloatVector.fromArray(FLOATS, sums, at + 2 * COUNT);
        FloatVector c03 = FloatVector.fromArray(FLOATS, sums, at + 3 * COUNT);
        FloatVector c10 = FloatVector.fromArray(FLOATS, sums, at + BROAD);
        FloatVector c11 = FloatVector.fromArray(FLOATS, sums, at + BROAD + COUNT);
        FloatVector c12 = FloatVector.fromArray(FLOATS, sums, at + BROAD + 2 * COUNT);
        FloatVector c13 = FloatVector.fromArray(FLOATS, sums, at + BROAD + 3 * COUNT);
        FloatVector c20 = FloatVector.fromArray(FLOATS, sums, at + 2 * BROAD);
        FloatVector c21 = FloatVector.fromArray(FLOATS, sums, at + 2 * BROAD + COUNT);
        FloatVector c22 = FloatVector.fromArray(FLOATS, sums, at + 2 * BROAD + 2 * COUNT);
        FloatVector c23 = FloatVector.fromArray(FLOATS, sums, at + 2 * BROAD + 3 * COUNT);
        FloatVector c30 = FloatVector.fromArray(FLOATS, sums, at + 3 * BROAD);
        FloatVector c31 = FloatVector.fromArray(FLOATS, sums, at + 3 * BROAD + COUNT);
        FloatVector c32 = FloatVector.fromArray(FLOATS, sums, at + 3 * BROAD + 2 * COUNT);
        FloatVector c33 = FloatVector.fromArray(FLOATS, sums, at + 3 * BROAD + 3 * COUNT);
        FloatVector c40 = FloatVector.fromArray(FLOATS, sums, at + 4 * BROAD);
        FloatVector c41 = FloatVector.fromArray(FLOATS, sums, at + 4 * BROAD + COUNT);
        FloatVector c42 = FloatVector.fromArray(FLOATS, sums, at + 4 * BROAD + 2 * COUNT);
        FloatVector c43 = FloatVector.fromArray(FLOATS, sums, at + 4 * BROAD + 3 * COUNT);
        FloatVector c50 = FloatVector.fromArray(FLOATS, sums, at + 5 * BROAD);
        FloatVector c51 = FloatVector.fromArray(FLOATS, sums, at + 5 * BROAD + COUNT);
        FloatVector c52 = FloatVector.fromArray(FLOATS, sums, at + 5 * BROAD + 2 * COUNT);
        FloatVector c53 = FloatVector.fromArray(FLOATS, sums, at + 5 * BROAD + 3 * COUNT);
        for (int k = 0; k < count; k++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, from + k * BROAD);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, from + k * BROAD + COUNT);
            FloatVector b2 = FloatVector.fromArray(FLOATS, panel, from + k * BROAD + 2 * COUNT);
            FloatVector b3 = FloatVector.fromArray(FLOATS, panel, from + k * BROAD + 3 * COUNT);
            FloatVector a = FloatVector.broadcast(FLOATS, rows[first + k]);
            c00 = a.fma(b0, c00);
            c01 = a.fma(b1, c01);
            c02 = a.fma(b2, c02);
            c03 = a.fma(b3, c03);
            a = FloatVector.broadcast(FLOATS, rows[first + WIDE_STRIDE + k]);
            c10 = a.fma(b0, c10);
            c11 = a.fma(b1, c11);
            c12 = a.fma(b2, c12);
            c13 = a.fma(b3, c13);
            a = FloatVector.broadcast(FLOATS, rows[first + 2 * WIDE_STRIDE + k]);
            c20 = a.fma(b0, c20);
            c21 = a.fma(b1, c21);
            c22 = a.fma(b2, c22);
            c23 = a.fma(b3, c23);
            a = FloatVector.broadcast(FLOATS, rows[first + 3 * WIDE_STRIDE + k]);
            c30 = a.fma(b0, c30);
            c31 = a.fma(b1, c31);
            c32 = a.fma(b2, c32);
            c33 = a.fma(b3, c33);
            a = FloatVector.broadcast(FLOATS, rows[first + 4 * WIDE_STRIDE + k]);
            c40 = a.fma(b0, c40);
            c41 = a.fma(b1, c41);
            c42 = a.fma(b2, c42);
            c43 = a.fma(b3, c43);
            a = FloatVector.broadcast(FLOATS, rows[first + 5 * WIDE_STRIDE + k]);
            c50 = a.fma(b0, c50);
            c51 = a.fma(b1, c51);
            c52 = a.fma(b2, c52);
            c53 = a.fma(b3, c53);
        }
        c00.intoArray(sums, at);
        c01.intoArray(sums, at + COUNT);
        c02.intoArray(sums, at + 2 * COUNT);
        c03.intoArray(sums, at + 3 * COUNT);
        c10.intoArray(sums, at + BROAD);
        c11.intoArray(sums, at + BROAD + COUNT);
        c12.intoArray(sums, at + BROAD + 2 * COUNT);
        c13.intoArray(sums, at + BROAD + 3 * COUNT);
        c20.intoArray(sums, at + 2 * BROAD);
        c21.intoArray(sums, at + 2 * BROAD + COUNT);
        c22.intoArray(sums, at + 2 * BROAD + 2 * COUNT);
        c23.intoArray(sums, at + 2 * BROAD + 3 * COUNT);
        c30.intoArray(sums, at + 3 * BROAD);
        c31.intoArray(sums, at + 3 * BROAD + COUNT);
        c32.intoArray(sums, at + 3 * BROAD + 2 * COUNT);
        c33.intoArray(sums, at + 3 * BROAD + 3 * COUNT);
        c40.intoArray(sums, at + 4 * BROAD);
        c41.intoArray(sums, at + 4 * BROAD + COUNT);
        c42.intoArray(sums, at + 4 * BROAD + 2 * COUNT);
        c43.intoArray(sums, at + 4 * BROAD + 3 * COUNT);
        c50.intoArray(sums, at + 5 * BROAD);
        c51.intoArray(sums, at + 5 * BROAD + COUNT);
        c52.intoArray(sums, at + 5 * BROAD + 2 * COUNT);
        c53.intoArray(sums, at + 5 * BROAD + 3 * COUNT);
    }

    /** Twelve rows by one vector, for an operand with no more rows than that has lanes. */
    static void thin(float[] rows, int first, float[] panel, int from, int count, float[] sums, int at) {
        FloatVector c0 = FloatVector.fromArray(FLOATS, sums, at);
        FloatVector c1 = FloatVector.fromArray(FLOATS, sums, at + COUNT);
        FloatVector c2 = FloatVector.fromArray(FLOATS, sums, at + 2 * COUNT);
        FloatVector c3 = FloatVector.fromArray(FLOATS, sums, at + 3 * COUNT);
        FloatVector c4 = FloatVector.fromArray(FLOATS, sums, at + 4 * COUNT);
        FloatVector c5 = FloatVector.fromArray(FLOATS, sums, at + 5 * COUNT);
        FloatVector c6 = FloatVector.fromArray(FLOATS, sums, at + 6 * COUNT);
        FloatVector c7 = FloatVector.fromArray(FLOATS, sums, at + 7 * COUNT);
        FloatVector c8 = FloatVector.fromArray(FLOATS, sums, at + 8 * COUNT);
        FloatVector c9 = FloatVector.fromArray(FLOATS, sums, at + 9 * COUNT);
        FloatVector c10 = FloatVector.fromArray(FLOATS, sums, at + 10 * COUNT);
        FloatVector c11 = FloatVector.fromArray(FLOATS, sums, at + 11 * COUNT);
        for (int k = 0; k < count; k++) {
            FloatVector b = FloatVector.fromArray(FLOATS, panel, from + k * COUNT);
            c0 = FloatVector.broadcast(FLOATS, rows[first + k]).fma(b, c0);
            c1 = FloatVector.broadcast(FLOATS, rows[first + THIN_STRIDE + k]).fma(b, c1);
            c2 = FloatVector.broadcast(FLOATS, rows[first + 2 * THIN_STRIDE + k])
                    .fma(b, c2);
            c3 = FloatVector.broadcast(FLOATS, rows[first + 3 * THIN_STRIDE + k])
                    .fma(b, c3);
            c4 = FloatVector.broadcast(FLOATS, rows[first + 4 * THIN_STRIDE + k])
                    .fma(b, c4);
            c5 = FloatVector.broadcast(FLOATS, rows[first + 5 * THIN_STRIDE + k])
                    .fma(b, c5);
            c6 = FloatVector.broadcast(FLOATS, rows[first + 6 * THIN_STRIDE + k])
                    .fma(b, c6);
            c7 = FloatVector.broadcast(FLOATS, rows[first + 7 * THIN_STRIDE + k])
                    .fma(b, c7);
            c8 = FloatVector.broadcast(FLOATS, rows[first + 8 * THIN_STRIDE + k])
                    .fma(b, c8);
            c9 = FloatVector.broadcast(FLOATS, rows[first + 9 * THIN_STRIDE + k])
                    .fma(b, c9);
            c10 = FloatVector.broadcast(FLOATS, rows[first + 10 * THIN_STRIDE + k])
                    .fma(b, c10);
            c11 = FloatVector.broadcast(FLOATS, rows[first + 11 * THIN_STRIDE + k])
                    .fma(b, c11);
        }
        c0.intoArray(sums, at);
        c1.intoArray(sums, at + COUNT);
        c2.intoArray(sums, at + 2 * COUNT);
        c3.intoArray(sums, at + 3 * COUNT);
        c4.intoArray(sums, at + 4 * COUNT);
        c5.intoArray(sums, at + 5 * COUNT);
        c6.intoArray(sums, at + 6 * COUNT);
        c7.intoArray(sums, at + 7 * COUNT);
        c8.intoArray(sums, at + 8 * COUNT);
        c9.intoArray(sums, at + 9 * COUNT);
        c10.intoArray(sums, at + 10 * COUNT);
        c11.intoArray(sums, at + 11 * COUNT);
    }

    /** Six rows by half of a wide panel, in double, where the products are exact. */
    static void doubles(float[] rows, int first, float[] panel, int from, int count, double[] sums, int at) {
        DoubleVector c00 = DoubleVector.fromArray(DOUBLES, sums, at);
        DoubleVector c01 = DoubleVector.fromArray(DOUBLES, sums, at + COUNT / 2);
        DoubleVector c10 = DoubleVector.fromArray(DOUBLES, sums, at + WIDE);
        DoubleVector c11 = DoubleVector.fromArray(DOUBLES, sums, at + WIDE + COUNT / 2);
        DoubleVector c20 = DoubleVector.fromArray(DOUBLES, sums, at + 2 * WIDE);
        DoubleVector c21 = DoubleVector.fromArray(DOUBLES, sums, at + 2 * WIDE + COUNT / 2);
        DoubleVector c30 = DoubleVector.fromArray(DOUBLES, sums, at + 3 * WIDE);
        DoubleVector c31 = DoubleVector.fromArray(DOUBLES, sums, at + 3 * WIDE + COUNT / 2);
        DoubleVector c40 = DoubleVector.fromArray(DOUBLES, sums, at + 4 * WIDE);
        DoubleVector c41 = DoubleVector.fromArray(DOUBLES, sums, at + 4 * WIDE + COUNT / 2);
        DoubleVector c50 = DoubleVector.fromArray(DOUBLES, sums, at + 5 * WIDE);
        DoubleVector c51 = DoubleVector.fromArray(DOUBLES, sums, at + 5 * WIDE + COUNT / 2);
        for (int k = 0; k < count; k++) {
            DoubleVector b0 = (DoubleVector)
                    FloatVector.fromArray(HALF_FLOATS, panel, from + k * WIDE).convertShape(F2D, DOUBLES, 0);
            DoubleVector b1 = (DoubleVector) FloatVector.fromArray(HALF_FLOATS, panel, from + k * WIDE + COUNT / 2)
                    .convertShape(F2D, DOUBLES, 0);
            DoubleVector a = DoubleVector.broadcast(DOUBLES, (double) rows[first + k]);
            c00 = a.fma(b0, c00);
            c01 = a.fma(b1, c01);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[first + WIDE_STRIDE + k]);
            c10 = a.fma(b0, c10);
            c11 = a.fma(b1, c11);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[first + 2 * WIDE_STRIDE + k]);
            c20 = a.fma(b0, c20);
            c21 = a.fma(b1, c21);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[first + 3 * WIDE_STRIDE + k]);
            c30 = a.fma(b0, c30);
            c31 = a.fma(b1, c31);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[first + 4 * WIDE_STRIDE + k]);
            c40 = a.fma(b0, c40);
            c41 = a.fma(b1, c41);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[first + 5 * WIDE_STRIDE + k]);
            c50 = a.fma(b0, c50);
            c51 = a.fma(b1, c51);
        }
        c00.intoArray(sums, at);
        c01.intoArray(sums, at + COUNT / 2);
        c10.intoArray(sums, at + WIDE);
        c11.intoArray(sums, at + WIDE + COUNT / 2);
        c20.intoArray(sums, at + 2 * WIDE);
        c21.intoArray(sums, at + 2 * WIDE + COUNT / 2);
        c30.intoArray(sums, at + 3 * WIDE);
        c31.intoArray(sums, at + 3 * WIDE + COUNT / 2);
        c40.intoArray(sums, at + 4 * WIDE);
        c41.intoArray(sums, at + 4 * WIDE + COUNT / 2);
        c50.intoArray(sums, at + 5 * WIDE);
        c51.intoArray(sums, at + 5 * WIDE + COUNT / 2);
    }
}
