package dev.fewbits.internal.cpu;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;

/** The definition of how one block's scale and zero point follow from its lowest and highest value. */
public final class ScaleSolver {
    public final ElementRule elements;
    public final ScaleRule rule;

    /** The format that each step is rounded to. */
    public final Format working;

    private final boolean guarded;

    /** @param tensorAmax the largest magnitude in the tensor; only two-level schemes read it */
    ScaleSolver(Scheme scheme, Format source, float tensorAmax) {
        rule = scheme.scaleRule();
        guarded = rule.quirks() == ScaleRule.Quirks.NONE;
        working = rule.precision() == ScaleRule.Precision.SOURCE && source.bits() == 16 ? source : Formats.F32;
        elements = new ElementRule(scheme, rule.isTwoLevel() ? tensorScale(tensorAmax) : 1);
    }

    private float tensorScale(float amax) {
        requireFinite(amax);
        return rule.tensorScale() == ScaleRule.TensorScale.DIVIDE ? tensorDivisor(amax) : tensorMultiplier(amax);
    }

    // Here and below, the bounds keep every block's effective scale above zero and finite.
    private float tensorDivisor(float amax) {
        float largestScale = (float) rule.scaleFormat().max();
        float divisor = work(rule.max() * largestScale / amax);
        float highest = Math.min((float) rule.scaleFormat().minPositive() / smallestUsable(), Float.MAX_VALUE);
        return amax == 0 ? 1 : Math.clamp(divisor, Math.nextUp(largestScale / Float.MAX_VALUE), highest);
    }

    private float tensorMultiplier(float amax) {
        float scale = work(amax / (rule.max() * (float) rule.scaleFormat().max()));
        if (!guarded) {
            return Float.isNaN(scale) ? Float.NaN : scale;
        }
        float lowest = smallestUsable() / (float) rule.scaleFormat().minPositive();
        return amax == 0
                ? 1
                : Math.clamp(
                        scale,
                        lowest,
                        Float.MAX_VALUE / (float) rule.scaleFormat().max());
    }

    /** Fills in a block's scale from its range. */
    public void solve(BandScales band, int block) {
        float high = BandScales.valueOf(band.high[block]);
        requireFinite(high);
        if (rule.zeroPoint() != ZeroPoint.NONE) {
            solveAffine(BandScales.valueOf(band.low[block]), high, band, block);
        } else if (rule.method().isPowerOfTwo()) {
            solvePowerOfTwo(Math.max(high, rule.minAmax()), band, block);
        } else {
            float amax = Math.max(high, rule.minAmax());
            float scale = elements.relative(work(amax / rule.max()));
            store(
                    Float.isNaN(scale) ? TorchaoQuirks.nanScale(amax, elements.tensorScale) : scale,
                    amax == 0,
                    band,
                    block);
        }
    }

    private void solvePowerOfTwo(float amax, BandScales band, int block) {
        int code = guarded ? powerOfTwoCode(amax) : TorchaoQuirks.scaleCode(this, amax);
        set(code, band, block);
        if (!guarded) {
            band.factor[block] = TorchaoQuirks.factor(rule.method(), code, band.factor[block]);
        }
    }

    private int powerOfTwoCode(float amax) {
        int exponent = Math.getExponent((double) amax);
        boolean doubled = Math.scalb((double) amax, -exponent) >= doublesFrom();
        return Math.clamp(exponent - Math.getExponent(rule.max()) + (doubled ? 1 : 0) + 127, 0, 254);
    }

    /** The significand of amax, in [1, 2], from which a power-of-two scale is twice that of the floor rule. */
    public float doublesFrom() {
        return switch (rule.method()) {
            case CEIL -> Math.nextUp(1f);
            case EVEN -> 2 - Math.scalb(0.5f, -elementMantissaBits());
            case RCEIL -> Math.nextUp(Math.scalb(rule.max(), -Math.getExponent(rule.max())));
            default -> 2;
        };
    }

    private int elementMantissaBits() {
        Format format = elements.scheme.format();
        return format instanceof FloatFormat floats
                ? floats.mantissaBits()
                : Math.getExponent(format.max() / format.minPositive());
    }

    private void solveAffine(float lowest, float highest, BandScales band, int block) {
        requireFinite(lowest);
        Format format = elements.scheme.format();
        boolean integer = rule.zeroPoint() == ZeroPoint.INT;
        float low = integer ? Math.min(lowest, 0) : lowest;
        float high = integer ? Math.max(highest, 0) : highest;
        float steps = (float) (format.max() - format.min());
        float range = Math.max(work(high - low), rule.minAmax());
        store(work(Float.isInfinite(range) ? high / steps - low / steps : range / steps), range == 0, band, block);
        float scale = band.scale[block];
        if (integer) {
            band.zero[block] = (float) format.round(format.min() - Math.rint(work(low / scale)));
        } else {
            float half = (steps + 1) / 2;
            float zero = range == 0 ? low : low + half * scale;
            // Half the range can overflow where the middle of it does not.
            zero = Float.isInfinite(zero) ? 2 * (low / 2 + half / 2 * scale) : zero;
            band.zero[block] = (float) rule.scaleFormat().round(work(zero));
        }
    }

    private void store(float exact, boolean isFlat, BandScales band, int block) {
        FloatFormat format = rule.scaleFormat();
        float scale = exact < rule.minScale() ? rule.minScale() : exact;
        if (guarded) {
            boolean anyScaleWillDo = isFlat && scale == 0 && !rule.isTwoLevel();
            scale = anyScaleWillDo ? 1 : Math.max(scale, smallestStored());
        }
        Overflow overflow = guarded || rule.isTwoLevel() ? Overflow.SATURATE : Overflow.SATURATE_FINITE;
        set((int) format.encode(scale, Rounding.NEAREST_EVEN, overflow), band, block);
    }

    private void set(int code, BandScales band, int block) {
        float stored = (float) rule.scaleFormat().decode(Integer.toUnsignedLong(code));
        band.codes[block] = code;
        band.scale[block] = elements.scale(stored);
        band.factor[block] = Float.isNaN(stored) ? stored : elements.factor(stored);
    }

    /** The floor that keeps a stored scale above zero. */
    public float smallestStored() {
        return guarded ? Math.max((float) rule.scaleFormat().minPositive(), smallestUsable()) : 0;
    }

    private float smallestUsable() {
        return rule.application() == ScaleRule.Application.RECIPROCAL ? Float.MIN_NORMAL : Float.MIN_VALUE;
    }

    private float work(float value) {
        if (working.bits() == Float.SIZE) {
            return value;
        }
        return (float) working.decode(working.encode(value, Rounding.NEAREST_EVEN, Overflow.NON_FINITE));
    }

    private void requireFinite(float value) {
        if (guarded && !Float.isFinite(value)) {
            throw new UnusableValue();
        }
    }
}
