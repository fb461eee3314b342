package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHR;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Rounding;
import java.util.Arrays;

/** Where a format's values lie among those of f32: how to decode it, and the constants that round to it. */
final class Grid {
    /** Beyond this the constants that round would overflow. */
    static final float LARGEST_ROUNDED = 0x1p100f;

    /** Whether it is a signed float format whose normal numbers are normal in f32. */
    final boolean isFloat;

    final Specials specials;

    /** The fraction bits of an f32 that a float format lacks. */
    final int dropped;

    /** The f32 bits of a float format's smallest normal number. */
    final int minNormal;

    private final Format format;

    Grid(Format format) {
        this.format = format;
        FloatFormat floats = format instanceof FloatFormat any ? any : Formats.F32;
        isFloat = format instanceof FloatFormat && floats.min() < 0 && floats.minExponent() >= Float.MIN_EXPONENT;
        specials = floats.specials();
        dropped = 23 - floats.mantissaBits();
        minNormal = (floats.minExponent() + 127) << 23;
    }

    static boolean decodes(Format format) {
        return format.fitsF32()
                && (format.bits() <= Byte.SIZE
                        || format.equals(Formats.F32)
                        || Encoding.handles(format, Rounding.NEAREST_EVEN));
    }

    /**
     * The values of the codes in the top bits of each lane.
     *
     * @param isBare whether the bits below those are zeros
     */
    Vec decode(Vec top, boolean isBare) {
        int below = Integer.SIZE - format.bits();
        if (format instanceof IntFormat integers) {
            Vec steps = top.apply(integers.isSigned() ? ASHR : LSHR, below).sub(integers.bias());
            return steps.convert(FLOATS).mul(format.minPositive());
        }
        if (format.equals(Formats.E8M0)) {
            Vec bits = top.apply(LSHR, 1).and(INFINITY).max(Float.floatToRawIntBits(0x1p-127f));
            return bits.floats().blend(Float.NaN, bits.is(EQ, INFINITY));
        }
        if (!isFloat || (1 << Math.min(format.bits(), Byte.SIZE) <= 2 * COUNT && COUNT == 16)) {
            int[] table = new int[1 << format.bits()];
            Arrays.setAll(table, code -> Float.floatToRawIntBits((float) format.decode(code)));
            return top.apply(LSHR, below).lookUp(table).floats();
        }
        if (specials == Specials.IEEE && below == dropped && minNormal == 1 << 23) {
            return (isBare ? top : top.and(-1 << below)).floats();
        }
        return decodeFloat(top, below).floats();
    }

    private Vec decodeFloat(Vec top, int below) {
        Vec size = top.and(MAGNITUDE & -1 << below).apply(LSHR, below - dropped);
        Vec bits = size;
        if (minNormal > 1 << 23) {
            // Read as a normal number, a subnormal code is halfway from its value to the smallest normal one.
            Vec normal = size.add(minNormal - (1 << 23));
            Vec subnormal = normal.floats()
                    .fma(top.code.broadcast(FLOATS, 2), top.code.broadcast(FLOATS, -Float.intBitsToFloat(minNormal)));
            bits = normal.min(subnormal);
        }
        int special = specials == Specials.IEEE ? INFINITY : Float.floatToRawIntBits(Float.NaN);
        if (specials == Specials.IEEE || specials == Specials.NAN_ONLY) {
            Vec.Mask isSpecial = size.is(GT, (int) format.encode(format.max()) << dropped);
            bits = bits.blend(size.or(top.code.broadcast(Lanes.INTS, special)), isSpecial);
        }
        bits = bits.or(top.and(SIGN));
        return specials == Specials.FNUZ ? bits.blend(special, bits.is(EQ, SIGN)) : bits;
    }

    /**
     * There is no lane-wise rounding, so a magnitude is added to this float, whose last place is the one to round to.
     *
     * @param withCode whether the low bits of the sum are to be the code
     */
    Vec rounder(Vec size, boolean withCode) {
        Vec binade = size.and(INFINITY).max(minNormal);
        // Without fraction bits, it is the code that tells which neighbour is even.
        return withCode || dropped == 23
                ? binade.add(binade.apply(LSHR, dropped))
                        .add((dropped << 23) - (minNormal >>> dropped))
                        .floats()
                : binade.add(dropped << 23).floats();
    }
}
