package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static jdk.incubator.vector.VectorOperators.GT;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Moves values between the lanes of vectors, with few permutations, since those cost AVX2 most. */
final class Shuffles {
    /** Copies the first columns of up to {@link Lanes#COUNT} rows, as a vector for each column. */
    interface Transposing {
        /** Lanes past the last row repeat it. Both matrices need room for columns up to a multiple of the lanes. */
        int run(int columns, int rows, float[] from, int first, int stride, float[] to, int start, int toStride);
    }

    private static final Loops.Plan TRANSPOSING = Shuffles::writeTransposing;

    private Shuffles() {}

    static Transposing transposing(Loops loops) {
        return loops.repeatable(Transposing.class, TRANSPOSING);
    }

    /** The lanes whose number has this bit. */
    static Vec.Mask haveBit(Code code, int bit) {
        return code.lanes(lane -> lane & bit).is(GT, 0);
    }

    /** Swaps a row's lanes whose number has the bit {@code distance} with those that lack it, so many rows on. */
    private static void exchange(List<Vec> square, int row, int distance) {
        Vec upper = square.get(row);
        Vec lower = square.get(row + distance);
        Vec.Mask hasBit = haveBit(upper.code, distance);
        Vec moved = lower.blend(upper, hasBit).permute(lane -> lane ^ distance);
        square.set(row, upper.blend(moved, hasBit));
        square.set(row + distance, moved.blend(lower, hasBit));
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
        List<Value> starts = IntStream.range(0, COUNT)
                .mapToObj(row ->
                        first.plus(lastRow.min(code.of(row)).times(stride)).kept())
                .toList();
        code.repeat(columns, COUNT, left -> {
            List<Vec> square = new ArrayList<>();
            starts.forEach(row -> square.add(from.load(row.plus(left)).bits()));
            for (int distance = 1; distance < COUNT; distance *= 2) {
                for (int row = 0; row < COUNT; row = (row + distance + 1) & ~distance) {
                    exchange(square, row, distance);
                }
            }
            Value at = start.plus(left.times(toStride)).kept();
            for (Vec column : square) {
                column.store(to, at);
                at.set(at.plus(toStride));
            }
        });
        return columns;
    }
}
