package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_SHORTS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static dev.fewbits.internal.vector.Lanes.QUARTER_BYTES;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.I2B;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.I2S;
import static jdk.incubator.vector.VectorOperators.LE;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.formats.FloatFormat.Specials;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.lang.invoke.MethodHandles;
import java.util.Objects;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorMask;

/**
 * The template of every {@link Encoder}: the twin of {@link ElementRule}. It is one method, because a vector that crosses
 * a call may be allocated. There is no lane-wise rounding, so it adds a constant whose last place is the one to round to.
 */
final class EncodeLoop implements Encoder {
    private static final Plan PLAN = Specializer.planOf(MethodHandles.lookup(), Plan.class);
    private static final boolean KEEPS_CODES = PLAN.keepsCodes();
    private static final int CODE_BYTES = CodeBuffer.bytesPerCode(PLAN.format());
    private static final boolean PER_ELEMENT = PLAN.run() < COUNT;
    private static final int RUN_SHIFT = Integer.numberOfTrailingZeros(PLAN.run());
    private static final int LARGEST_USUAL = Float.floatToRawIntBits(PLAN.largestUsual());

    private static final boolean SCALES = PLAN.scaling() != null;
    private static final Scaling SCALING = Objects.requireNonNullElse(PLAN.scaling(), Scaling.NONE);
    private static final boolean MULTIPLIES = SCALING.multiplies();
    private static final boolean INT_ZERO = SCALING.zeroPoint() == ZeroPoint.INT;
    private static final boolean FLOAT_ZERO = SCALING.zeroPoint() == ZeroPoint.FLOAT;
    private static final boolean SHIFTS_FIRST = SCALING.shiftsFirst();
    private static final boolean DROPS_NEGATIVE_ZERO = SCALING.dropsNegativeZero();
    private static final float CLIPS_BELOW = SCALING.clipsBelow() - SCALING.origin();
    private static final float CLIPS_ABOVE = SCALING.clipsAbove() - SCALING.origin();
    private static final float MIDDLE = SCALING.middle();
    private static final boolean IS_EAGER = SCALING.working().bits() < Float.SIZE;
    private static final int WORKING_MIN_NORMAL = new Grid(SCALING.working()).minNormal;
    private static final int WORKING_MAGIC = (new Grid(SCALING.working()).dropped << 23) + (1 << 22);

    private static final Rounding ROUNDING = PLAN.rounding();
    private static final float THRESHOLD = ROUNDING == Rounding.NEAREST_AWAY ? Math.nextDown(0x1p23f) : 0x1p24f;
    private static final int CEILING = Float.floatToRawIntBits(PLAN.ceiling());
    private static final boolean OVERFLOWS = PLAN.overflowsByRounding();
    private static final float MAX_VALUE = (float) PLAN.format().max();

    private static final Grid GRID = new Grid(PLAN.format());
    private static final boolean IS_FLOAT = GRID.isFloat;
    private static final boolean IS_FNUZ = GRID.specials == Specials.FNUZ;
    private static final int BITS = PLAN.format().bits();
    private static final int SIGN_BIT = GRID.signBit;
    private static final int DROPPED = GRID.dropped;
    private static final int MIN_NORMAL = GRID.minNormal;

    private static final boolean IS_INTEGER = GRID.isInteger;
    private static final float UNIT = GRID.unit;
    private static final float MAGIC = 0x1.8p23f * UNIT;
    private static final int MAGIC_BITS = Float.floatToRawIntBits(MAGIC);
    private static final int ORIGIN = (int) SCALING.origin();
    private static final int LOWEST = MAGIC_BITS + (int) (PLAN.format().min() / UNIT) - ORIGIN;
    private static final int HIGHEST = MAGIC_BITS + (int) (PLAN.format().max() / UNIT) - ORIGIN;
    private static final int BIAS = GRID.bias;

    private static final int[] BOUNDARIES = GRID.boundaryBits();
    private static final int[] RANKED = GRID.ascending(KEEPS_CODES);
    private static final boolean TABLE_FITS_VECTORS = RANKED.length == 2 * COUNT;

    private static final WarmUp WARM_UP = new WarmUp();

    @Override
    public int encode(
            float[] values, int count, Runs runs, long drawKey, int firstIndex, byte[] codes, float[] decoded) {
        for (int calls = WARM_UP.emptyCalls(count); calls > 0; calls--) {
            loop(values, 0, runs, drawKey, firstIndex, codes, decoded);
        }
        return loop(values, count, runs, drawKey, firstIndex, codes, decoded);
    }

    private static int loop(
            float[] values, int count, Runs runs, long drawKey, int firstIndex, byte[] codes, float[] decoded) {
        if (count == 0) {
            return 0;
        }
        float[] factors = runs.factors;
        float[] scales = runs.scales;
        float[] zeros = runs.zeros;
        float[] offsets = FLOAT_ZERO ? runs.offsets : zeros;
        int first = runs.first;
        int period = runs.period - 1;
        IntVector largest = IntVector.zero(INTS);
        int clipped = 0;
        for (int i = 0; i < count; i += COUNT) {
            FloatVector x = FloatVector.fromArray(FLOATS, values, i);
            int at = first + (PER_ELEMENT ? i & period : i >> RUN_SHIFT);

            // The value in units of its scale. Eager PyTorch rounds each step, but a zero keeps the sign that it had.
            FloatVector shift = !INT_ZERO && !FLOAT_ZERO
                    ? x
                    : PER_ELEMENT
                            ? FloatVector.fromArray(FLOATS, offsets, at)
                            : FloatVector.broadcast(FLOATS, offsets[at]);
            x = FLOAT_ZERO ? x.sub(shift) : x;
            if (FLOAT_ZERO && IS_EAGER) {
                largest = x.reinterpretAsInts().and(MAGNITUDE).max(largest);
                FloatVector magic = x.reinterpretAsInts()
                        .and(INFINITY)
                        .max(WORKING_MIN_NORMAL)
                        .add(WORKING_MAGIC)
                        .reinterpretAsFloats();
                x = x.add(magic).sub(magic);
            }
            if (SCALES) {
                FloatVector factor = PER_ELEMENT
                        ? FloatVector.fromArray(FLOATS, factors, at)
                        : FloatVector.broadcast(FLOATS, factors[at]);
                x = MULTIPLIES ? x.mul(factor) : x.div(factor);
            }
            IntVector signed = x.reinterpretAsInts();
            largest = signed.and(MAGNITUDE).max(largest);
            if (IS_EAGER) {
                FloatVector magic = signed.and(INFINITY)
                        .max(WORKING_MIN_NORMAL)
                        .add(WORKING_MAGIC)
                        .reinterpretAsFloats();
                x = x.add(magic).sub(magic);
            }
            x = INT_ZERO && SHIFTS_FIRST ? x.add(shift) : x;
            if (INT_ZERO && SHIFTS_FIRST && IS_EAGER) {
                largest = x.reinterpretAsInts().and(MAGNITUDE).max(largest);
                FloatVector magic = x.reinterpretAsInts()
                        .and(INFINITY)
                        .max(WORKING_MIN_NORMAL)
                        .add(WORKING_MAGIC)
                        .reinterpretAsFloats();
                x = x.add(magic).sub(magic);
            }
            signed = DROPS_NEGATIVE_ZERO ? x.add(0f).reinterpretAsInts() : IS_FLOAT ? signed : x.reinterpretAsInts();
            IntVector size = x.reinterpretAsInts().and(MAGNITUDE);

            if (!KEEPS_CODES && IS_FLOAT) {
                clipped +=
                        size.compare(GT, Float.floatToRawIntBits(CLIPS_ABOVE)).trueCount();
            } else if (!KEEPS_CODES && INT_ZERO && !SHIFTS_FIRST) {
                FloatVector lowered = shift.neg();
                clipped += x.compare(LT, lowered.add(CLIPS_BELOW))
                        .or(x.compare(GT, lowered.add(CLIPS_ABOVE)))
                        .trueCount();
            } else if (!KEEPS_CODES) {
                clipped += x.compare(LT, CLIPS_BELOW)
                        .or(x.compare(GT, CLIPS_ABOVE))
                        .trueCount();
            }

            // The other modes move the magnitude onto the format's grid, where rounding to nearest leaves it alone.
            size = size.min(CEILING);
            if (ROUNDING != Rounding.NEAREST_EVEN) {
                FloatVector threshold = FloatVector.broadcast(FLOATS, THRESHOLD);
                if (ROUNDING == Rounding.STOCHASTIC) {
                    IntVector hash = Lanes.NUMBERS.add(firstIndex + i + (int) drawKey);
                    hash = hash.lanewise(XOR, hash.lanewise(LSHR, 16)).mul(0x85EBCA6B);
                    hash = hash.lanewise(XOR, hash.lanewise(LSHR, 13)).mul(0xC2B2AE35);
                    // The first mix ends with the step that the second starts with, and the two cancel.
                    hash = hash.lanewise(XOR, (int) (drawKey >>> 32) ^ (int) (drawKey >>> 48))
                            .mul(0x85EBCA6B);
                    hash = hash.lanewise(XOR, hash.lanewise(LSHR, 13)).mul(0xC2B2AE35);
                    threshold = (FloatVector) hash.lanewise(XOR, hash.lanewise(LSHR, 16))
                            .lanewise(LSHR, 8)
                            .convert(I2F, 0);
                } else if (ROUNDING == Rounding.UP) {
                    threshold = threshold.blend(0, x.compare(GT, 0));
                } else if (ROUNDING == Rounding.DOWN) {
                    threshold = threshold.blend(0, x.compare(LT, 0));
                }
                FloatVector magnitude = size.reinterpretAsFloats();
                FloatVector magic = IS_FLOAT
                        ? size.and(INFINITY).max(MIN_NORMAL).add(DROPPED << 23).reinterpretAsFloats()
                        : FloatVector.broadcast(FLOATS, 0x1p23f * UNIT);
                FloatVector step = magic.mul(0x1p-23f);
                FloatVector lower = magnitude.add(magic).sub(magic);
                lower = lower.blend(lower.sub(step), lower.compare(GT, magnitude));
                VectorMask<Float> away = magnitude.sub(lower).mul(0x1p24f).compare(GT, threshold.mul(step));
                size = lower.blend(lower.add(step), away).reinterpretAsInts();
                x = size.or(signed.and(SIGN)).reinterpretAsFloats();
            }

            // The code, or if that is not kept the bits of its element.
            IntVector result;
            if (IS_FLOAT) {
                // With the binade's first code in the constant's low bits, those of the sum are the code.
                IntVector binade = size.and(INFINITY).max(MIN_NORMAL);
                IntVector withCode = KEEPS_CODES || DROPPED == 23 ? binade.add(binade.lanewise(LSHR, DROPPED)) : binade;
                int firstCode = KEEPS_CODES || DROPPED == 23 ? MIN_NORMAL >>> DROPPED : 0;
                FloatVector magic = withCode.add((DROPPED << 23) - firstCode).reinterpretAsFloats();
                FloatVector sum = size.reinterpretAsFloats().add(magic);
                if (KEEPS_CODES) {
                    IntVector code = sum.reinterpretAsInts();
                    IntVector sign = signed.lanewise(LSHR, Integer.SIZE - BITS).and(SIGN_BIT);
                    result = code.or(IS_FNUZ ? sign.and(code.add(SIGN_BIT - 1)) : sign);
                } else {
                    FloatVector element = sum.sub(magic);
                    element = OVERFLOWS
                            ? element.blend(Float.POSITIVE_INFINITY, element.compare(GT, MAX_VALUE))
                            : element;
                    result = element.reinterpretAsInts().or(signed.and(SIGN));
                }
            } else if (IS_INTEGER) {
                // The sum's bits rise with the value, and a negative sum has negative bits, so clamping them saturates.
                FloatVector sum = INT_ZERO && !SHIFTS_FIRST ? x.add(MAGIC).add(shift) : x.add(MAGIC);
                IntVector kept = sum.reinterpretAsInts().max(LOWEST).min(HIGHEST);
                result = KEEPS_CODES
                        ? kept.add(ORIGIN + BIAS - MAGIC_BITS).and((1 << BITS) - 1)
                        : kept.reinterpretAsFloats()
                                .sub(MAGIC - ORIGIN + MIDDLE)
                                .reinterpretAsInts();
            } else {
                IntVector rank = IntVector.zero(INTS);
                for (int halvings = 1; halvings <= BITS; halvings++) {
                    IntVector probe = IntVector.broadcast(INTS, (1 << (BITS - halvings)) - 1)
                            .add(rank);
                    IntVector boundary;
                    if (TABLE_FITS_VECTORS) {
                        boundary = probe.selectFrom(
                                IntVector.fromArray(INTS, BOUNDARIES, 0), IntVector.fromArray(INTS, BOUNDARIES, COUNT));
                    } else {
                        probe.intoArray(runs.indices, 0);
                        boundary = IntVector.fromArray(INTS, BOUNDARIES, 0, runs.indices, 0);
                    }
                    rank = probe.add(1)
                            .blend(
                                    rank,
                                    x.compare(LE, boundary.reinterpretAsFloats())
                                            .cast(INTS));
                }
                rank = IntVector.broadcast(INTS, RANKED.length - 1).and(rank);
                if (TABLE_FITS_VECTORS) {
                    result = rank.selectFrom(
                            IntVector.fromArray(INTS, RANKED, 0), IntVector.fromArray(INTS, RANKED, COUNT));
                } else {
                    rank.intoArray(runs.indices, 0);
                    result = IntVector.fromArray(INTS, RANKED, 0, runs.indices, 0);
                }
            }

            if (!KEEPS_CODES) {
                FloatVector value = INT_ZERO ? result.reinterpretAsFloats().sub(shift) : result.reinterpretAsFloats();
                value = PER_ELEMENT ? value.mul(FloatVector.fromArray(FLOATS, scales, at)) : value.mul(scales[at]);
                if (FLOAT_ZERO) {
                    value = PER_ELEMENT ? value.add(FloatVector.fromArray(FLOATS, zeros, at)) : value.add(zeros[at]);
                }
                value.intoArray(decoded, i);
            } else if (CODE_BYTES == 1) {
                ((ByteVector) result.convertShape(I2B, QUARTER_BYTES, 0)).intoArray(codes, i);
            } else if (CODE_BYTES == 2) {
                result.convertShape(I2S, HALF_SHORTS, 0).reinterpretAsBytes().intoArray(codes, 2 * i);
            } else {
                result.reinterpretAsBytes().intoArray(codes, 4 * i);
            }
        }
        return IntVector.broadcast(INTS, LARGEST_USUAL).compare(LT, largest).anyTrue() ? UNUSUAL : clipped;
    }
}
