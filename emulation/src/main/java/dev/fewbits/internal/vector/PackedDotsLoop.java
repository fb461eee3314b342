package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;

import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.lang.invoke.MethodHandles;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/** The template of every {@link PackedDots}. Each lane is another output, so its products are added in the order of k. */
final class PackedDotsLoop implements PackedDots {
    private static final Plan PLAN = Specializer.planOf(MethodHandles.lookup(), Plan.class);
    private static final int ROWS = PLAN.rows();
    private static final int BITS = PLAN.format().bits();
    private static final int PER_WORD = Integer.SIZE / BITS;

    private static final Grid GRID = new Grid(PLAN.format());

    private static final boolean IS_SIGNED = GRID.isTwosComplement;
    private static final int BIAS = GRID.bias;
    private static final float UNIT = GRID.unit;

    private static final boolean INT_ZERO = PLAN.zeroPoint() == ZeroPoint.INT;
    private static final boolean FLOAT_ZERO = PLAN.zeroPoint() == ZeroPoint.FLOAT;
    private static final float MIDDLE = ResolvedScheme.middleOf(PLAN.format());

    private static final WarmUp WARM_UP = new WarmUp();

    @Override
    public void add(
            int[] words, int count, int wordsPerBlock, float[] scales, float[] zeros, float[] values, float[] sums) {
        for (int calls = WARM_UP.emptyCalls(count * PER_WORD * COUNT); calls > 0; calls--) {
            loop(words, 0, wordsPerBlock, scales, zeros, values, sums);
        }
        loop(words, count, wordsPerBlock, scales, zeros, values, sums);
    }

    private static void loop(
            int[] words, int count, int wordsPerBlock, float[] scales, float[] zeros, float[] values, float[] sums) {
        if (count == 0) {
            return;
        }
        FloatVector c0 = FloatVector.fromArray(FLOATS, sums, 0);
        FloatVector c1 = FloatVector.fromArray(FLOATS, sums, COUNT);
        FloatVector c2 = FloatVector.fromArray(FLOATS, sums, 2 * COUNT);
        FloatVector c3 = FloatVector.fromArray(FLOATS, sums, 3 * COUNT);
        FloatVector c4 = FloatVector.fromArray(FLOATS, sums, 4 * COUNT);
        FloatVector c5 = FloatVector.fromArray(FLOATS, sums, 5 * COUNT);
        FloatVector c6 = FloatVector.fromArray(FLOATS, sums, 6 * COUNT);
        FloatVector c7 = FloatVector.fromArray(FLOATS, sums, 7 * COUNT);
        for (int w = 0; w < count; w++) {
            IntVector word = IntVector.fromArray(INTS, words, w * COUNT);
            int block = w / wordsPerBlock * COUNT;
            FloatVector scale = FloatVector.fromArray(FLOATS, scales, block);
            FloatVector zero = INT_ZERO || FLOAT_ZERO ? FloatVector.fromArray(FLOATS, zeros, block) : scale;
            for (int j = 0, first = w * PER_WORD * ROWS; j < PER_WORD; j++) {
                IntVector top = word.lanewise(LSHL, Integer.SIZE - BITS - j * BITS);
                IntVector code =
                        IS_SIGNED ? top.lanewise(ASHR, Integer.SIZE - BITS) : top.lanewise(LSHR, Integer.SIZE - BITS);
                FloatVector b = Lanes.FLOAT_CLASS.cast((BIAS == 0 ? code : code.sub(BIAS)).convert(I2F, 0));
                b = UNIT == 1 ? b : b.mul(UNIT);
                b = INT_ZERO ? b.sub(zero) : FLOAT_ZERO ? b.sub(MIDDLE) : b;
                b = FLOAT_ZERO ? b.mul(scale).add(zero) : b.mul(scale);
                int at = first + j * ROWS;
                c0 = b.fma(FloatVector.broadcast(FLOATS, values[at]), c0);
                c1 = ROWS > 1 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 1]), c1) : c1;
                c2 = ROWS > 2 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 2]), c2) : c2;
                c3 = ROWS > 3 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 3]), c3) : c3;
                // An exit that is never taken. Without it all eight values are loaded first, and AVX2 runs out of
                // registers.
                if (ROWS > 4 && (at | count) < 0) {
                    break;
                }
                c4 = ROWS > 4 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 4]), c4) : c4;
                c5 = ROWS > 5 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 5]), c5) : c5;
                c6 = ROWS > 6 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 6]), c6) : c6;
                c7 = ROWS > 7 ? b.fma(FloatVector.broadcast(FLOATS, values[at + 7]), c7) : c7;
            }
        }
        c0.intoArray(sums, 0);
        c1.intoArray(sums, COUNT);
        c2.intoArray(sums, 2 * COUNT);
        c3.intoArray(sums, 3 * COUNT);
        c4.intoArray(sums, 4 * COUNT);
        c5.intoArray(sums, 5 * COUNT);
        c6.intoArray(sums, 6 * COUNT);
        c7.intoArray(sums, 7 * COUNT);
    }
}
