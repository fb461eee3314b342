package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static jdk.incubator.vector.VectorOperators.LSHL;

import dev.fewbits.formats.Format;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Multiplies a few decoded rows by as many rows of packed codes as a vector has lanes, and decodes those in registers.
 * Each lane is another output, so its products are added in the order of k.
 */
record PackedLoop(Format format, ZeroPoint zeroPoint, int rows) implements Loops.Plan {
    /** The most decoded rows: each has an accumulator. */
    static final int MOST_ROWS = 8;

    interface Multiply {
        /**
         * Adds the products of some 32-bit words of codes to {@code sums}, which has a vector for each decoded row.
         *
         * @param words a vector for each word from {@code firstWord} on
         * @param scales a vector for each block, as is {@code zeros}
         * @param values the decoded rows' values, for each k in turn
         */
        int run(
                int count,
                float[] words,
                int firstWord,
                int wordsPerBlock,
                float[] scales,
                float[] zeros,
                float[] values,
                float[] sums);
    }

    static boolean handles(Format format) {
        return (format.bits() == 4 || format.bits() == 8) && Grid.decodes(format);
    }

    @Override
    public Value write(Code code, Value count) {
        Value words = code.parameter();
        Value firstWord = code.parameter();
        Value wordsPerBlock = code.parameter();
        Value scales = code.parameter();
        Value zeros = code.parameter();
        Value values = code.parameter();
        Value sums = code.parameter();
        int perWord = Integer.SIZE / format.bits();
        List<Vec> totals = IntStream.range(0, rows)
                .mapToObj(row -> sums.load(code.of(row * COUNT)).variable())
                .toList();
        code.repeat(count, 1, w -> {
            Vec word = words.load(w.times(COUNT)).bits();
            Value block = firstWord.plus(w).over(wordsPerBlock).times(COUNT).kept();
            Vec scale = scales.load(block);
            Vec zero = zeroPoint == ZeroPoint.NONE ? scale : zeros.load(block);
            Value first = firstWord.plus(w).times(perWord * rows).kept();
            for (int j = 0; j < perWord; j++) {
                Vec top = word.apply(LSHL, Integer.SIZE - (j + 1) * format.bits());
                Vec weight = LaneScales.decode(new Grid(format).decode(top, false), format, zeroPoint, scale, zero);
                for (int row = 0; row < rows; row++) {
                    Vec total = totals.get(row);
                    total.set(weight.fma(values.at(first.plus(j * rows + row)).broadcast(Lanes.FLOATS), total));
                    if (row == 0 || row == 3 || row == rows - 1) {
                        code.fence(first.plus(j * rows + row));
                    }
                }
            }
        });
        for (int row = 0; row < rows; row++) {
            totals.get(row).store(sums, code.of(row * COUNT));
        }
        return count;
    }
}
