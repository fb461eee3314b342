package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static jdk.incubator.vector.VectorOperators.GT;

import java.util.List;

/** Moves values between the lanes of vectors, with few permutations, since those cost AVX2 most. */
final class Shuffles {
    /** Copies the first columns of up to {@link Lanes#COUNT} rows, as a vector for each column. */
    interface Transposing {
        /** Lanes past the last row repeat it. Both matrices need room for columns up to a multiple of the lanes. */
        int run(int columns, int rows, float[] from, int first, int stride, float[] to, int start, int toStride);
    }

    static final Loops.Plan TRANSPOSING = Shuffles::writeTransposing;

    private Shuffles() {}

    /** The lanes whose number has this bit. */
    static Vec.Mask haveBit(Code code, int bit) {
        return code.lanes(lane -> lane & bit).is(GT, 0);
    }

    /** Swaps the first vector's lanes whose number has the bit {@code distance} with the second's that lack it. */
    static List<Vec> exchange(Vec first, Vec second, int distance) {
        Vec.Mask hasBit = haveBit(first.code, distance);
        Vec moved = second.blend(first, hasBit).permute(lane -> lane ^ distance);
        return List.of(first.blend(moved, hasBit), moved.blend(second, hasBit));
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
        Value length = columns.plus(COUNT - 1).and(-COUNT);
        code.repeat(length, 1, i -> {
            Value row = i.and(COUNT - 1).min(lastRow);
            from.load(first.plus(row.times(stride)).plus(i.and(-COUNT))).store(to, start.plus(i.times(toStride)));
        });
        for (int bit = 1; bit < COUNT; bit *= 2) {
            int distance = bit;
            code.repeat(length.over(2), 1, pair -> {
                Value upper = start.plus(pair.plus(pair.and(-distance)).times(toStride)).kept();
                Value lower = upper.plus(toStride.times(distance));
                List<Vec> swapped = exchange(to.load(upper).bits(), to.load(lower).bits(), distance);
                swapped.getFirst().store(to, upper);
                swapped.getLast().store(to, lower);
            });
        }
        return columns;
    }
}
