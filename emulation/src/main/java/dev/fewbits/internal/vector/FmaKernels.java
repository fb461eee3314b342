package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static jdk.incubator.vector.VectorOperators.F2D;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;

/**
 * The register tiles of GEMM. Each lane is another output, so every output's products are added in the order of k.
 * Accumulators are spelled out because the JIT keeps only local variables in registers. It may also load all of a step's
 * operands first, so accumulators and operands together must fit AVX2's sixteen: a spill halves the speed.
 *
 * <p>{@code rows} holds the broadcast operand with a constant stride, {@code panel} the lanes' values for each k in turn.
 */
final class FmaKernels {
    /** The lanes of a panel. */
    static final int WIDE = 2 * COUNT;

    static final int BROAD = 4 * COUNT;

    /** The rows that one call covers. {@link #doubles} has as many as {@link #wide}. */
    static final int WIDE_ROWS = 4;

    static final int BROAD_ROWS = 6;
    static final int THIN_ROWS = 6;

    /** The columns of the broadcast operand that are decoded at once. */
    static final int WIDE_WINDOW = 512;

    static final int THIN_WINDOW = 2048;

    // Not a power of two, or all rows would compete for the same cache sets.
    static final int WIDE_STRIDE = WIDE_WINDOW + 16;
    static final int THIN_STRIDE = THIN_WINDOW + 16;

    private FmaKernels() {}

    /** Four rows by two vectors. */
    static void wide(float[] rows, int first, float[] panel, int from, int count, float[] sums, int at) {
        FloatVector c00 = FloatVector.fromArray(FLOATS, sums, at);
        FloatVector c01 = FloatVector.fromArray(FLOATS, sums, at + COUNT);
        FloatVector c10 = FloatVector.fromArray(FLOATS, sums, at + WIDE);
        FloatVector c11 = FloatVector.fromArray(FLOATS, sums, at + WIDE + COUNT);
        FloatVector c20 = FloatVector.fromArray(FLOATS, sums, at + 2 * WIDE);
        FloatVector c21 = FloatVector.fromArray(FLOATS, sums, at + 2 * WIDE + COUNT);
        FloatVector c30 = FloatVector.fromArray(FLOATS, sums, at + 3 * WIDE);
        FloatVector c31 = FloatVector.fromArray(FLOATS, sums, at + 3 * WIDE + COUNT);
        for (int i = first, origin = from - first * WIDE; i < first + count; i++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, origin + i * WIDE);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, origin + i * WIDE + COUNT);
            FloatVector a = FloatVector.broadcast(FLOATS, rows[i]);
            c00 = a.fma(b0, c00);
            c01 = a.fma(b1, c01);
            a = FloatVector.broadcast(FLOATS, rows[i + WIDE_STRIDE]);
            c10 = a.fma(b0, c10);
            c11 = a.fma(b1, c11);
            a = FloatVector.broadcast(FLOATS, rows[i + 2 * WIDE_STRIDE]);
            c20 = a.fma(b0, c20);
            c21 = a.fma(b1, c21);
            a = FloatVector.broadcast(FLOATS, rows[i + 3 * WIDE_STRIDE]);
            c30 = a.fma(b0, c30);
            c31 = a.fma(b1, c31);
        }
        c00.intoArray(sums, at);
        c01.intoArray(sums, at + COUNT);
        c10.intoArray(sums, at + WIDE);
        c11.intoArray(sums, at + WIDE + COUNT);
        c20.intoArray(sums, at + 2 * WIDE);
        c21.intoArray(sums, at + 2 * WIDE + COUNT);
        c30.intoArray(sums, at + 3 * WIDE);
        c31.intoArray(sums, at + 3 * WIDE + COUNT);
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
        for (int i = first, origin = from - first * BROAD; i < first + count; i++) {
            FloatVector b0 = FloatVector.fromArray(FLOATS, panel, origin + i * BROAD);
            FloatVector b1 = FloatVector.fromArray(FLOATS, panel, origin + i * BROAD + COUNT);
            FloatVector b2 = FloatVector.fromArray(FLOATS, panel, origin + i * BROAD + 2 * COUNT);
            FloatVector b3 = FloatVector.fromArray(FLOATS, panel, origin + i * BROAD + 3 * COUNT);
            FloatVector a = FloatVector.broadcast(FLOATS, rows[i]);
            c00 = a.fma(b0, c00);
            c01 = a.fma(b1, c01);
            c02 = a.fma(b2, c02);
            c03 = a.fma(b3, c03);
            a = FloatVector.broadcast(FLOATS, rows[i + WIDE_STRIDE]);
            c10 = a.fma(b0, c10);
            c11 = a.fma(b1, c11);
            c12 = a.fma(b2, c12);
            c13 = a.fma(b3, c13);
            a = FloatVector.broadcast(FLOATS, rows[i + 2 * WIDE_STRIDE]);
            c20 = a.fma(b0, c20);
            c21 = a.fma(b1, c21);
            c22 = a.fma(b2, c22);
            c23 = a.fma(b3, c23);
            a = FloatVector.broadcast(FLOATS, rows[i + 3 * WIDE_STRIDE]);
            c30 = a.fma(b0, c30);
            c31 = a.fma(b1, c31);
            c32 = a.fma(b2, c32);
            c33 = a.fma(b3, c33);
            a = FloatVector.broadcast(FLOATS, rows[i + 4 * WIDE_STRIDE]);
            c40 = a.fma(b0, c40);
            c41 = a.fma(b1, c41);
            c42 = a.fma(b2, c42);
            c43 = a.fma(b3, c43);
            a = FloatVector.broadcast(FLOATS, rows[i + 5 * WIDE_STRIDE]);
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

    /** Six rows by one vector, for an operand with no more rows than that has lanes. */
    static void thin(float[] rows, int first, float[] panel, int from, int count, float[] sums, int at) {
        FloatVector c0 = FloatVector.fromArray(FLOATS, sums, at);
        FloatVector c1 = FloatVector.fromArray(FLOATS, sums, at + COUNT);
        FloatVector c2 = FloatVector.fromArray(FLOATS, sums, at + 2 * COUNT);
        FloatVector c3 = FloatVector.fromArray(FLOATS, sums, at + 3 * COUNT);
        FloatVector c4 = FloatVector.fromArray(FLOATS, sums, at + 4 * COUNT);
        FloatVector c5 = FloatVector.fromArray(FLOATS, sums, at + 5 * COUNT);
        for (int i = first, origin = from - first * COUNT; i < first + count; i++) {
            FloatVector b = FloatVector.fromArray(FLOATS, panel, origin + i * COUNT);
            c0 = FloatVector.broadcast(FLOATS, rows[i]).fma(b, c0);
            c1 = FloatVector.broadcast(FLOATS, rows[i + THIN_STRIDE]).fma(b, c1);
            c2 = FloatVector.broadcast(FLOATS, rows[i + 2 * THIN_STRIDE]).fma(b, c2);
            c3 = FloatVector.broadcast(FLOATS, rows[i + 3 * THIN_STRIDE]).fma(b, c3);
            c4 = FloatVector.broadcast(FLOATS, rows[i + 4 * THIN_STRIDE]).fma(b, c4);
            c5 = FloatVector.broadcast(FLOATS, rows[i + 5 * THIN_STRIDE]).fma(b, c5);
        }
        c0.intoArray(sums, at);
        c1.intoArray(sums, at + COUNT);
        c2.intoArray(sums, at + 2 * COUNT);
        c3.intoArray(sums, at + 3 * COUNT);
        c4.intoArray(sums, at + 4 * COUNT);
        c5.intoArray(sums, at + 5 * COUNT);
    }

    /** Four rows by half of a wide panel, in double, where the products are exact. */
    static void doubles(float[] rows, int first, float[] panel, int from, int count, double[] sums, int at) {
        DoubleVector c00 = DoubleVector.fromArray(DOUBLES, sums, at);
        DoubleVector c01 = DoubleVector.fromArray(DOUBLES, sums, at + COUNT / 2);
        DoubleVector c10 = DoubleVector.fromArray(DOUBLES, sums, at + WIDE);
        DoubleVector c11 = DoubleVector.fromArray(DOUBLES, sums, at + WIDE + COUNT / 2);
        DoubleVector c20 = DoubleVector.fromArray(DOUBLES, sums, at + 2 * WIDE);
        DoubleVector c21 = DoubleVector.fromArray(DOUBLES, sums, at + 2 * WIDE + COUNT / 2);
        DoubleVector c30 = DoubleVector.fromArray(DOUBLES, sums, at + 3 * WIDE);
        DoubleVector c31 = DoubleVector.fromArray(DOUBLES, sums, at + 3 * WIDE + COUNT / 2);
        for (int i = first, origin = from - first * WIDE; i < first + count; i++) {
            DoubleVector b0 = (DoubleVector)
                    FloatVector.fromArray(HALF_FLOATS, panel, origin + i * WIDE).convertShape(F2D, DOUBLES, 0);
            DoubleVector b1 = (DoubleVector) FloatVector.fromArray(HALF_FLOATS, panel, origin + i * WIDE + COUNT / 2)
                    .convertShape(F2D, DOUBLES, 0);
            DoubleVector a = DoubleVector.broadcast(DOUBLES, (double) rows[i]);
            c00 = a.fma(b0, c00);
            c01 = a.fma(b1, c01);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[i + WIDE_STRIDE]);
            c10 = a.fma(b0, c10);
            c11 = a.fma(b1, c11);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[i + 2 * WIDE_STRIDE]);
            c20 = a.fma(b0, c20);
            c21 = a.fma(b1, c21);
            a = DoubleVector.broadcast(DOUBLES, (double) rows[i + 3 * WIDE_STRIDE]);
            c30 = a.fma(b0, c30);
            c31 = a.fma(b1, c31);
        }
        c00.intoArray(sums, at);
        c01.intoArray(sums, at + COUNT / 2);
        c10.intoArray(sums, at + WIDE);
        c11.intoArray(sums, at + WIDE + COUNT / 2);
        c20.intoArray(sums, at + 2 * WIDE);
        c21.intoArray(sums, at + 2 * WIDE + COUNT / 2);
        c30.intoArray(sums, at + 3 * WIDE);
        c31.intoArray(sums, at + 3 * WIDE + COUNT / 2);
    }
}
