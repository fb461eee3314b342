package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LE;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.XOR;
import static jdk.incubator.vector.VectorOperators.ZERO_EXTEND_B2I;
import static jdk.incubator.vector.VectorOperators.ZERO_EXTEND_S2I;

import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorSpecies;

/** The template of every {@link Decoder}. It is one method, because a vector that crosses a call may be allocated. */
final class DecodeLoop implements Decoder {
    private static final Plan PLAN = Specializer.planOf(MethodHandles.lookup(), Plan.class);
    private static final Class<? extends MemorySegment> MEMORY = PLAN.memory();
    private static final int CODE_BYTES = CodeBuffer.bytesPerCode(PLAN.format());
    private static final VectorSpecies<?> CARRIER = Lanes.carrier(MEMORY, CODE_BYTES);
    private static final int RUN = PLAN.run();
    private static final int STEP = Math.max(RUN, COUNT);

    private static final Grid GRID = new Grid(PLAN.format());
    private static final int UNUSED_BITS = Integer.SIZE - PLAN.format().bits();
    private static final boolean IS_TOP_OF_F32 = GRID.isTopOfF32;
    private static final boolean IS_FLOAT = GRID.isFloat;
    private static final boolean IS_INTEGER = GRID.isInteger;
    private static final boolean IS_SIGNED = GRID.isTwosComplement;
    private static final int DROPPED = GRID.dropped;
    private static final int MIN_NORMAL = GRID.minNormal;
    private static final int SIGN_BIT = GRID.signBit;
    private static final int MAX_CODE = GRID.maxCode;
    private static final int BIAS = GRID.bias;
    private static final float UNIT = GRID.unit;
    private static final boolean IS_FNUZ = GRID.specials == Specials.FNUZ;
    private static final boolean HAS_TOP_SPECIALS =
            GRID.specials == Specials.IEEE || GRID.specials == Specials.NAN_ONLY;
    private static final int SPECIAL = GRID.specials == Specials.IEEE ? INFINITY : Float.floatToRawIntBits(Float.NaN);
    private static final int[] TABLE = GRID.valueBits();
    private static final boolean TABLE_FITS_VECTORS = TABLE.length == 2 * COUNT && (COUNT == 16 || !IS_FLOAT);

    private static final boolean FINDS_MAGNITUDES = PLAN.job() == Job.FIND_MAGNITUDES;
    private static final boolean FINDS_RANGES = PLAN.job() == Job.FIND_RANGES;
    private static final boolean SCALES = PLAN.job() == Job.SCALE;
    private static final boolean PER_ELEMENT = PLAN.run() < COUNT;
    private static final boolean INT_ZERO = PLAN.zeroPoint() == ZeroPoint.INT;
    private static final boolean FLOAT_ZERO = PLAN.zeroPoint() == ZeroPoint.FLOAT;
    private static final float MIDDLE = ResolvedScheme.middleOf(PLAN.format());

    private static final WarmUp WARM_UP = new WarmUp();

    @Override
    public boolean decode(MemorySegment codes, long offset, int count, Runs runs, float[] values, int first) {
        for (int calls = WARM_UP.emptyCalls(count); calls > 0; calls--) {
            loop(codes, offset, 0, runs, values, first);
        }
        return loop(codes, offset, count, runs, values, first);
    }

    private static boolean loop(MemorySegment codes, long offset, int count, Runs runs, float[] values, int first) {
        if (count == 0) {
            return true;
        }
        MemorySegment memory = MEMORY.cast(codes);
        int[] highs = runs.highs;
        int[] negatedLows = runs.negatedLows;
        float[] scales = runs.scales;
        float[] zeros = runs.zeros;
        IntVector largest = IntVector.zero(INTS);
        for (int run = 0, steps = Math.ceilDiv(count, STEP); run < steps; run++) {
            IntVector high = IntVector.broadcast(INTS, FINDS_RANGES ? Integer.MIN_VALUE : 0);
            IntVector low = IntVector.broadcast(INTS, Integer.MAX_VALUE);
            for (int lane = 0; lane < STEP; lane += COUNT) {
                int i = run * STEP + lane;
                Vector<?> raw = CARRIER.fromMemorySegment(memory, offset + (long) i * CODE_BYTES, LITTLE_ENDIAN);
                IntVector code = CODE_BYTES == 4
                        ? raw.reinterpretAsInts()
                        : CODE_BYTES == 2
                                ? (IntVector) raw.reinterpretAsShorts().convertShape(ZERO_EXTEND_S2I, INTS, 0)
                                : (IntVector) raw.reinterpretAsBytes().convertShape(ZERO_EXTEND_B2I, INTS, 0);

                IntVector bits;
                if (IS_TOP_OF_F32) {
                    bits = code.lanewise(LSHL, UNUSED_BITS);
                } else if (IS_INTEGER) {
                    code = IS_SIGNED ? code.lanewise(LSHL, UNUSED_BITS).lanewise(ASHR, UNUSED_BITS) : code.sub(BIAS);
                    bits = ((FloatVector) code.convert(I2F, 0)).mul(UNIT).reinterpretAsInts();
                } else if (TABLE_FITS_VECTORS) {
                    bits = code.selectFrom(
                            IntVector.fromArray(INTS, TABLE, 0), IntVector.fromArray(INTS, TABLE, COUNT));
                } else if (IS_FLOAT) {
                    // A subnormal code is read as a normal one of the lowest exponent, less the bit that it lacks.
                    IntVector size = code.and(SIGN_BIT - 1);
                    IntVector placed = size.lanewise(LSHL, DROPPED).add(MIN_NORMAL);
                    FloatVector subnormal = placed.reinterpretAsFloats().sub(Float.intBitsToFloat(MIN_NORMAL));
                    bits = placed.sub(1 << 23)
                            .blend(subnormal.reinterpretAsInts(), size.compare(LT, 1 << (23 - DROPPED)));
                    if (HAS_TOP_SPECIALS) {
                        bits = bits.blend(bits.or(SPECIAL), size.compare(GT, MAX_CODE));
                    }
                    bits = bits.or(code.lanewise(LSHL, UNUSED_BITS).and(SIGN));
                    if (IS_FNUZ) {
                        bits = bits.blend(SPECIAL, code.compare(EQ, SIGN_BIT));
                    }
                } else {
                    code.intoArray(runs.indices, 0);
                    bits = IntVector.fromArray(INTS, TABLE, 0, runs.indices, 0);
                }

                FloatVector value = bits.reinterpretAsFloats();
                if (FINDS_MAGNITUDES) {
                    high = bits.and(MAGNITUDE).max(high);
                } else if (FINDS_RANGES) {
                    IntVector key = bits.lanewise(XOR, bits.lanewise(ASHR, 31).and(MAGNITUDE));
                    high = key.max(high);
                    low = key.min(low);
                } else if (SCALES) {
                    int at = runs.first + (PER_ELEMENT ? i : run);
                    FloatVector zero = !INT_ZERO && !FLOAT_ZERO
                            ? value
                            : PER_ELEMENT
                                    ? FloatVector.fromArray(FLOATS, zeros, at)
                                    : FloatVector.broadcast(FLOATS, zeros[at]);
                    value = INT_ZERO ? value.sub(zero) : FLOAT_ZERO ? value.sub(MIDDLE) : value;
                    value = PER_ELEMENT ? value.mul(FloatVector.fromArray(FLOATS, scales, at)) : value.mul(scales[at]);
                    value = FLOAT_ZERO ? value.add(zero) : value;
                    largest = value.reinterpretAsInts().and(MAGNITUDE).max(largest);
                }
                value.intoArray(values, first + i);
            }
            if (FINDS_MAGNITUDES || FINDS_RANGES) {
                IntVector.broadcast(INTS, 0).or(high).intoArray(highs, run * COUNT);
            }
            if (FINDS_RANGES) {
                IntVector.broadcast(INTS, -1).lanewise(XOR, low).intoArray(negatedLows, run * COUNT);
            }
        }

        // Each pass keeps the larger of two neighbours, until one lane is left of each run.
        for (int lanes = Math.min(RUN, COUNT) / 2; (FINDS_MAGNITUDES || FINDS_RANGES) && lanes > 0; lanes /= 2) {
            for (int i = 0, end = count / RUN * lanes; i < end; i += COUNT) {
                IntVector left = IntVector.fromArray(INTS, highs, 2 * i);
                IntVector right = IntVector.fromArray(INTS, highs, 2 * i + COUNT);
                Lanes.EVEN
                        .selectFrom(left, right)
                        .max(Lanes.ODD.selectFrom(left, right))
                        .intoArray(highs, i);
                if (FINDS_RANGES) {
                    left = IntVector.fromArray(INTS, negatedLows, 2 * i);
                    right = IntVector.fromArray(INTS, negatedLows, 2 * i + COUNT);
                    Lanes.EVEN
                            .selectFrom(left, right)
                            .max(Lanes.ODD.selectFrom(left, right))
                            .intoArray(negatedLows, i);
                }
            }
        }
        return !SCALES
                || !IntVector.broadcast(INTS, INFINITY).compare(LE, largest).anyTrue();
    }
}
