package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static dev.fewbits.internal.vector.Lanes.QUARTER_BYTES;
import static jdk.incubator.vector.VectorOperators.B2I;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2B;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.MAX;

import dev.fewbits.formats.FloatFormat;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/** The one-loop kernels for float elements. */
final class FusedFloats extends FusedKernels {
    private final int dropped;
    private final int signShift;
    private final int signBit;
    private final int minNormal;
    private final int limit;
    private final int clipsAbove;
    private final int maxCode;
    private final boolean lacksNegativeZero;
    private final boolean hasNaN;

    FusedFloats(FloatFormat format, float limit, float clipsAbove, boolean multiplies, int capacity) {
        super(multiplies, capacity);
        dropped = 23 - format.mantissaBits();
        signShift = 32 - format.bits();
        signBit = 1 << (format.bits() - 1);
        minNormal = (format.minExponent() + 127) << 23;
        this.limit = Float.floatToRawIntBits(limit);
        this.clipsAbove = Float.floatToRawIntBits(clipsAbove);
        maxCode = (int) format.encode(format.max());
        lacksNegativeZero = format.specials() == FloatFormat.Specials.FNUZ;
        hasNaN = format.hasNaN();
    }

    static boolean handles(FloatFormat format) {
        return format.bits() <= 8
                && format.min() < 0
                && format.mantissaBits() > 0
                && format.max() < 0x1p64
                && format.minExponent() > -64;
    }

    /**
     * A constant 2^dropped times the value's binade makes the adder round to the format's step and count the steps in the
     * low bits. With the codes of the lower binades added to that constant, the sum's low byte is the code.
     */
    @Override
    boolean encode(float[] values, byte[] codes, int size) {
        IntVector shift = IntVector.broadcast(INTS, dropped);
        IntVector toSign = IntVector.broadcast(INTS, signShift);
        IntVector toMagic = IntVector.broadcast(INTS, (dropped << 23) - (minNormal >>> dropped));
        IntVector sign = IntVector.broadcast(INTS, signBit);
        IntVector allowSign = IntVector.broadcast(INTS, lacksNegativeZero ? signBit - 1 : signBit);
        IntVector highest = IntVector.broadcast(INTS, limit);
        IntVector lowest = IntVector.broadcast(INTS, minNormal);
        IntVector largest = IntVector.zero(INTS);
        for (int v = 0, vectors = (size + COUNT - 1) / COUNT; v < vectors; v++) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, v * COUNT);
            IntVector bits = (multiplies ? value.mul(factors[v]) : value.div(factors[v])).reinterpretAsInts();
            IntVector magnitude = bits.and(MAGNITUDE);
            largest = magnitude.max(largest);
            magnitude = magnitude.min(highest);
            IntVector binade = magnitude.and(INFINITY).max(lowest);
            FloatVector magic =
                    binade.add(binade.lanewise(LSHR, shift)).add(toMagic).reinterpretAsFloats();
            IntVector code = magnitude.reinterpretAsFloats().add(magic).reinterpretAsInts();
            code = code.or(bits.lanewise(LSHR, toSign).and(code.add(allowSign)).and(sign));
            ((ByteVector) code.convertShape(I2B, QUARTER_BYTES, 0)).intoArray(codes, v * COUNT);
        }
        return largest.reduceLanes(MAX) < INFINITY;
    }

    @Override
    int roundTrip(float[] values, float[] decoded, int size) {
        IntVector toMagic = IntVector.broadcast(INTS, dropped << 23);
        IntVector highest = IntVector.broadcast(INTS, limit);
        IntVector lowest = IntVector.broadcast(INTS, minNormal);
        IntVector clips = IntVector.broadcast(INTS, clipsAbove);
        IntVector largest = IntVector.zero(INTS);
        int clipped = 0;
        for (int v = 0, vectors = (size + COUNT - 1) / COUNT; v < vectors; v++) {
            FloatVector value = FloatVector.fromArray(FLOATS, values, v * COUNT);
            IntVector bits = (multiplies ? value.mul(factors[v]) : value.div(factors[v])).reinterpretAsInts();
            IntVector magnitude = bits.and(MAGNITUDE);
            largest = magnitude.max(largest);
            clipped += magnitude.compare(GT, clips).trueCount();
            magnitude = magnitude.min(highest);
            FloatVector magic = magnitude.and(INFINITY).max(lowest).add(toMagic).reinterpretAsFloats();
            IntVector rounded =
                    magnitude.reinterpretAsFloats().add(magic).sub(magic).reinterpretAsInts();
            rounded.or(bits.and(Integer.MIN_VALUE))
                    .reinterpretAsFloats()
                    .mul(scales[v])
                    .intoArray(decoded, v * COUNT);
        }
        return largest.reduceLanes(MAX) < INFINITY ? clipped : -1;
    }

    /** Read as if it were normal, a subnormal code gives u where 2u − minNormal is meant, which is the smaller just then. */
    @Override
    boolean decode(byte[] codes, float[] decoded, int offset, int size) {
        IntVector shift = IntVector.broadcast(INTS, dropped);
        IntVector toSign = IntVector.broadcast(INTS, signShift);
        IntVector magnitudes = IntVector.broadcast(INTS, signBit - 1);
        IntVector rebias = IntVector.broadcast(INTS, minNormal - (1 << 23));
        FloatVector two = FloatVector.broadcast(FLOATS, 2);
        FloatVector lessMinNormal = FloatVector.broadcast(FLOATS, -Float.intBitsToFloat(minNormal));
        for (int v = 0, vectors = (size + COUNT - 1) / COUNT; v < vectors; v++) {
            IntVector code = (IntVector)
                    ByteVector.fromArray(QUARTER_BYTES, codes, v * COUNT).convertShape(B2I, INTS, 0);
            IntVector normal = code.and(magnitudes).lanewise(LSHL, shift).add(rebias);
            normal.min(normal.reinterpretAsFloats().fma(two, lessMinNormal).reinterpretAsInts())
                    .or(code.lanewise(LSHL, toSign).and(Integer.MIN_VALUE))
                    .reinterpretAsFloats()
                    .mul(scales[v])
                    .intoArray(decoded, offset + v * COUNT);
        }
        return !hasNaN || !mayHoldNaN(codes, size);
    }

    private boolean mayHoldNaN(byte[] codes, int size) {
        ByteVector.zero(Lanes.BYTES).intoArray(codes, size);
        byte negativeZero = (byte) signBit;
        boolean found = false;
        for (int i = 0; i < size; i += 4 * COUNT) {
            ByteVector code = ByteVector.fromArray(Lanes.BYTES, codes, i);
            if (lacksNegativeZero) {
                found |= code.compare(EQ, negativeZero).anyTrue();
            } else {
                found |= code.and((byte) (signBit - 1))
                        .compare(GT, (byte) maxCode)
                        .anyTrue();
            }
        }
        return found;
    }
}
