package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static jdk.incubator.vector.VectorOperators.GT;

import java.util.Arrays;
import java.util.function.IntFunction;

/** Moves values between the lanes of vectors, with few permutations, since those cost AVX2 most. */
final class Shuffles {
    /** Copies the first columns of up to {@link Lanes#COUNT} rows, as a vector for each column. */
    interface Transposing {
        /** Lanes past the last row repeat it. Both matrices need room for columns up to a multiple of the lanes. */
        int run(int columns, int rows, float[] from, int first, int stride, float[] to, int start, int toStride);
    }

    /** The vectors that trade lanes in one step. All sixteen of AVX-512 would make a loop too large for the JIT. */
    static final int TOGETHER = 4;

    private static final Loops.Plan TRANSPOSING = Shuffles::writeTransposing;

    private Shuffles() {}

    static Transposing transposing(Loops loops) {
        return loops.repeatable(Transposing.class, TRANSPOSING);
    }

    /** The lanes whose number has this bit. */
    static Vec.Mask haveBit(Code code, int bit) {
        return code.lanes(lane -> lane & bit).is(GT, 0);
    }

    /** The lanes that two vectors trade: the upper one's that have the bit {@code distance}, and the lower one's that lack it. */
    static Vec crossed(Vec upper, Vec lower, int distance) {
        return lower.blend(upper, haveBit(upper.code, distance)).permute(lane -> lane ^ distance);
    }

    /** Lets rows that lie {@code apart} in a square trade lanes, each with each, and stores them as far apart. */
    private static void exchange(IntFunction<Vec> rowAt, int count, int apart, Value to, IntFunction<Value> placeOf) {
        Vec[] rows = new Vec[count];
        Arrays.setAll(rows, row -> rowAt.apply(row).bits());
        for (int bit = 1; bit < count; bit *= 2) {
            for (int row = 0; row < count; row = (row + bit + 1) & ~bit) {
                Vec.Mask hasBit = haveBit(to.code, bit * apart);
                Vec moved = crossed(rows[row], rows[row + bit], bit * apart);
                rows[row] = rows[row].blend(moved, hasBit);
                rows[row + bit] = moved.blend(rows[row + bit], hasBit);
            }
        }
        for (int row = 0; row < count; row++) {
            rows[row].store(to, placeOf.apply(row));
        }
    }

    /** The even lanes, and then the odd ones. */
    static Vec unzip(Vec vector) {
        return vector.permute(lane -> 2 * lane % COUNT + 2 * lane / COUNT);
    }

    private static Value writeTransposing(Code code, Value columns) {
        Value lastRow = code.parameter().plus(-1);
        Value from = code.parameter();
        Value first = code.parameter();
        Value stride = code.parameter();
        Value to = code.parameter();
        Value start = code.parameter();
        Value toStride = code.parameter();
        code.repeat(columns, COUNT, left -> {
            code.repeat(
                    code.of(COUNT),
                    TOGETHER,
                    top -> exchange(
                            row -> from.load(first.plus(left)
                                    .plus(lastRow.min(top.plus(row)).times(stride))),
                            TOGETHER,
                            1,
                            to,
                            row -> start.plus(left.plus(top).plus(row).times(toStride))));
            code.repeat(code.of(TOGETHER), 1, top -> {
                IntFunction<Value> place =
                        row -> start.plus(left.plus(top).plus(row * TOGETHER).times(toStride));
                exchange(row -> to.load(place.apply(row)), COUNT / TOGETHER, TOGETHER, to, place);
            });
        });
        return columns;
    }
}
