package dev.fewbits.internal.cpu;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.rule.CompressedTensorsQuirks;
import dev.fewbits.internal.rule.Eager;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.internal.rule.TorchaoQuirks;
import dev.fewbits.internal.rule.UnusableValue;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.Quirks;
import dev.fewbits.quant.ScaleRule.ZeroPoint;

/** The definition of how one block's scale and zero point follow from its lowest and highest value. */
public final class ScaleSolver {
    private static final float ORDINARY = 0x1p50f;

    public final ResolvedScheme resolved;
    public final ElementRule elements;
    private final ScaleRule rule;

    /** @param tensorAmax the largest magnitude in the tensor; only two-level schemes read it */
    ScaleSolver(ResolvedScheme resolved, float tensorAmax) {
        this.resolved = resolved;
        rule = resolved.rule;
        elements = new ElementRule(resolved, rule.isTwoLevel() ? tensorScale(tensorAmax) : 1);
    }

    private float tensorScale(float amax) {
        requireFinite(amax);
        float range = rule.max() * (float) rule.scaleFormat().max();
        if (rule.quirks() == Quirks.COMPRESSED_TENSORS) {
            return CompressedTensorsQuirks.tensorDivisor(range, amax, resolved.scaleWorking);
        }
        if (!resolved.guarded) {
            return Float.isNaN(amax) ? Float.NaN : work(amax / range);
        }
        if (amax == 0) {
            return 1;
        }
        float exact = work(resolved.tensorScaleDivides ? range / amax : amax / range);
        return Math.clamp(exact, resolved.lowestTensorScale, resolved.highestTensorScale);
    }

    /** Fills in a block's scale from its range. */
    public void solve(BandScales band, int block) {
        float high = BandScales.valueOf(band.high[block]);
        requireFinite(high);
        if (rule.zeroPoint() != ZeroPoint.NONE) {
            solveAffine(BandScales.valueOf(~band.negatedLow[block]), high, band, block);
            return;
        }
        float amax = Math.max(high, rule.minAmax());
        set(resolved.givesPowersOfTwo ? powerOfTwoCode(amax) : quotientCode(amax), amax, band, block);
    }

    private int quotientCode(float amax) {
        float scale = elements.relative(work(amax / resolved.divisor));
        return code(Float.isNaN(scale) ? TorchaoQuirks.nanScale(amax, elements.tensorScale) : scale, amax == 0);
    }

    private int powerOfTwoCode(float amax) {
        if (rule.quirks() == Quirks.TORCHAO) {
            return TorchaoQuirks.scaleCode(resolved, amax);
        }
        if (rule.quirks() == Quirks.COMPRESSED_TENSORS) {
            return CompressedTensorsQuirks.scaleCode(resolved, amax);
        }
        int exponent = Math.getExponent((double) amax);
        boolean doubled = Math.scalb((double) amax, -exponent) >= resolved.doublesFrom;
        return Math.clamp(exponent - Math.getExponent(rule.max()) + (doubled ? 1 : 0) + 127, 0, 254);
    }

    private void solveAffine(float lowest, float highest, BandScales band, int block) {
        requireFinite(lowest);
        boolean integer = rule.zeroPoint() == ZeroPoint.INT;
        float low = integer ? Math.min(lowest, 0) : lowest;
        float high = integer ? Math.max(highest, 0) : highest;
        float range = Math.max(work(high - low), rule.minAmax());
        float exact = work(
                resolved.guarded && Float.isInfinite(range)
                        ? high / resolved.divisor - low / resolved.divisor
                        : range / resolved.divisor);
        set(code(exact, range == 0), 0, band, block);
        float scale = band.scale[block];
        if (integer) {
            // compressed-tensors finds the zero point before it replaces a scale of zero.
            band.zero[block] = integerZero(low, rule.quirks() == Quirks.COMPRESSED_TENSORS && exact == 0 ? 0 : scale);
        } else {
            band.zero[block] = floatZero(low, scale, resolved.guarded && range == 0);
        }
    }

    private float integerZero(float low, float scale) {
        Format format = resolved.element;
        float lowest = (float) format.min();
        float steps = work(low / scale);
        double zero = resolved.shiftsFirst ? Math.rint(work(lowest - steps)) : lowest - Math.rint(steps);
        return Double.isNaN(zero) ? 0 : (float) format.round(zero);
    }

    private float floatZero(float low, float scale, boolean isFlat) {
        float half = (resolved.divisor + 1) / 2;
        float zero = isFlat ? low : low + half * scale;
        // Half the range can overflow where the middle of it does not.
        zero = resolved.guarded && Float.isInfinite(zero) ? 2 * (low / 2 + half / 2 * scale) : zero;
        Overflow overflow = resolved.guarded ? Overflow.SATURATE : Overflow.SATURATE_FINITE;
        return (float)
                rule.scaleFormat().decode(rule.scaleFormat().encode(work(zero), Rounding.NEAREST_EVEN, overflow));
    }

    private int code(float exact, boolean isFlat) {
        FloatFormat format = rule.scaleFormat();
        boolean anyScaleWillDo =
                resolved.holdsZero && resolved.guarded && isFlat && resolved.minScale == 0 && !rule.isTwoLevel();
        float scale = anyScaleWillDo ? 1 : exact < resolved.floor ? resolved.floor : exact;
        Overflow overflow = resolved.guarded || rule.isTwoLevel() ? Overflow.SATURATE : Overflow.SATURATE_FINITE;
        long code = format.encode(scale, Rounding.NEAREST_EVEN, overflow);
        if (code == 0 && rule.quirks() == Quirks.COMPRESSED_TENSORS) {
            code = format.encode(CompressedTensorsQuirks.epsilon(format, resolved.scaleWorking));
        }
        return (int) code;
    }

    /** Gives a block the scale with this code. */
    private void set(int code, float amax, BandScales band, int block) {
        float stored = (float) rule.scaleFormat().decode(Integer.toUnsignedLong(code));
        band.codes[block] = code;
        band.scale[block] = elements.scale(stored);
        band.factor[block] = elements.foundFactor(code, stored, amax);
    }

    /** The lowest amax or range from which no guard or quirk but the floor applies. It may be infinite. */
    public float lowestOrdinary() {
        boolean roundsLogarithm = rule.quirks() == Quirks.TORCHAO && rule.method() == ScaleRule.Method.RCEIL;
        if (roundsLogarithm
                || resolved.floor > ORDINARY
                || !isOrdinary(resolved.divisor)
                || !isOrdinary(elements.tensorScale)) {
            return Float.POSITIVE_INFINITY;
        }
        float smallestNormal = Math.scalb(1f, narrowest().minExponent());
        // A reciprocal that is rounded to the working type must fit it.
        float scale = resolved.multiplies && resolved.working.bits() < Float.SIZE
                ? smallestNormal
                : (float) narrowest().minPositive();
        if (!resolved.guarded && resolved.floor == 0) {
            scale = Math.max(scale, elements.scale((float) rule.scaleFormat().minPositive()));
        }
        if (rule.application() == ScaleRule.Application.RATIO) {
            scale = Math.max(scale, resolved.floor);
        }
        return Math.max(Math.max(1 / ORDINARY, smallestNormal), 2 * resolved.divisor * scale);
    }

    /** The highest such amax or range. */
    public float highestOrdinary() {
        return (float) Math.min(ORDINARY, narrowest().max() / 4 * Math.min(resolved.divisor, 1));
    }

    private FloatFormat narrowest() {
        return rule.quirks() == Quirks.COMPRESSED_TENSORS ? resolved.sourceType : resolved.scaleWorking;
    }

    private static boolean isOrdinary(float value) {
        return value >= 1 / ORDINARY && value <= ORDINARY;
    }

    /** Rounds one step. Without quirks, a finite result stays finite. */
    private float work(float value) {
        float rounded = Eager.round(resolved.scaleWorking, value);
        return resolved.guarded && Float.isInfinite(rounded) ? value : rounded;
    }

    private void requireFinite(float value) {
        if (!Float.isFinite(value) && !rule.quirks().acceptsNonFinite()) {
            throw new UnusableValue();
        }
    }
}
