package dev.fewbits.internal.rule;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.ScaleRule.Method;

/** Where torchao 0.18.0, eager on an x86 CPU, departs from the plain rules. */
public final class TorchaoQuirks {
    // The NaN that x86 makes of 0/0, and the one that PyTorch widens a NaN e4m3 scale to.
    private static final int GENERATED_NAN = 0xFFC00000;
    private static final int WIDENED_NEGATIVE_NAN = 0xFFF00000;
    private static final int POSITIVE_NAN = 0x7FC00000;

    private TorchaoQuirks() {}

    /** The e8m0 scale, which is read off the f32 exponent field: infinity counts as 2^128, and subnormals as 2^-127. */
    public static int scaleCode(ResolvedScheme resolved, float amax) {
        if (Float.isNaN(amax)) {
            return 255;
        }
        if (resolved.rule.method() == Method.RCEIL) {
            return (int) Math.clamp(Math.ceil(log2InF32(amax / resolved.rule.max())), -127, 127) + 127;
        }
        int bits = Float.floatToRawIntBits(amax);
        boolean doubled = Float.intBitsToFloat((bits & 0x7FFFFF) | 0x3F800000) >= resolved.doublesFrom;
        return Math.clamp((bits >>> 23) - Math.getExponent(resolved.rule.max()) + (doubled ? 1 : 0), 0, 255);
    }

    // Rounding the logarithm hides the last few bits of the argument, so a block just past a threshold clips.
    private static float log2InF32(float value) {
        int exponent = Math.getExponent((double) value);
        double significand = Math.scalb((double) value, -exponent);
        if (value == 0 || significand > 1.001) {
            return exponent + 0.5f;
        }
        return (float) (exponent + StrictMath.log(significand) / StrictMath.log(2));
    }

    /** Elements are not scaled by the stored scale at either end of e8m0. */
    static float factor(Method method, int scaleCode, float plain) {
        return switch (scaleCode) {
            case 0 -> method == Method.RCEIL ? 1 : 0x1p126f;
            case 255 -> method == Method.RCEIL ? Float.NaN : 0;
            default -> plain;
        };
    }

    /** Its default floor on a scale is the smallest normal number of the source's type, which a preset states for f32. */
    static float minScale(float stated, FloatFormat working) {
        return stated == Float.MIN_NORMAL ? Math.scalb(1f, working.minExponent()) : stated;
    }

    public static float nanScale(float amax, float tensorScale) {
        return Float.intBitsToFloat(Float.isNaN(amax) || Float.isNaN(tensorScale) ? POSITIVE_NAN : GENERATED_NAN);
    }

    /** The code of an element whose scaled value is NaN. */
    static int nanCode(Format format, float value, float factor) {
        if (!(format instanceof FloatFormat floats)) {
            return (int) format.encode(0);
        }
        int nan = GENERATED_NAN;
        if (Float.isNaN(value)) {
            nan = Float.floatToRawIntBits(value) < 0 ? GENERATED_NAN : POSITIVE_NAN;
        } else if (Float.isNaN(factor)) {
            nan = Float.floatToRawIntBits(factor) < 0 ? WIDENED_NEGATIVE_NAN : POSITIVE_NAN;
        }
        int signBit = 1 << (floats.bits() - 1);
        if (floats.specials() == FloatFormat.Specials.FNUZ) {
            return signBit;
        }
        // FP4 and FP6 have no NaN: its bits are rounded like a number's, and wrap.
        int dropped = 23 - floats.mantissaBits();
        int wrapped =
                ((nan & Integer.MAX_VALUE) + ((floats.bias() - 127) << 23) + (1 << (dropped - 1)) - 1) >>> dropped;
        return (floats.hasNaN() ? signBit - 1 : wrapped & (2 * signBit - 1)) | (nan < 0 ? signBit : 0);
    }
}
