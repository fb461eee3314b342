package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.MAX;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Rounds f32 values to codes, saturating. There is no lane-wise rounding, so it adds a constant so large that the
 * float adder rounds at the wanted place. Values above {@link #trustedUpTo} are left to the scalar definition.
 */
final class Encoder {
    // Beyond this the rounding constants of the directed modes overflow.
    private static final float DIRECTED_LIMIT = 0x1p100f;

    final Format format;
    final Rounding rounding;
    final Overflow overflow;
    final float limit;

    /** The bits of the largest magnitude that this encodes as the scalar definition does. */
    final int trustedUpTo;

    private final int formatMaxBits;
    private final int lowestCode;
    private final int highestCode;

    /** @param limit where float elements saturate */
    Encoder(Format format, Rounding rounding, Overflow overflow, float limit) {
        this.format = format;
        this.rounding = rounding;
        this.overflow = overflow;
        this.limit = limit;
        formatMaxBits = bits((float) format.max());
        lowestCode = (int) (format.min() / format.minPositive());
        highestCode = (int) (format.max() / format.minPositive());
        float trusted = rounding == Rounding.NEAREST_EVEN ? Float.MAX_VALUE : DIRECTED_LIMIT;
        if (overflow == Overflow.NON_FINITE) {
            trusted = Math.min(trusted, (float) Math.min(limit, -format.min()));
        }
        trustedUpTo = bits(Math.abs(trusted));
    }

    static boolean handles(Format format) {
        if (format instanceof FloatFormat floats) {
            return floats.bits() <= 16
                    && floats.min() < 0
                    && floats.max() <= Float.MAX_VALUE
                    && floats.minExponent() >= Float.MIN_EXPONENT
                    && floats.minPositive() <= 1;
        }
        return format.bits() <= 16;
    }

    private static int bits(float value) {
        return Float.floatToRawIntBits(value);
    }

    boolean isFor(Format otherFormat, Rounding otherRounding, Overflow otherOverflow, float otherLimit) {
        return format.equals(otherFormat)
                && rounding == otherRounding
                && overflow == otherOverflow
                && limit == otherLimit;
    }

    /**
     * Encodes values, and returns the bits of the largest magnitude among them and the rest of their last vector.
     *
     * @param draws each value's draw if rounding is stochastic; otherwise scratch space. It is overwritten
     * @param origins for integers, the element that each zero gets; or an empty array for {@code origin} throughout
     */
    int encode(float[] values, float[] draws, float[] origins, float origin, int[] codes, int size) {
        if (rounding == Rounding.NEAREST_EVEN) {
            return nearest(values, origins, origin, bits(limit), codes, size);
        }
        int largest = snapToGrid(values, draws, size);
        nearest(draws, origins, origin, formatMaxBits, codes, size);
        return largest;
    }

    private int nearest(float[] values, float[] origins, float origin, int limitBits, int[] codes, int size) {
        if (format instanceof FloatFormat floats) {
            return nearestFloats(values, codes, size, floats, limitBits);
        }
        IntFormat integers = (IntFormat) format;
        float magic = Math.scalb(1.5f, 23 - integers.fractionBits());
        return origins.length == 0
                ? nearestInts(values, codes, size, magic, (int) origin, integers)
                : nearestInts(values, origins, codes, size, magic, integers);
    }

    private static int nearestFloats(float[] values, int[] codes, int size, FloatFormat format, int limitBits) {
        int dropped = 23 - format.mantissaBits();
        int minNormal = (format.minExponent() + 127) << 23;
        int signBit = 1 << (format.bits() - 1);
        IntVector shift = IntVector.broadcast(INTS, dropped);
        IntVector signShift = IntVector.broadcast(INTS, 32 - format.bits());
        int rebias = minNormal - (1 << 23);
        int belowHalf = (1 << (dropped - 1)) - 1;
        int subnormalMagic = minNormal + (dropped << 23);
        FloatVector magic = FloatVector.broadcast(FLOATS, Float.intBitsToFloat(subnormalMagic));
        // Added to a magnitude, this sets the sign bit's place unless the magnitude is a zero that may not be negative.
        int allowSign = format.specials() == FloatFormat.Specials.FNUZ ? signBit - 1 : signBit;
        IntVector largest = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            IntVector bits = FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts();
            IntVector magnitude = bits.and(MAGNITUDE);
            largest = magnitude.max(largest);
            magnitude = magnitude.min(limitBits);
            IntVector rebiased = magnitude.sub(rebias);
            IntVector normal = rebiased.add(belowHalf)
                    .add(rebiased.lanewise(LSHR, shift).and(1))
                    .lanewise(LSHR, shift);
            IntVector subnormal = magnitude
                    .reinterpretAsFloats()
                    .add(magic)
                    .reinterpretAsInts()
                    .sub(subnormalMagic);
            IntVector code = normal.blend(subnormal, magnitude.compare(LT, minNormal));
            code.or(bits.lanewise(LSHR, signShift).and(signBit).and(code.add(allowSign)))
                    .intoArray(codes, i);
        }
        return largest.reduceLanes(MAX);
    }

    // The sum's bits rise with the value, and a negative sum has negative bits, so clamping them saturates.
    private int nearestInts(float[] values, int[] codes, int size, float magic, int origin, IntFormat integers) {
        int zero = bits(magic) - origin;
        int lowest = zero + lowestCode;
        int highest = zero + highestCode;
        int offset = zero - integers.bias();
        int mask = (1 << integers.bits()) - 1;
        IntVector largest = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, i);
            largest = value.reinterpretAsInts().and(MAGNITUDE).max(largest);
            value.add(magic)
                    .reinterpretAsInts()
                    .max(lowest)
                    .min(highest)
                    .sub(offset)
                    .and(mask)
                    .intoArray(codes, i);
        }
        return largest.reduceLanes(MAX);
    }

    private int nearestInts(float[] values, float[] origins, int[] codes, int size, float magic, IntFormat integers) {
        int lowest = bits(magic) + lowestCode;
        int highest = bits(magic) + highestCode;
        int offset = bits(magic) - integers.bias();
        int mask = (1 << integers.bits()) - 1;
        IntVector largest = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, i);
            largest = value.reinterpretAsInts().and(MAGNITUDE).max(largest);
            FloatVector shifted = value.add(magic).add(FloatVector.fromArray(FLOATS, origins, i));
            shifted.reinterpretAsInts()
                    .max(lowest)
                    .min(highest)
                    .sub(offset)
                    .and(mask)
                    .intoArray(codes, i);
        }
        return largest.reduceLanes(MAX);
    }

    /** Replaces each draw by its value rounded to the format's grid, which nearest-even then leaves alone. */
    private int snapToGrid(float[] values, float[] draws, int size) {
        if (rounding != Rounding.STOCHASTIC) {
            float usual = rounding == Rounding.NEAREST_AWAY ? Math.nextDown(0.5f) : 1;
            fillBySign(values, draws, size, rounding == Rounding.UP ? 0 : usual, rounding == Rounding.DOWN ? 0 : usual);
        }
        if (format instanceof FloatFormat floats) {
            int minNormal = (floats.minExponent() + 127) << 23;
            return snap(values, draws, size, bits(limit), minNormal, INFINITY, (23 - floats.mantissaBits()) << 23);
        }
        int step = bits((float) format.minPositive());
        return snap(values, draws, size, step + (22 << 23), step, step, 23 << 23);
    }

    private static void fillBySign(float[] values, float[] draws, int size, float positive, float negative) {
        FloatVector ifPositive = FloatVector.broadcast(FLOATS, positive);
        for (int i = 0; i < size; i += COUNT) {
            ifPositive
                    .blend(negative, FloatVector.fromArray(FLOATS, values, i).compare(LT, 0))
                    .intoArray(draws, i);
        }
    }

    private static int snap(
            float[] values, float[] draws, int size, int limitBits, int lowestBinade, int highestBinade, int toMagic) {
        IntVector largest = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            IntVector bits = FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts();
            largest = bits.and(MAGNITUDE).max(largest);
            IntVector clamped = bits.and(MAGNITUDE).min(limitBits);
            FloatVector magnitude = clamped.reinterpretAsFloats();
            FloatVector magic = clamped.and(INFINITY)
                    .max(lowestBinade)
                    .min(highestBinade)
                    .add(toMagic)
                    .reinterpretAsFloats();
            FloatVector step = magic.mul(0x1p-23f);
            FloatVector nearest = magnitude.add(magic).sub(magic);
            FloatVector lower = nearest.blend(nearest.sub(step), nearest.compare(GT, magnitude));
            FloatVector fraction = magnitude.sub(lower).div(step);
            lower.blend(lower.add(step), fraction.compare(GT, FloatVector.fromArray(FLOATS, draws, i)))
                    .reinterpretAsInts()
                    .or(bits.and(Integer.MIN_VALUE))
                    .reinterpretAsFloats()
                    .intoArray(draws, i);
        }
        return largest.reduceLanes(MAX);
    }
}
