package dev.fewbits.internal.rule;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.Quirks;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;

/**
 * A scheme's options, worked out once into the plain numbers and choices that its arithmetic uses. The scalar definition,
 * the SIMD loops, the GPU source and {@code explain} all read these, so none of them interprets an option itself.
 */
public final class ResolvedScheme {
    public final Scheme scheme;
    public final ScaleRule rule;
    public final Format element;
    public final ZeroPoint zeroPoint;

    /** Whether finite input must give finite values, which a peer's quirks do not promise. */
    public final boolean guarded;

    /** Whether zeros come back as zeros under any scale, which they do not from a codebook without one. */
    public final boolean holdsZero;

    /** The source's own format where that is bf16 or f16, and otherwise f32. */
    public final FloatFormat sourceType;

    /** What each step from a block's range to its scale is rounded to. */
    public final FloatFormat scaleWorking;

    /** What each step from a value to its element is rounded to. */
    public final FloatFormat working;

    public final boolean givesPowersOfTwo;

    /** The significand of amax, in [1, 2], from which a power-of-two scale is twice that of the floor rule. */
    public final float doublesFrom;

    /** What amax, or with a zero point the range, is divided by. */
    public final float divisor;

    /** {@code min-scale=}, as the peer means it. */
    public final float minScale;

    /** The lowest scale that is stored: {@link #minScale}, and without quirks enough to stay above zero. */
    public final float floor;

    /** Whether the tensor scale divides the block scales. */
    public final boolean tensorScaleDivides;

    /** The bounds of a tensor scale that keep every block's effective scale above zero and finite. */
    public final float lowestTensorScale;

    public final float highestTensorScale;

    /** Whether the block's factor multiplies a value, rather than dividing it. */
    public final boolean multiplies;

    /** Whether a zero point joins the value before it is rounded. */
    public final boolean shiftsFirst;

    /** Whether an integer zero point is added after rounding, so that each block has its own {@link #origin}. */
    public final boolean shiftsRounded;

    /** Otherwise, the element that a scaled value of zero gets. */
    public final float origin;

    /** The element that a float zero point stands at. */
    public final float middle;

    /** Whether −0 is encoded as +0, though a negative value that rounds to zero keeps its sign. */
    public final boolean dropsNegativeZero;

    /** Half a step beyond each end of the range: past these, saturation costs more than rounding can. */
    public final float clipsBelow;

    public final float clipsAbove;

    /** For values of the format {@code source}, to which a scheme may round each step. */
    public ResolvedScheme(Scheme scheme, Format source) {
        this.scheme = scheme;
        rule = scheme.scaleRule();
        element = scheme.format();
        zeroPoint = rule.zeroPoint();
        guarded = rule.quirks() == Quirks.NONE;
        holdsZero = !(element instanceof Codebook) || element.round(0) == 0;
        sourceType = Eager.typeOf(source);
        scaleWorking = rule.precision() == ScaleRule.Precision.F32 ? Formats.F32 : sourceType;
        working = rule.precision() == ScaleRule.Precision.EAGER ? sourceType : Formats.F32;

        float smallest = (float) rule.scaleFormat().minPositive();
        float largest = (float) rule.scaleFormat().max();
        boolean divides = rule.application() == ScaleRule.Application.DIVIDE;
        float usable = divides ? Float.MIN_VALUE : Math.scalb(1f, working.minExponent());
        givesPowersOfTwo = rule.scaleFormat().equals(Formats.E8M0);
        doublesFrom = doublesFrom(rule, element);
        divisor = zeroPoint == ZeroPoint.NONE ? rule.max() : (float) (element.max() - element.min());
        minScale = rule.quirks() == Quirks.TORCHAO
                ? TorchaoQuirks.minScale(rule.minScale(), scaleWorking)
                : rule.minScale();
        floor = Math.max(minScale, guarded ? Math.max(smallest, usable) : 0);
        tensorScaleDivides = rule.tensorScale() == ScaleRule.TensorScale.DIVIDE;
        lowestTensorScale = tensorScaleDivides ? Math.nextUp(largest / Float.MAX_VALUE) : usable / smallest;
        highestTensorScale =
                tensorScaleDivides ? Math.min(smallest / usable, Float.MAX_VALUE) : Float.MAX_VALUE / largest;

        // A power of two has an exact reciprocal, so multiplying by that is dividing.
        multiplies = !divides || givesPowersOfTwo;
        shiftsFirst = rule.shift() == ScaleRule.Shift.BEFORE;
        shiftsRounded = zeroPoint == ZeroPoint.INT && !shiftsFirst;
        middle = zeroPoint == ZeroPoint.FLOAT ? middleOf(element) : 0;
        origin = zeroPoint == ZeroPoint.FLOAT && shiftsFirst ? (float) element.min() : middle;
        dropsNegativeZero = rule.quirks() == Quirks.COMPRESSED_TENSORS && element.equals(Formats.E2M1);
        if (element instanceof FloatFormat floats) {
            int exponent = Math.max(Math.getExponent(rule.limit()), floats.minExponent());
            clipsAbove = rule.limit() + Math.scalb(0.5f, exponent - floats.mantissaBits());
            clipsBelow = -clipsAbove;
        } else if (element instanceof Codebook table) {
            float[] boundaries = table.boundaries();
            clipsAbove = (float) (2 * table.max() - boundaries[boundaries.length - 1]);
            clipsBelow = (float) (2 * table.min() - boundaries[0]);
        } else {
            clipsAbove = (float) (element.max() + element.minPositive() / 2);
            clipsBelow = (float) (element.min() - element.minPositive() / 2);
        }
    }

    /** The {@link #middle} of an integer format. */
    public static float middleOf(Format element) {
        return (float) element.min() + (float) (1 << (element.bits() - 1));
    }

    private static float doublesFrom(ScaleRule rule, Format element) {
        int digits = element instanceof FloatFormat floats
                ? floats.mantissaBits()
                : Math.getExponent(element.max() / element.minPositive());
        return switch (rule.method()) {
            case CEIL -> Math.nextUp(1f);
            case EVEN -> rule.threshold() > 0 ? rule.threshold() : 2 - Math.scalb(0.5f, -digits);
            case RCEIL -> Math.nextUp(Math.scalb(rule.max(), -Math.getExponent(rule.max())));
            default -> 2;
        };
    }
}
