package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.GT;

import java.util.Arrays;
import java.util.function.IntConsumer;

/** Small loops over scratch arrays, which have room to the end of the last vector. */
final class Floats {
    interface Largest {
        int run(int count, float[] values);
    }

    interface Skipping {
        /** Returns how many values, in whole vectors, have no magnitude whose bits exceed these. */
        int run(int count, float[] values, int from, int bits);
    }

    private static final Largest LARGEST = Loops.shared(Largest.class, (code, count) -> {
        Value values = code.parameter();
        Vec largest = code.broadcast(Lanes.INTS, 0).variable();
        code.repeat(count, COUNT, i -> largest.set(values.load(i).magnitude().max(largest)));
        return largest.largest();
    });

    private static final Skipping SKIPPING = Loops.shared(Skipping.class, (code, count) -> {
        Value values = code.parameter();
        Value from = code.parameter();
        Vec bits = code.parameter().broadcast(Lanes.INTS);
        code.repeat(count, COUNT, i -> {
            Value above = values.load(from.plus(i)).magnitude().is(GT, bits).count();
            code.returnIf(above, i);
        });
        return count;
    });

    private Floats() {}

    static void add(float[] addends, float[] sums, int size) {
        for (int i = 0; i < size; i++) {
            sums[i] += addends[i];
        }
    }

    /** Zeroes the rest of the last two vectors, so that what was left there counts for nothing. Returns their end. */
    static int clearTail(float[] values, int size) {
        int end = Lanes.roundUp(size, 2 * COUNT);
        Arrays.fill(values, size, end, 0);
        return end;
    }

    /** The bits of the largest magnitude, where NaN counts as larger than infinity. */
    static int largestMagnitude(float[] values, int count) {
        int largest = LARGEST.run(count & -COUNT, values);
        for (int i = count & -COUNT; i < count; i++) {
            largest = Math.max(largest, Float.floatToRawIntBits(values[i]) & MAGNITUDE);
        }
        return largest;
    }

    /** Visits the few values whose magnitude's bits exceed {@code bits}. */
    static void forEachAbove(float[] values, int size, int bits, IntConsumer action) {
        for (int i = 0; i < size; ) {
            i += SKIPPING.run(size - i, values, i, bits);
            for (int end = Math.min(i + COUNT, size); i < end; i++) {
                if ((Float.floatToRawIntBits(values[i]) & MAGNITUDE) > bits) {
                    action.accept(i);
                }
            }
        }
    }
}
