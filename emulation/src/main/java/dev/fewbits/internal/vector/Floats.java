package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.MAX;

import java.util.function.IntConsumer;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/** Small loops over scratch arrays, to the end of the vector that holds the last element. */
final class Floats {

    private Floats() {}

    static void add(float[] a, float[] b, float[] result, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, a, i)
                    .add(FloatVector.fromArray(FLOATS, b, i))
                    .intoArray(result, i);
        }
    }

    /** Where each of some rows starts, and the last one again up to a multiple of {@code lanes}. */
    static int[] rowStarts(int rows, int stride, int lanes) {
        int[] starts = new int[Math.ceilDiv(rows, lanes) * lanes];
        for (int row = 0; row < starts.length; row++) {
            starts[row] = Math.min(row, rows - 1) * stride;
        }
        return starts;
    }

    /** Copies the first columns of rows with these {@link #rowStarts}, one column after another. */
    static void gatherColumns(float[] matrix, int[] starts, int first, int columns, float[] to, int start) {
        // No WarmUp: if the JIT compiles a gather before it has seen many, it may leave it boxed for good.
        for (int lane = 0; lane < starts.length; lane += COUNT) {
            gather(matrix, starts, lane, first, columns, to, start + lane);
        }
    }

    private static void gather(float[] matrix, int[] starts, int lane, int first, int columns, float[] to, int start) {
        for (int column = 0; column < columns; column++) {
            FloatVector.fromArray(FLOATS, matrix, first + column, starts, lane)
                    .intoArray(to, start + column * starts.length);
        }
    }

    /** Zeroes the rest of the last vector, so that what was left there counts for nothing. */
    static void clearTail(float[] values, int size) {
        for (int i = size; i % COUNT != 0; i++) {
            values[i] = 0;
        }
    }

    /** The bits of the largest magnitude, where NaN counts as larger than infinity. */
    static int largestMagnitude(float[] values, int from, int count) {
        IntVector largest = IntVector.zero(INTS);
        int whole = count & -COUNT;
        for (int i = 0; i < whole; i += COUNT) {
            largest = FloatVector.fromArray(FLOATS, values, from + i)
                    .reinterpretAsInts()
                    .and(MAGNITUDE)
                    .max(largest);
        }
        int bits = IntVector.zero(INTS).max(largest).reduceLanes(MAX);
        for (int i = whole; i < count; i++) {
            bits = Math.max(bits, Float.floatToRawIntBits(values[from + i]) & MAGNITUDE);
        }
        return bits;
    }

    /** Visits the few values whose magnitude's bits exceed {@code bits}. */
    static void forEachAbove(float[] values, int size, int bits, IntConsumer action) {
        for (int i = nextAbove(values, 0, size, bits); i < size; i = nextAbove(values, i + 1, size, bits)) {
            action.accept(i);
        }
    }

    private static int nextAbove(float[] values, int from, int size, int bits) {
        for (int i = from; i < size; i += COUNT) {
            int lane = FloatVector.fromArray(FLOATS, values, i)
                    .reinterpretAsInts()
                    .and(MAGNITUDE)
                    .compare(GT, bits)
                    .firstTrue();
            if (lane < COUNT) {
                return i + lane;
            }
        }
        return size;
    }

    /**
     * Transposes a matrix whose rows, a power of two in number, follow each other and fill two vectors or more. Both arrays
     * are overwritten; the one with the result is returned.
     */
    static float[] transpose(float[] matrix, int rows, int columns, float[] spare) {
        float[] from = matrix;
        float[] to = spare;
        for (int left = rows; left > 1; left /= 2) {
            interleaveHalves(from, rows * columns / 2, to);
            float[] used = from;
            from = to;
            to = used;
        }
        return from;
    }

    private static void interleaveHalves(float[] from, int half, float[] to) {
        for (int i = 0; i < half; i += COUNT) {
            IntVector upper = FloatVector.fromArray(FLOATS, from, i).reinterpretAsInts();
            IntVector lower = FloatVector.fromArray(FLOATS, from, half + i).reinterpretAsInts();
            Lanes.FIRST_PAIRS.selectFrom(upper, lower).reinterpretAsFloats().intoArray(to, 2 * i);
            Lanes.LAST_PAIRS.selectFrom(upper, lower).reinterpretAsFloats().intoArray(to, 2 * i + COUNT);
        }
    }
}
