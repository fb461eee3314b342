package dev.fewbits.models.internal.ops;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * The exponential in plain f32 operations. {@code Math.exp} may differ between machines, and {@code StrictMath.exp} would
 * take longer than the matrix products.
 */
public final class Exp {
    /** Nothing beyond it changes a sum in f32, and results within it keep later products clear of subnormals. */
    private static final float LIMIT = 60;
    /** Adding it rounds to an integer. */
    private static final float ROUNDER = 0x1.8p23f;

    private static final float LOG2_E = (float) (1 / StrictMath.log(2));
    private static final float LN_2_HIGH = 0x1.62ep-1f;
    private static final float LN_2_LOW = (float) (StrictMath.log(2) - LN_2_HIGH);

    private static final int RUN = 256;

    private Exp() {}

    /** Replaces each x in a range by e^(x − shift), within two units in the last place. */
    public static void of(float[] values, int from, int to, float shift) {
        int length = Math.min(to - from, RUN);
        float[] rests = new float[length];
        float[] powers = new float[length];
        int[] bits = new int[length];
        float[] sums = new float[length];
        for (int at = from; at < to; at += length) {
            int count = Math.min(length, to - at);
            System.arraycopy(values, at, rests, 0, count);
            split(rests, powers, shift);
            raise(powers, bits);
            series(rests, sums);
            finish(rests, sums, powers);
            System.arraycopy(rests, 0, values, at, count);
        }
    }

    // The JIT vectorizes only short loops whose arrays share an index, and no conversion of bits.

    /** Writes x as power × ln 2 + rest. */
    private static void split(float[] rests, float[] powers, float shift) {
        for (int i = 0; i < rests.length; i++) {
            rests[i] = Math.min(Math.max(rests[i] - shift, -LIMIT), LIMIT);
        }
        for (int i = 0; i < rests.length; i++) {
            powers[i] = (rests[i] * LOG2_E + ROUNDER) - ROUNDER;
        }
        for (int i = 0; i < rests.length; i++) {
            rests[i] = rests[i] - powers[i] * LN_2_HIGH - powers[i] * LN_2_LOW;
        }
    }

    private static void raise(float[] powers, int[] bits) {
        for (int i = 0; i < powers.length; i++) {
            bits[i] = ((int) powers[i] << 23) + 0x3F800000;
        }
        MemorySegment.ofArray(powers).copyFrom(MemorySegment.ofArray(bits));
    }

    private static void series(float[] rests, float[] sums) {
        Arrays.fill(sums, 1f / 5040);
        twoTerms(rests, sums, 1f / 720, 1f / 120);
        twoTerms(rests, sums, 1f / 24, 1f / 6);
        twoTerms(rests, sums, 0.5f, 1);
    }

    private static void twoTerms(float[] rests, float[] sums, float higher, float lower) {
        for (int i = 0; i < rests.length; i++) {
            sums[i] = lower + rests[i] * (higher + rests[i] * sums[i]);
        }
    }

    private static void finish(float[] rests, float[] sums, float[] powers) {
        for (int i = 0; i < rests.length; i++) {
            rests[i] = (1 + rests[i] * sums[i]) * powers[i];
        }
    }

    /** Turns a range of logits into probabilities, and returns the logarithm of the sum of their exponentials. */
    public static double softmax(float[] values, int from, int to) {
        float largest = Float.NEGATIVE_INFINITY;
        for (int i = from; i < to; i++) {
            // Math.max is several times slower, and a NaN spreads through the sum anyway.
            if (values[i] > largest) {
                largest = values[i];
            }
        }
        of(values, from, to, largest);
        double sum = Sums.of(values, from, to);
        float share = (float) (1 / sum);
        for (int i = from; i < to; i++) {
            values[i] *= share;
        }
        return largest + StrictMath.log(sum);
    }
}
