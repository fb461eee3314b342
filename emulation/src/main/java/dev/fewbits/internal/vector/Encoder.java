package dev.fewbits.internal.vector;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import org.jspecify.annotations.Nullable;

/** Scales and rounds f32 values, and leaves either their codes or what those decode to. */
interface Encoder {
    Specializer<Plan, Encoder> LOOPS = new Specializer<>(Encoder.class, EncodeLoop.class);

    /** What {@link #encode} returns if it met a value that only the scalar definition handles. */
    int UNUSUAL = -1;

    /**
     * What a loop is specialized for.
     *
     * @param limit where float elements saturate
     * @param scaling null for a bare cast
     * @param run the elements in one of the {@link Runs}
     */
    record Plan(
            Format format,
            Rounding rounding,
            Overflow overflow,
            float limit,
            @Nullable Scaling scaling,
            int run,
            boolean keepsCodes) {
        static Plan of(Format format, Rounding rounding, Overflow overflow) {
            return new Plan(format, rounding, overflow, (float) format.max(), null, 1, true);
        }

        static Plan of(ResolvedScheme resolved, int run, boolean keepsCodes) {
            Scheme scheme = resolved.scheme;
            Scaling scaling = new Scaling(
                    resolved.multiplies,
                    resolved.zeroPoint,
                    resolved.shiftsFirst,
                    resolved.working,
                    resolved.dropsNegativeZero,
                    resolved.origin,
                    resolved.middle,
                    resolved.clipsBelow,
                    resolved.clipsAbove);
            return new Plan(
                    resolved.element,
                    scheme.rounding(),
                    scheme.overflow(),
                    resolved.rule.limit(),
                    scaling,
                    run,
                    keepsCodes);
        }

        /** Whether the step after the largest value, whose code is infinity or NaN, is rounded to like any other. */
        boolean overflowsByRounding() {
            boolean truncates =
                    rounding == Rounding.TOWARD_ZERO || rounding == Rounding.UP || rounding == Rounding.DOWN;
            return overflow == Overflow.NON_FINITE
                    && !truncates
                    && format instanceof FloatFormat floats
                    && floats.hasNaN();
        }

        /** The magnitude that larger ones are lowered to before they are rounded. */
        float ceiling() {
            if (!(format instanceof FloatFormat floats)) {
                return (float) Math.scalb(format.minPositive(), 22);
            }
            double lastStep = Math.scalb(1.0, Math.getExponent(floats.max()) - floats.mantissaBits());
            return (float) Math.min(overflowsByRounding() ? floats.max() + lastStep : limit, Grid.LARGEST_ROUNDED);
        }

        /** The largest scaled magnitude that the loop handles. */
        float largestUsual() {
            boolean stopsAtRange = overflow == Overflow.NON_FINITE && !overflowsByRounding();
            double largest = stopsAtRange ? Math.min(limit, -format.min()) : Float.MAX_VALUE;
            return (float) Math.min(
                    Math.min(largest, Grid.LARGEST_ROUNDED), scaling == null ? largest : scaling.working.max());
        }
    }

    /** The part of a {@link ResolvedScheme} that the loop reads, so that schemes which agree in it share one. */
    record Scaling(
            boolean multiplies,
            ZeroPoint zeroPoint,
            boolean shiftsFirst,
            FloatFormat working,
            boolean dropsNegativeZero,
            float origin,
            float middle,
            float clipsBelow,
            float clipsAbove) {
        static final Scaling NONE = new Scaling(true, ZeroPoint.NONE, false, Formats.F32, false, 0, 0, 0, 0);
    }

    /**
     * Encodes {@code count} values, and the rest of their last vector.
     *
     * @param drawKey the {@link Draws#key} of the first element, and {@code firstIndex} the low half of its index
     * @return {@link #UNUSUAL}, or if no codes are kept the number of clipped values
     */
    int encode(float[] values, int count, Runs runs, long drawKey, int firstIndex, byte[] codes, float[] decoded);

    static boolean handles(Format format, Rounding rounding) {
        if (format instanceof FloatFormat floats) {
            return floats.bits() <= 22
                    && floats.min() < 0
                    && floats.max() <= Float.MAX_VALUE
                    && floats.minExponent() >= Float.MIN_EXPONENT
                    && floats.minPositive() <= 1;
        }
        return format instanceof Codebook ? rounding == Rounding.NEAREST_EVEN : format.bits() <= 16;
    }
}
