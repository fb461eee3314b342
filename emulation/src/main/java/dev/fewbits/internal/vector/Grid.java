package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import java.util.Arrays;

/** Where a format's values lie among those of f32, as the plain numbers that the loops round and decode with. */
final class Grid {
    /** Beyond this the constants that round would overflow. */
    static final float LARGEST_ROUNDED = 0x1p100f;

    /** Whether it is a signed float format whose normal numbers are normal in f32. */
    final boolean isFloat;

    /** Whether a code is the top bits of an f32, as in bf16. */
    final boolean isTopOfF32;

    final boolean isInteger;
    final boolean isTwosComplement;
    final Specials specials;

    /** The fraction bits of an f32 that a float format lacks. */
    final int dropped;

    /** The f32 bits of a float format's smallest normal number. */
    final int minNormal;

    final int signBit;
    final int maxCode;

    /** An integer format's bias and step. */
    final int bias;

    final float unit;
    private final Format format;

    Grid(Format format) {
        this.format = format;
        FloatFormat floats = format instanceof FloatFormat any ? any : Formats.F32;
        isFloat = format instanceof FloatFormat && floats.min() < 0 && floats.minExponent() >= Float.MIN_EXPONENT;
        specials = floats.specials();
        isTopOfF32 = isFloat && specials == Specials.IEEE && floats.exponentBits() == 8 && floats.bias() == 127;
        dropped = 23 - floats.mantissaBits();
        minNormal = (floats.minExponent() + 127) << 23;
        signBit = 1 << (format.bits() - 1);
        maxCode = (int) format.encode(format.max());
        isInteger = format instanceof IntFormat;
        isTwosComplement = format instanceof IntFormat integers && integers.isSigned();
        bias = format instanceof IntFormat integers ? integers.bias() : 0;
        unit = (float) format.minPositive();
    }

    /** For a format of up to 8 bits, the f32 bits of each code's value, in two vectors or more. */
    int[] valueBits() {
        int codes = format.bits() > Byte.SIZE ? 0 : 1 << format.bits();
        int[] table = new int[codes == 0 ? 0 : Math.max(codes, 2 * COUNT)];
        for (int code = 0; code < codes; code++) {
            table[code] = Float.floatToRawIntBits((float) format.decode(code));
        }
        return table;
    }

    /** The bits of a codebook's boundaries, filled up with infinities. */
    int[] boundaryBits() {
        float[] boundaries = format instanceof Codebook table ? table.boundaries() : new float[0];
        int[] bits = new int[valueBits().length];
        for (int rank = 0; rank < bits.length; rank++) {
            bits[rank] = rank < boundaries.length ? Float.floatToRawIntBits(boundaries[rank]) : INFINITY;
        }
        return bits;
    }

    /** A codebook's codes, or the bits of its values, from the lowest value up. */
    int[] ascending(boolean asCodes) {
        int[] values = valueBits();
        int[] ranked = Arrays.copyOf(format instanceof Codebook table ? table.ascendingCodes() : values, values.length);
        for (int rank = 0; !asCodes && format instanceof Codebook && rank < ranked.length; rank++) {
            ranked[rank] = values[ranked[rank]];
        }
        return ranked;
    }
}
