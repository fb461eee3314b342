package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static dev.fewbits.internal.vector.Lanes.QUARTER_BYTES;
import static jdk.incubator.vector.VectorOperators.B2I;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2B;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.formats.IntFormat;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * The one-loop kernels for integer elements. Around {@link #magic} floats are one step apart, so adding it rounds, and the
 * sum's bits count the steps.
 */
final class FusedInts extends FusedKernels {
    private final float magic;
    private final float step;
    private final int lowest;
    private final int highest;
    private final int bias;
    private final int mask;
    private final int signBit;

    FusedInts(IntFormat format, boolean multiplies, int capacity) {
        super(multiplies, capacity);
        step = (float) format.minPositive();
        magic = 0x1.8p23f * step;
        lowest = Float.floatToRawIntBits(magic + (float) format.min());
        highest = Float.floatToRawIntBits(magic + (float) format.max());
        bias = format.bias();
        mask = (1 << format.bits()) - 1;
        signBit = format.isSigned() ? 1 << (format.bits() - 1) : 0;
    }

    @Override
    boolean encode(float[] values, byte[] codes, int size) {
        FloatVector rounder = FloatVector.broadcast(FLOATS, magic);
        IntVector low = IntVector.broadcast(INTS, lowest);
        IntVector high = IntVector.broadcast(INTS, highest);
        IntVector toCode = IntVector.broadcast(INTS, bias);
        IntVector codeBits = IntVector.broadcast(INTS, mask);
        IntVector largest = IntVector.zero(INTS);
        for (int v = 0, vectors = (size + COUNT - 1) / COUNT; v < vectors; v++) {
            FloatVector centred =
                    FloatVector.fromArray(FLOATS, values, v * COUNT).sub(offsets[v]);
            FloatVector scaled = multiplies ? centred.mul(factors[v]) : centred.div(factors[v]);
            largest = scaled.reinterpretAsInts().and(MAGNITUDE).max(largest);
            IntVector code = scaled.add(rounder)
                    .add(origins[v])
                    .reinterpretAsInts()
                    .max(low)
                    .min(high)
                    .add(toCode)
                    .and(codeBits);
            ((ByteVector) code.convertShape(I2B, QUARTER_BYTES, 0)).intoArray(codes, v * COUNT);
        }
        return largest.reduceLanes(MAX) < INFINITY;
    }

    @Override
    int roundTrip(float[] values, float[] decoded, int size) {
        FloatVector rounder = FloatVector.broadcast(FLOATS, magic);
        IntVector low = IntVector.broadcast(INTS, lowest);
        IntVector high = IntVector.broadcast(INTS, highest);
        float clipsBelow = Float.intBitsToFloat(lowest) - magic - step / 2;
        float clipsAbove = Float.intBitsToFloat(highest) - magic + step / 2;
        IntVector largest = IntVector.zero(INTS);
        int clipped = 0;
        for (int v = 0, vectors = (size + COUNT - 1) / COUNT; v < vectors; v++) {
            float origin = origins[v];
            FloatVector centred =
                    FloatVector.fromArray(FLOATS, values, v * COUNT).sub(offsets[v]);
            FloatVector scaled = multiplies ? centred.mul(factors[v]) : centred.div(factors[v]);
            largest = scaled.reinterpretAsInts().and(MAGNITUDE).max(largest);
            clipped += scaled.compare(LT, clipsBelow - origin)
                    .or(scaled.compare(GT, clipsAbove - origin))
                    .trueCount();
            FloatVector rounded = scaled.add(rounder)
                    .add(origin)
                    .reinterpretAsInts()
                    .max(low)
                    .min(high)
                    .reinterpretAsFloats();
            rounded.sub(magic + origin).mul(scales[v]).add(offsets[v]).intoArray(decoded, v * COUNT);
        }
        return largest.reduceLanes(MAX) < INFINITY ? clipped : -1;
    }

    @Override
    boolean decode(byte[] codes, float[] decoded, int offset, int size) {
        IntVector codeBits = IntVector.broadcast(INTS, mask);
        IntVector toFloat = IntVector.broadcast(INTS, Float.floatToRawIntBits(magic) | signBit);
        float atZero = magic + (float) (signBit + bias) * step;
        for (int v = 0, vectors = (size + COUNT - 1) / COUNT; v < vectors; v++) {
            IntVector code = (IntVector)
                    ByteVector.fromArray(QUARTER_BYTES, codes, v * COUNT).convertShape(B2I, INTS, 0);
            code.and(codeBits)
                    .lanewise(XOR, toFloat)
                    .reinterpretAsFloats()
                    .sub(atZero + origins[v])
                    .mul(scales[v])
                    .add(offsets[v])
                    .intoArray(decoded, offset + v * COUNT);
        }
        return true;
    }
}
