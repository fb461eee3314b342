package dev.fewbits.internal.vector;

import java.util.function.IntConsumer;

/** Finds the elements that a SIMD loop leaves to the scalar definition, so that a few do not slow their whole tile. */
final class Outliers {
    private Outliers() {}

    /** Visits in order the elements whose magnitude's bits exceed {@code bits}. */
    static void forEachAbove(float[] values, int size, int bits, IntConsumer visit) {
        for (int i = Floats.nextAbove(values, 0, size, bits);
                i < size;
                i = Floats.nextAbove(values, i + 1, size, bits)) {
            visit.accept(i);
        }
    }

    static void forEachNonFinite(float[] values, int size, IntConsumer visit) {
        forEachAbove(values, size, Lanes.INFINITY - 1, visit);
    }
}
