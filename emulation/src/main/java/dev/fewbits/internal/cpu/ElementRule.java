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

    /** Whether an integer zero point is added after rounding, so that each block has its own {@link #origin}. */
    public final boolean shiftsRounded;

    /** Otherwise, the element that a scaled value of zero gets. */
    public final float origin;

    /** The format that each step of {@link #scaled} is rounded to. */
    public final FloatFormat working;

    /** Whether a zero point joins the value before it is rounded. */
    public final boolean shiftsFirst;

    /** Whether −0 is encoded as +0, though a negative value that rounds to zero keeps its sign. */
    public final boolean dropsNegativeZero;

    /** Half a step beyond each end of the range: past these, saturation costs more than rounding can. */
    public final float clipsBelow;

    public final float clipsAbove;

    final boolean guarded;
    private final Format format;

    public ElementRule(Scheme scheme, float tensorScale) {
        this(scheme, tensorScale, Formats.F32);
    }

    /** For values of the format {@code source}, to which a scheme may round each step. */
    public ElementRule(Scheme scheme, float tensorScale, Format source) {
        this.scheme = scheme;
        this.tensorScale = tensorScale;
        format = scheme.format();
        ScaleRule rule = scheme.scaleRule();
        tensorScaleDivides = rule.tensorScale() == ScaleRule.TensorScale.DIVIDE;
        zeroPoint = rule.zeroPoint();
        guarded = rule.quirks() == ScaleRule.Quirks.NONE;
        // A power of two has an exact reciprocal, so multiplying by that is dividing.
        multiplies = rule.application() != ScaleRule.Application.DIVIDE
                || rule.scaleFormat().equals(Formats.E8M0);
        middle = zeroPoint == ZeroPoint.FLOAT ? (float) format.min() + (float) (1 << (format.bits() - 1)) : 0;
        shiftsFirst = rule.shift() == ScaleRule.Shift.BEFORE;
        shiftsRounded = zeroPoint == ZeroPoint.INT && !shiftsFirst;
        origin = zeroPoint == ZeroPoint.FLOAT && shiftsFirst ? (float) format.min() : middle;
        working = rule.precision() == ScaleRule.Precision.EAGER ? Eager.typeOf(source) : Formats.F32;
        dropsNegativeZero = rule.quirks() == ScaleRule.Quirks.COMPRESSED_TENSORS && format.equals(Formats.E2M1);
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
        return multiplies ? work(tensorFactor() / stored) : scale(stored);
    }

    /** The {@link #factor} of a scale that was found from this amax, which some rules look at again. */
    float foundFactor(int code, float stored, float amax) {
        ScaleRule rule = scheme.scaleRule();
        float plain = Float.isNaN(stored) ? stored : factor(stored);
        if (rule.quirks() == ScaleRule.Quirks.TORCHAO && rule.method().isPowerOfTwo()) {
            return TorchaoQuirks.factor(rule.method(), code, plain);
        }
        if (rule.application() == ScaleRule.Application.RATIO && amax > 0 && stored == amax / rule.max()) {
            return rule.max() / amax;
        }
        return rule.quirks() == ScaleRule.Quirks.VLLM && stored == 0 ? 0 : plain;
    }

    /** Whether {@link #scaled} takes more steps than a subtraction and a product or quotient in f32. */
    public boolean isStepwise() {
        return shiftsFirst || dropsNegativeZero || working.bits() < Float.SIZE;
    }

    /** What is subtracted from the values of a block with this float zero point. */
    public float offset(float zero, float scale) {
        return shiftsFirst ? work(zero - work((middle - origin) * scale)) : zero;
    }

    /** A value in units of its block's scale. */
    public float scaled(float value, float factor, float zero) {
        float centred = zeroPoint == ZeroPoint.FLOAT ? work(value - offset(zero, factor)) : value;
        float scaled = work(multiplies ? centred * factor : centred / factor);
        if (zeroPoint == ZeroPoint.INT && shiftsFirst) {
            return work(scaled + zero);
        }
        return dropsNegativeZero ? scaled + 0f : scaled;
    }

    private float work(float value) {
        return Eager.round(working, value);
    }

    /** The element that a scaled value of zero gets. */
    private float origin(float zero) {
        return shiftsRounded ? zero : origin;
    }

    public int encode(float value, float factor, float zero, long index) {
        if (!Float.isFinite(value) && !scheme.scaleRule().quirks().acceptsNonFinite()) {
            throw new UnusableValue();
        }
        float scaled = scaled(value, factor, zero);
        if (Float.isNaN(scaled)) {
            if (scheme.scaleRule().quirks() == ScaleRule.Quirks.TORCHAO) {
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
        float value = (element - (zeroPoint == ZeroPoint.INT ? zero : middle)) * scale;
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
