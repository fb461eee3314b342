package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/** Turns the codes of one format into f32 values. */
final class Decoder {
    final Format format;
    private final int maxCode;
    private final float step;

    Decoder(Format format) {
        this.format = format;
        maxCode = (int) format.encode(format.max());
        step = (float) format.minPositive();
    }

    static boolean handles(Format format) {
        return Encoder.handles(format) || format.equals(Formats.E8M0);
    }

    void decode(int[] codes, float[] values, int size) {
        if (format instanceof IntFormat integers) {
            int sign = integers.isSigned() ? 1 << (integers.bits() - 1) : 0;
            integers(codes, values, size, sign, sign + integers.bias(), step);
        } else if (format.equals(Formats.E8M0)) {
            powersOfTwo(codes, values, size);
        } else if (floats(codes, values, size, (FloatFormat) format, step, maxCode) > maxCode) {
            Outliers.forEachNonFinite(values, size, i -> values[i] = (float) format.decode(codes[i]));
        }
    }

    private static void integers(int[] codes, float[] values, int size, int signBit, int offset, float step) {
        for (int i = 0; i < size; i += COUNT) {
            IntVector whole =
                    IntVector.fromArray(INTS, codes, i).lanewise(XOR, signBit).sub(offset);
            ((FloatVector) whole.convert(I2F, 0)).mul(step).intoArray(values, i);
        }
    }

    private static void powersOfTwo(int[] codes, float[] values, int size) {
        for (int i = 0; i < size; i += COUNT) {
            IntVector bits =
                    IntVector.fromArray(INTS, codes, i).lanewise(LSHL, 23).max(1 << 22);
            bits.blend(0x7FC00000, bits.compare(EQ, INFINITY))
                    .reinterpretAsFloats()
                    .intoArray(values, i);
        }
    }

    /** Returns more than {@code maxCode} if a code may be NaN or infinite. All such codes give infinity. */
    private static int floats(int[] codes, float[] values, int size, FloatFormat format, float step, int maxCode) {
        int signBit = 1 << (format.bits() - 1);
        int firstNormal = 1 << format.mantissaBits();
        int rebias = (format.minExponent() + 126) << 23;
        int nanOfNegativeZero = format.specials() == FloatFormat.Specials.FNUZ ? signBit : -1;
        IntVector shift = IntVector.broadcast(INTS, 23 - format.mantissaBits());
        IntVector signShift = IntVector.broadcast(INTS, 32 - format.bits());
        IntVector largest = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            IntVector code = IntVector.fromArray(INTS, codes, i);
            IntVector magnitude = code.and(signBit - 1);
            IntVector rank = magnitude.blend(maxCode + 1, code.compare(EQ, nanOfNegativeZero));
            largest = rank.max(largest);
            IntVector subnormal =
                    ((FloatVector) magnitude.convert(I2F, 0)).mul(step).reinterpretAsInts();
            magnitude
                    .lanewise(LSHL, shift)
                    .add(rebias)
                    .blend(subnormal, magnitude.compare(LT, firstNormal))
                    .blend(INFINITY, rank.compare(GT, maxCode))
                    .or(code.lanewise(LSHL, signShift).and(Integer.MIN_VALUE))
                    .reinterpretAsFloats()
                    .intoArray(values, i);
        }
        return largest.reduceLanes(MAX);
    }
}
