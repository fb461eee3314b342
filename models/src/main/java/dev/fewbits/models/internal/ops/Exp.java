package dev.fewbits.models.internal.ops;

/**
 * The exponential in plain f32 operations. {@code Math.exp} may differ between machines, and {@code StrictMath.exp} would
 * take longer than the matrix products.
 */
public final class Exp {
    /** Nothing beyond it changes a sum in f32, and results within it keep later products clear of subnormals. */
    private static final float LIMIT = 60;
    /** Adding it rounds to an integer, which is then in the low bits. */
    private static final float ROUNDER = 0x1.8p23f;

    private static final float LOG2_E = (float) (1 / StrictMath.log(2));
    private static final float LN_2_HIGH = 0x1.62ep-1f;
    private static final float LN_2_LOW = (float) (StrictMath.log(2) - LN_2_HIGH);

    private Exp() {}

    /** Replaces each x in a range by e^(x − shift), within two units in the last place. */
    public static void of(float[] values, int from, int to, float shift) {
        // Two loops, since the JIT vectorizes only short ones.
        for (int i = from; i < to; i++) {
            values[i] = Math.min(Math.max(values[i] - shift, -LIMIT), LIMIT);
        }
        for (int i = from; i < to; i++) {
            float rounded = values[i] * LOG2_E + ROUNDER;
            float power = rounded - ROUNDER;
            float r = values[i] - power * LN_2_HIGH - power * LN_2_LOW;
            float tail = 1f / 24 + r * (1f / 120 + r * (1f / 720 + r * (1f / 5040)));
            float series = 1 + r * (1 + r * (0.5f + r * (1f / 6 + r * tail)));
            values[i] = series * Float.intBitsToFloat((Float.floatToRawIntBits(rounded) << 23) + 0x3F800000);
        }
    }

    /** Turns a range of logits into probabilities, and returns the logarithm of the sum of their exponentials. */
    public static double softmax(float[] values, int from, int to) {
        float largest = Float.NEGATIVE_INFINITY;
        for (int i = from; i < to; i++) {
            largest = Math.max(largest, values[i]);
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
