package dev.fewbits.internal.rule;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;

/** Where compressed-tensors 0.21.0, on a CPU, departs from the plain rules on finite input. */
public final class CompressedTensorsQuirks {
    private static final int E8M0_ONE = 127;
    private static final int E8M0_NAN = 255;

    private CompressedTensorsQuirks() {}

    /** PyTorch divides a number by a tensor as reciprocal times number, which rounds twice. */
    public static float tensorDivisor(float range, float amax, FloatFormat working) {
        float reciprocal = Eager.round(working, 1 / Math.max(amax, smallestNormal(working)));
        float divisor = Eager.round(working, reciprocal * range);
        return Float.isFinite(divisor) ? divisor : 1;
    }

    /** What replaces a scale of zero: the epsilon of the type that it is held in. */
    public static float epsilon(FloatFormat scales, FloatFormat working) {
        return Math.scalb(1f, -(scales.equals(Formats.F32) ? working : scales).mantissaBits());
    }

    /** amax is rounded to a power of two on the bits of its own type, and the scale is held in that type too. */
    public static int scaleCode(ResolvedScheme resolved, float amax) {
        FloatFormat type = resolved.sourceType;
        int exponent = Math.max(Math.getExponent(amax), type.minExponent());
        double significand = Math.scalb((double) amax, -exponent);
        if (significand >= resolved.doublesFrom) {
            exponent++;
        }
        if (exponent > Math.getExponent(type.max())) {
            return E8M0_NAN;
        }
        boolean roundsToZero = significand + 1 < resolved.doublesFrom;
        int code = roundsToZero ? 0 : Math.clamp(exponent - Math.getExponent(resolved.rule.max()) + E8M0_ONE, 0, 254);
        return Formats.E8M0.decode(code) < type.minPositive() ? E8M0_ONE : code;
    }

    private static float smallestNormal(FloatFormat type) {
        return Math.scalb(1f, type.minExponent());
    }
}
