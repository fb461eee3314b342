package dev.fewbits.internal.cpu;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.Quirks;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;

/** The definition of how one block's scale and zero point follow from its lowest and highest value. */
public final class ScaleSolver {
    private static final float ORDINARY = 0x1p50f;

    public final ElementRule elements;
    public final ScaleRule rule;

    /** The format that each step is rounded to. */
    public final FloatFormat working;

    public final boolean givesPowersOfTwo;

    /** What amax, or with a zero point the range, is divided by. */
    public final float divisor;

    /** The lowest scale that is stored: {@code min-scale=}, and without quirks enough to stay above zero. */
    public final float floor;

    private final boolean guarded;
    private final float minScale;
    private final FloatFormat sourceType;

    /** @param tensorAmax the largest magnitude in the tensor; only two-level schemes read it */
    ScaleSolver(Scheme scheme, Format source, float tensorAmax) {
        rule = scheme.scaleRule();
        guarded = rule.quirks() == Quirks.NONE;
        sourceType = Eager.typeOf(source);
        working = rule.precision() == ScaleRule.Precision.F32 ? Formats.F32 : sourceType;
        givesPowersOfTwo = rule.scaleFormat().equals(Formats.E8M0);
        divisor = rule.zeroPoint() == ZeroPoint.NONE
                ? rule.max()
                : (float) (scheme.format().max() - scheme.format().min());
        minScale = rule.quirks() == Quirks.TORCHAO ? TorchaoQuirks.minScale(rule.minScale(), working) : rule.minScale();
        floor = Math.max(minScale, smallestStored());
        elements = new ElementRule(scheme, rule.isTwoLevel() ? tensorScale(tensorAmax) : 1, source);
    }

    private float tensorScale(float amax) {
        requireFinite(amax);
        float range = rule.max() * (float) rule.scaleFormat().max();
        if (rule.quirks() == Quirks.COMPRESSED_TENSORS) {
            return CompressedTensorsQuirks.tensorDivisor(range, amax, working);
        }
        if (!guarded) {
            return Float.isNaN(amax) ? Float.NaN : work(amax / range);
        }
        if (amax == 0) {
            return 1;
        }
        // The bounds keep every block's effective scale above zero and finite.
        float smallest = (float) rule.scaleFormat().minPositive();
        float largest = (float) rule.scaleFormat().max();
        return rule.tensorScale() == ScaleRule.TensorScale.DIVIDE
                ? Math.clamp(
                        work(range / amax),
                        Math.nextUp(largest / Float.MAX_VALUE),
                        Math.min(smallest / smallestUsable(), Float.MAX_VALUE))
                : Math.clamp(work(amax / range), smallestUsable() / smallest, Float.MAX_VALUE / largest);
    }

    /** Fills in a block's scale from its range. */
    public void solve(BandScales band, int block) {
        float high = BandScales.valueOf(band.high[block]);
        requireFinite(high);
        if (rule.zeroPoint() != ZeroPoint.NONE) {
            solveAffine(BandScales.valueOf(band.low[block]), high, band, block);
            return;
        }
        float amax = Math.max(high, rule.minAmax());
        set(givesPowersOfTwo ? powerOfTwoCode(amax) : quotientCode(amax), amax, band, block);
    }

    private int quotientCode(float amax) {
        float scale = elements.relative(work(amax / divisor));
        return code(Float.isNaN(scale) ? TorchaoQuirks.nanScale(amax, elements.tensorScale) : scale, amax == 0);
    }

    private int powerOfTwoCode(float amax) {
        if (rule.quirks() == Quirks.TORCHAO) {
            return TorchaoQuirks.scaleCode(this, amax);
        }
        if (rule.quirks() == Quirks.COMPRESSED_TENSORS) {
            return CompressedTensorsQuirks.scaleCode(this, amax, sourceType);
        }
        int exponent = Math.getExponent((double) amax);
        boolean doubled = Math.scalb((double) amax, -exponent) >= doublesFrom();
        return Math.clamp(exponent - Math.getExponent(rule.max()) + (doubled ? 1 : 0) + 127, 0, 254);
    }

    /** The significand of amax, in [1, 2], from which a power-of-two scale is twice that of the floor rule. */
    public float doublesFrom() {
        return switch (rule.method()) {
            case CEIL -> Math.nextUp(1f);
            case EVEN -> rule.threshold() > 0 ? rule.threshold() : 2 - Math.scalb(0.5f, -elementMantissaBits());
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
        boolean integer = rule.zeroPoint() == ZeroPoint.INT;
        float low = integer ? Math.min(lowest, 0) : lowest;
        float high = integer ? Math.max(highest, 0) : highest;
        float range = Math.max(work(high - low), rule.minAmax());
        float exact = work(guarded && Float.isInfinite(range) ? high / divisor - low / divisor : range / divisor);
        set(code(exact, range == 0), 0, band, block);
        float scale = band.scale[block];
        if (integer) {
            // compressed-tensors finds the zero point before it replaces a scale of zero.
            band.zero[block] = integerZero(low, rule.quirks() == Quirks.COMPRESSED_TENSORS && exact == 0 ? 0 : scale);
        } else {
            band.zero[block] = floatZero(low, scale, guarded && range == 0);
        }
    }

    private float integerZero(float low, float scale) {
        Format format = elements.scheme.format();
        float lowest = (float) format.min();
        float steps = work(low / scale);
        double zero = elements.shiftsFirst ? Math.rint(work(lowest - steps)) : lowest - Math.rint(steps);
        return Double.isNaN(zero) ? 0 : (float) format.round(zero);
    }

    private float floatZero(float low, float scale, boolean isFlat) {
        float half = (divisor + 1) / 2;
        float zero = isFlat ? low : low + half * scale;
        // Half the range can overflow where the middle of it does not.
        zero = guarded && Float.isInfinite(zero) ? 2 * (low / 2 + half / 2 * scale) : zero;
        Overflow overflow = guarded ? Overflow.SATURATE : Overflow.SATURATE_FINITE;
        return (float)
                rule.scaleFormat().decode(rule.scaleFormat().encode(work(zero), Rounding.NEAREST_EVEN, overflow));
    }

    private int code(float exact, boolean isFlat) {
        FloatFormat format = rule.scaleFormat();
        boolean anyScaleWillDo = guarded && isFlat && minScale == 0 && !rule.isTwoLevel();
        float scale = anyScaleWillDo ? 1 : exact < floor ? floor : exact;
        Overflow overflow = guarded || rule.isTwoLevel() ? Overflow.SATURATE : Overflow.SATURATE_FINITE;
        long code = format.encode(scale, Rounding.NEAREST_EVEN, overflow);
        if (code == 0 && rule.quirks() == Quirks.COMPRESSED_TENSORS) {
            code = format.encode(CompressedTensorsQuirks.epsilon(format, working));
        }
        return (int) code;
    }

    /** Gives a block the scale with this code. */
    void set(int code, float amax, BandScales band, int block) {
        float stored = (float) rule.scaleFormat().decode(Integer.toUnsignedLong(code));
        band.codes[block] = code;
        band.scale[block] = elements.scale(stored);
        band.factor[block] = elements.foundFactor(code, stored, amax);
    }

    /** The lowest amax or range from which no guard or quirk but {@link #floor} applies. It may be infinite. */
    public float lowestOrdinary() {
        boolean roundsLogarithm = rule.quirks() == Quirks.TORCHAO && rule.method() == ScaleRule.Method.RCEIL;
        if (roundsLogarithm || !isOrdinary(divisor) || !isOrdinary(elements.tensorScale)) {
            return Float.POSITIVE_INFINITY;
        }
        float smallestNormal = Math.scalb(1f, narrowest().minExponent());
        // A reciprocal that is rounded to the working type must fit it.
        float scale = elements.multiplies && elements.working.bits() < Float.SIZE
                ? smallestNormal
                : (float) narrowest().minPositive();
        if (!guarded && floor == 0) {
            scale = Math.max(scale, elements.scale((float) rule.scaleFormat().minPositive()));
        }
        if (rule.application() == ScaleRule.Application.RATIO) {
            scale = Math.max(scale, floor);
        }
        return Math.max(Math.max(1 / ORDINARY, smallestNormal), 2 * divisor * scale);
    }

    /** The highest such amax or range. */
    public float highestOrdinary() {
        return (float) Math.min(ORDINARY, narrowest().max() / 4 * Math.min(divisor, 1));
    }

    private FloatFormat narrowest() {
        return rule.quirks() == Quirks.COMPRESSED_TENSORS ? sourceType : working;
    }

    private static boolean isOrdinary(float value) {
        return value >= 1 / ORDINARY && value <= ORDINARY;
    }

    private float smallestStored() {
        return guarded ? Math.max((float) rule.scaleFormat().minPositive(), smallestUsable()) : 0;
    }

    private float smallestUsable() {
        if (rule.application() == ScaleRule.Application.DIVIDE) {
            return Float.MIN_VALUE;
        }
        return rule.precision() == ScaleRule.Precision.EAGER ? Math.scalb(1f, working.minExponent()) : Float.MIN_NORMAL;
    }

    /** Rounds one step. Without quirks, a finite result stays finite. */
    private float work(float value) {
        float rounded = Eager.round(working, value);
        return guarded && Float.isInfinite(rounded) ? value : rounded;
    }

    private void requireFinite(float value) {
        if (!Float.isFinite(value) && !rule.quirks().acceptsNonFinite()) {
            throw new UnusableValue();
        }
    }
}
