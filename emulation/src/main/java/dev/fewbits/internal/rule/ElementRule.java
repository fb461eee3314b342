package dev.fewbits.internal.rule;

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
    public final ResolvedScheme resolved;

    /** The tensor scale as it is stored, or 1. */
    public final float tensorScale;

    public ElementRule(Scheme scheme, float tensorScale) {
        this(scheme, tensorScale, Formats.F32);
    }

    /** For values of the format {@code source}, to which a scheme may round each step. */
    public ElementRule(Scheme scheme, float tensorScale, Format source) {
        this(new ResolvedScheme(scheme, source), tensorScale);
    }

    public ElementRule(ResolvedScheme resolved, float tensorScale) {
        this.resolved = resolved;
        this.tensorScale = tensorScale;
    }

    /** The multiplier that decodes a block with this stored scale. */
    public float scale(float stored) {
        return resolved.rule.effectiveScale(stored, tensorScale);
    }

    /** The inverse of {@link #scale}: what would be stored for this multiplier, before rounding. */
    public float relative(float scale) {
        return resolved.tensorScaleDivides ? scale * tensorScale : scale / tensorScale;
    }

    /** What the tensor scale makes of a value on its way to an element. */
    public float tensorFactor() {
        return resolved.tensorScaleDivides ? tensorScale : 1 / tensorScale;
    }

    /** What the values of a block with this stored scale are multiplied or divided by. */
    public float factor(float stored) {
        return resolved.multiplies ? work(tensorFactor() / stored) : scale(stored);
    }

    /** The {@link #factor} of a scale that was found from this amax, which some rules look at again. */
    public float foundFactor(int code, float stored, float amax) {
        ScaleRule rule = resolved.rule;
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
        return resolved.shiftsFirst || resolved.dropsNegativeZero || resolved.working.bits() < Float.SIZE;
    }

    /** What is subtracted from the values of a block with this float zero point. */
    public float offset(float zero, float scale) {
        return resolved.shiftsFirst ? work(zero - work((resolved.middle - resolved.origin) * scale)) : zero;
    }

    /** A value in units of its block's scale. */
    public float scaled(float value, float factor, float zero) {
        float centred = resolved.zeroPoint == ZeroPoint.FLOAT ? work(value - offset(zero, factor)) : value;
        float scaled = work(resolved.multiplies ? centred * factor : centred / factor);
        if (resolved.zeroPoint == ZeroPoint.INT && resolved.shiftsFirst) {
            return work(scaled + zero);
        }
        return resolved.dropsNegativeZero ? scaled + 0f : scaled;
    }

    private float work(float value) {
        return Eager.round(resolved.working, value);
    }

    /** The element that a scaled value of zero gets. */
    private float origin(float zero) {
        return resolved.shiftsRounded ? zero : resolved.origin;
    }

    public int encode(float value, float factor, float zero, long index) {
        if (!Float.isFinite(value) && !resolved.rule.quirks().acceptsNonFinite()) {
            throw new UnusableValue();
        }
        float scaled = scaled(value, factor, zero);
        if (Float.isNaN(scaled)) {
            if (resolved.rule.quirks() == ScaleRule.Quirks.TORCHAO) {
                return TorchaoQuirks.nanCode(resolved.element, value, factor);
            }
            // Zero times the overflowed reciprocal of a tiny given scale.
            scaled = 0;
        }
        Rounding rounding = resolved.scheme.rounding();
        float draw = rounding == Rounding.STOCHASTIC ? Draws.at(resolved.scheme.seed(), index) : 0;
        if (resolved.element instanceof IntFormat) {
            double step = resolved.element.minPositive();
            return (int) resolved.element.encode((rounding.toInteger(scaled / step, draw) + origin(zero)) * step);
        }
        if (resolved.scheme.overflow() == Overflow.SATURATE && resolved.element instanceof FloatFormat) {
            scaled = Math.clamp(scaled, -resolved.rule.limit(), resolved.rule.limit());
        }
        return (int) resolved.element.encode(scaled, rounding, resolved.scheme.overflow(), draw);
    }

    public boolean clips(float value, float factor, float zero) {
        float scaled = scaled(value, factor, zero);
        return scaled > resolved.clipsAbove - origin(zero) || scaled < resolved.clipsBelow - origin(zero);
    }

    public float decode(int code, float scale, float zero) {
        float element = (float) resolved.element.decode(code);
        float value = (element - (resolved.zeroPoint == ZeroPoint.INT ? zero : resolved.middle)) * scale;
        if (resolved.zeroPoint == ZeroPoint.FLOAT) {
            value += zero;
        }
        if (Float.isFinite(value)) {
            return value;
        }
        if (resolved.guarded && Float.isFinite(element) && Float.isFinite(scale) && Float.isFinite(zero)) {
            return Math.copySign(Float.MAX_VALUE, value);
        }
        // Processors disagree on the sign of a NaN that arithmetic produces.
        return Float.isNaN(value) ? Float.NaN : value;
    }
}
