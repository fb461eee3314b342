package dev.fewbits.internal.vector;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorOperators;

/** Rounds f32 values in place to the nearest of a narrower format, saturating. */
final class Narrowing {
    private static final float[] NO_FLOATS = new float[0];

    private final FloatFormat format;
    private final Encoder encoder;
    private final Decoder decoder;
    private final int maxBits;

    Narrowing(FloatFormat format) {
        this.format = format;
        encoder = new Encoder(format, Rounding.NEAREST_EVEN, Overflow.SATURATE, (float) format.max());
        decoder = new Decoder(format);
        maxBits = Float.floatToRawIntBits((float) format.max());
    }

    /** Also leaves the codes, unless the format is f32. */
    void round(float[] values, int[] codes, int count) {
        if (format.bits() < Float.SIZE) {
            encoder.encode(values, NO_FLOATS, NO_FLOATS, 0, codes, count);
            decoder.decode(codes, values, count);
        }
    }

    /** Returns false, with the values unchanged, if one is NaN or beyond the format. */
    boolean roundIfInRange(float[] values, int[] scratch, int count) {
        if (format.bits() == Float.SIZE) {
            return true;
        }
        Floats.clearTail(values, count);
        if (Floats.largestMagnitude(values, count) > maxBits) {
            return false;
        }
        if (format.equals(Formats.BF16)) {
            dropLowHalves(values, count);
        } else {
            round(values, scratch, count);
        }
        return true;
    }

    private static void dropLowHalves(float[] values, int count) {
        for (int i = 0; i < count; i += Lanes.COUNT) {
            IntVector bits = FloatVector.fromArray(Lanes.FLOATS, values, i).reinterpretAsInts();
            bits.add(0x7FFF)
                    .add(bits.lanewise(VectorOperators.LSHR, 16).and(1))
                    .and(0xFFFF0000)
                    .reinterpretAsFloats()
                    .intoArray(values, i);
        }
    }
}
