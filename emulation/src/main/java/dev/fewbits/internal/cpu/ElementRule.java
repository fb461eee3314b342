package dev.fewbits.internal.cpu;

import dev.fewbits.formats.Draws;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;

/** The definition of how one element is encoded and decoded under its block's scale. */
public final class ElementRule {
    public final Scheme scheme;
    public final ZeroPoint zeroPoint;

    /** Whether the block's factor multiplies a value, rather than dividing it. */
    public final boolean multiplies;

    /** The tensor scale as it is stored, or 1. */
    public final float tensorScale;

    /** Whether the tensor scale divides the block scales. */
    public final boolean tensorScaleDivides;

    /** The element that a float zero point stands at. */
    public final float middle;

    /** Half a step beyond each end of the range: past these, saturation costs more than rounding can. */
    public final float clipsBelow;

    public final float clipsAbove;

    final boolean guarded;
    private final Format format;

    public ElementRule(Scheme scheme, float tensorScale) {
        this.scheme = scheme;
        this.tensorScale = tensorScale;
        format = scheme.format();
        ScaleRule rule = scheme.scaleRule();
        tensorScaleDivides = rule.tensorScale() == ScaleRule.TensorScale.DIVIDE;
        zeroPoint = rule.zeroPoint();
        guarded = rule.quirks() == ScaleRule.Quirks.NONE;
        // A power of two has an exact reciprocal, so multiplying by that is dividing.
        multiplies = rule.application() == ScaleRule.Application.RECIPROCAL
                || rule.scaleFormat().equals(Formats.E8M0);
        middle = zeroPoint == ZeroPoint.FLOAT ? (float) format.min() + (float) (1 << (format.bits() - 1)) : 0;
        if (format instanceof FloatFormat floats) {
            int exponent = Math.max(Math.getExponent(rule.limit()), floats.minExponent());
            clipsAbove = rule.limit() + Math.scalb(0.5f, exponent - floats.mantissaBits());
            clipsBelow = -clipsAbove;
        } else {
            clipsAbove = (float) (format.max() + format.minPositive() / 2);
            clipsBelow = (float) (format.min() - format.minPositive() / 2);
        }
    }

    /** The multiplier that decodes a block with this stored scale. */
    public float scale(float stored) {
        return scheme.scaleRule().effectiveScale(stored, tensorScale);
    }

    /** The inverse of {@link #scale}: what would be stored for this multiplier, before rounding. */
    float relative(float scale) {
        return tensorScaleDivides ? scale * tensorScale : scale / tensorScale;
    }

    /** What the tensor scale makes of a value on its way to an element. */
    public float tensorFactor() {
        return tensorScaleDivides ? tensorScale : 1 / tensorScale;
    }

    /** What the values of a block with this stored scale are multiplied or divided by. */
    public float factor(float stored) {
        return multiplies ? tensorFactor() / stored : scale(stored);
    }

    /** A value in units of its block's scale. */
    public float scaled(float value, float factor, float zero) {
        float centred = zeroPoint == ZeroPoint.FLOAT ? value - zero : value;
        return multiplies ? centred * factor : centred / factor;
    }

    /** The element that a scaled value of zero gets. */
    private float origin(float zero) {
        return zeroPoint == ZeroPoint.INT ? zero : middle;
    }

    public int encode(float value, float factor, float zero, long index) {
        if (guarded && !Float.isFinite(value)) {
            throw new UnusableValue();
        }
        float scaled = scaled(value, factor, zero);
        if (Float.isNaN(scaled)) {
            if (!guarded) {
                return TorchaoQuirks.nanCode(format, value, factor);
            }
            // Zero times the overflowed reciprocal of a tiny given scale.
            scaled = 0;
        }
        Rounding rounding = scheme.rounding();
        float draw = rounding == Rounding.STOCHASTIC ? Draws.at(scheme.seed(), index) : 0;
        if (format instanceof IntFormat) {
            double step = format.minPositive();
            return (int) format.encode((rounding.toInteger(scaled / step, draw) + origin(zero)) * step);
        }
        if (scheme.overflow() == Overflow.SATURATE) {
            scaled = Math.clamp(
                    scaled, -scheme.scaleRule().limit(), scheme.scaleRule().limit());
        }
        return (int) format.encode(scaled, rounding, scheme.overflow(), draw);
    }

    public boolean clips(float value, float factor, float zero) {
        float scaled = scaled(value, factor, zero);
        return scaled > clipsAbove - origin(zero) || scaled < clipsBelow - origin(zero);
    }

    public float decode(int code, float scale, float zero) {
        float element = (float) format.decode(code);
        float value = (element - origin(zero)) * scale;
        if (zeroPoint == ZeroPoint.FLOAT) {
            value += zero;
        }
        if (Float.isFinite(value)) {
            return value;
        }
        if (guarded && Float.isFinite(element) && Float.isFinite(scale) && Float.isFinite(zero)) {
            return Math.copySign(Float.MAX_VALUE, value);
        }
        // Processors disagree on the sign of a NaN that arithmetic produces.
        return Float.isNaN(value) ? Float.NaN : value;
    }
}
