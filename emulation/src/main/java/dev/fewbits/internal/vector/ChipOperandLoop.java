package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.NE;

import dev.fewbits.chips.MatrixModel;
import java.util.List;

/** Makes a decoded row ready for a {@link ChipLoop}: flushes it, finds its exponents, and applies the instruction's scales. */
record ChipOperandLoop(boolean flushes, boolean sumsBlocks, int minExponent, boolean scales, int minScaleExponent)
        implements Loops.Plan {
    private static final int SMALLEST_ORDINARY = Float.floatToRawIntBits(0x1p-30f) + 1;
    private static final int LARGEST_ORDINARY = Float.floatToRawIntBits(0x1p30f);

    interface Prepare {
        /** Works to the end of the last vector. Returns 0 if all but the zeros is of ordinary size. */
        int run(int count, float[] values, float[] powers, int start, float[] scales);
    }

    ChipOperandLoop(MatrixModel model, int minExponent, boolean scales, int minScaleExponent) {
        this(
                model.flush() == MatrixModel.Flush.ALL,
                model.sum() == MatrixModel.Sum.BLOCKS,
                minExponent,
                scales,
                minScaleExponent);
    }

    @Override
    public Value write(Code code, Value count) {
        Value values = code.parameter();
        Value powers = code.parameter();
        Value start = code.parameter();
        Value blockScales = code.parameter();
        Value unusual = code.of(0).kept();
        code.repeat(count, COUNT, i -> {
            Vec value = values.load(start.plus(i));
            Vec.Mask isZero = flushes
                    ? value.magnitude().is(LT, (minExponent + 127) << 23)
                    : value.magnitude().is(EQ, 0);
            value = flushes ? value.blend(value.mul(0), isZero) : value;
            Vec power = power(value, minExponent);
            if (scales) {
                Vec scale = blockScales.load(i);
                value = value.mul(scale);
                // The sum of a block has the exponent of its scales alone.
                power = sumsBlocks ? power(scale, minScaleExponent) : power.mul(power(scale, minScaleExponent));
            }
            value.store(values, start.plus(i));
            power.blend(0, isZero).store(powers, start.plus(i));
            for (Vec size : List.of(value.magnitude(), power.bits())) {
                Vec ordinary = size.max(SMALLEST_ORDINARY).min(LARGEST_ORDINARY).blend(0, isZero);
                Vec actual = size.blend(value.magnitude(), isZero);
                unusual.set(unusual.plus(actual.is(NE, ordinary).count()));
            }
        });
        return unusual;
    }

    private static Vec power(Vec value, int lowest) {
        return value.bits().and(INFINITY).max((lowest + 127) << 23).floats();
    }
}
