package dev.fewbits.internal.vector;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import org.jspecify.annotations.Nullable;

/**
 * The part of a cast or a {@link ResolvedScheme} that turns a value into an element. Schemes that agree in it share loops.
 *
 * @param limit where float elements saturate
 * @param scaling null for a bare cast
 */
record Encoding(
        Format format,
        Rounding rounding,
        Overflow overflow,
        float limit,
        @Nullable Scaling scaling) {
    record Scaling(
            boolean multiplies,
            ZeroPoint zeroPoint,
            boolean shiftsFirst,
            FloatFormat working,
            boolean dropsNegativeZero,
            float origin,
            float clipsBelow,
            float clipsAbove) {}

    static Encoding of(Format format, Rounding rounding, Overflow overflow) {
        return new Encoding(format, rounding, overflow, (float) format.max(), null);
    }

    static Encoding of(ResolvedScheme resolved) {
        Scaling scaling = new Scaling(
                resolved.multiplies,
                resolved.zeroPoint,
                resolved.shiftsFirst,
                resolved.working,
                resolved.dropsNegativeZero,
                resolved.origin,
                resolved.clipsBelow,
                resolved.clipsAbove);
        return new Encoding(
                resolved.element,
                resolved.scheme.rounding(),
                resolved.scheme.overflow(),
                resolved.rule.limit(),
                scaling);
    }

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

    /** Whether a loop can encode so many elements from this one on. Draws change their key at each multiple of 2^32. */
    boolean covers(long firstIndex, int size) {
        return handles(format, rounding)
                && (rounding != Rounding.STOCHASTIC || firstIndex >>> 32 == (firstIndex + size) >>> 32);
    }

    /** Whether the step after the largest value, whose code is infinity or NaN, is rounded to like any other. */
    boolean overflowsByRounding() {
        boolean truncates = rounding == Rounding.TOWARD_ZERO || rounding == Rounding.UP || rounding == Rounding.DOWN;
        return overflow == Overflow.NON_FINITE && !truncates && format instanceof FloatFormat floats && floats.hasNaN();
    }

    /** The bits of the magnitude that larger ones are lowered to before they are rounded. */
    int ceiling() {
        if (!(format instanceof FloatFormat floats)) {
            return Float.floatToRawIntBits((float) Math.scalb(format.minPositive(), 22));
        }
        double lastStep = Math.scalb(1.0, Math.getExponent(floats.max()) - floats.mantissaBits());
        return Float.floatToRawIntBits(
                (float) Math.min(overflowsByRounding() ? floats.max() + lastStep : limit, Grid.LARGEST_ROUNDED));
    }

    /** The bits of the largest scaled magnitude that a loop handles. */
    int largestUsual() {
        boolean stopsAtRange = overflow == Overflow.NON_FINITE && !overflowsByRounding();
        double largest =
                Math.min(stopsAtRange ? Math.min(limit, -format.min()) : Float.MAX_VALUE, Grid.LARGEST_ROUNDED);
        return Float.floatToRawIntBits((float) (scaling == null ? largest : Math.min(largest, scaling.working.max())));
    }
}
