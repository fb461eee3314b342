package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.MAX;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Arithmetic on scratch arrays, to the end of the vector that holds the last element. Each operator has its own loop,
 * because one passed as an argument is not compiled to an instruction.
 */
final class Floats {
    private Floats() {}

    static void multiply(float[] a, float[] b, float[] result, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, a, i)
                    .mul(FloatVector.fromArray(FLOATS, b, i))
                    .intoArray(result, i);
        }
    }

    static void divide(float[] a, float[] b, float[] result, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, a, i)
                    .div(FloatVector.fromArray(FLOATS, b, i))
                    .intoArray(result, i);
        }
    }

    static void subtract(float[] a, float[] b, float[] result, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, a, i)
                    .sub(FloatVector.fromArray(FLOATS, b, i))
                    .intoArray(result, i);
        }
    }

    static void add(float[] a, float[] b, float[] result, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, a, i)
                    .add(FloatVector.fromArray(FLOATS, b, i))
                    .intoArray(result, i);
        }
    }

    static void add(float[] a, float b, float[] result, int size) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector.fromArray(FLOATS, a, i).add(b).intoArray(result, i);
        }
    }

    /** Zeroes the rest of the last vector, so that what was left there counts for nothing. */
    static void clearTail(float[] values, int size) {
        FloatVector.zero(FLOATS).intoArray(values, size);
    }

    /** The bits of the largest magnitude. The tail must be clear. */
    static int largestMagnitude(float[] values, int size) {
        IntVector largest = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            largest = FloatVector.fromArray(FLOATS, values, i)
                    .reinterpretAsInts()
                    .and(MAGNITUDE)
                    .max(largest);
        }
        return largest.reduceLanes(MAX);
    }

    /** The first index from {@code from} on whose magnitude's bits exceed {@code bits}, or one of {@code size} or more. */
    static int nextAbove(float[] values, int from, int size, int bits) {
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

    /** The tail must be clear, and 0 within the bounds. */
    static int countOutside(float[] values, int size, float lowest, float highest) {
        int count = 0;
        for (int i = 0; i < size; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, i);
            count += value.compare(LT, lowest).or(value.compare(GT, highest)).trueCount();
        }
        return count;
    }

    /** As the other, with the bounds lowered by each element's origin. Both tails must be clear. */
    static int countOutside(float[] values, float[] origins, int size, float lowest, float highest) {
        int count = 0;
        for (int i = 0; i < size; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, i);
            FloatVector shift = FloatVector.fromArray(FLOATS, origins, i).neg();
            count += value.compare(LT, shift.add(lowest))
                    .or(value.compare(GT, shift.add(highest)))
                    .trueCount();
        }
        return count;
    }
}
