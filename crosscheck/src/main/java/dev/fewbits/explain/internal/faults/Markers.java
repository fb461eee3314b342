package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.internal.judge.Words;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** The rectangles of an output that hold one value throughout, as memory does that a kernel never wrote. */
final class Markers {
    /** Tells whether an element holds the marker. */
    interface Test {
        boolean at(int row, int column);
    }

    private static final int SIDE = 4;
    private static final int LEAST_AREA = 8;
    private static final int MOST_VALUES = 3;
    private static final int[] TILE_SIDES = {256, 192, 128, 96, 64, 48, 32, 16, 8, 4};

    private final int rows;
    private final int columns;
    private final String content;
    private final Map<Integer, BitSet> marked = new HashMap<>();

    private Markers(int rows, int columns, String content, Test test) {
        this.rows = rows;
        this.columns = columns;
        this.content = content;
        for (int top = 0; top < rows; top++) {
            int bottom = end(top, rows);
            for (int left = 0; bottom > top && left < columns; left++) {
                int right = end(left, columns);
                if (right > left && holds(test, top, bottom, left, right)) {
                    for (int row = top; row < bottom; row++) {
                        marked.computeIfAbsent(row, _ -> new BitSet()).set(left, right);
                    }
                }
            }
        }
    }

    /** A rectangle may be cut short by the edge only where a tile could start. */
    private static int end(int start, int length) {
        return start + SIDE <= length ? start + SIDE : start % SIDE == 0 ? length : start;
    }

    private static boolean holds(Test test, int top, int bottom, int left, int right) {
        for (int row = top; row < bottom; row++) {
            for (int column = left; column < right; column++) {
                if (!test.at(row, column)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** The rectangles of each of the values that fill the most. */
    static List<Markers> in(Cells output, int rows, int columns) {
        Map<Double, Long> areas = new HashMap<>();
        for (int top = 0; top < rows; top += SIDE) {
            for (int left = 0; left < columns; left += SIDE) {
                double value = output.at(top, left) + 0.0;
                int bottom = end(top, rows);
                int right = end(left, columns);
                long area = (long) (bottom - top) * (right - left);
                if (area > 1 && holds(equalTo(output, value), top, bottom, left, right)) {
                    areas.merge(value, area, Long::sum);
                }
            }
        }
        return areas.entrySet().stream()
                .sorted(Map.Entry.<Double, Long>comparingByValue().reversed().thenComparing(Map.Entry.comparingByKey()))
                .limit(MOST_VALUES)
                .flatMap(
                        each -> of(rows, columns, Words.number(each.getKey()), equalTo(output, each.getKey())).stream())
                .toList();
    }

    static Optional<Markers> of(int rows, int columns, String content, Test test) {
        return Optional.of(new Markers(rows, columns, content, test)).filter(found -> found.area() >= LEAST_AREA);
    }

    private static Test equalTo(Cells output, double value) {
        return (row, column) -> Double.compare(output.at(row, column) + 0.0, value) == 0;
    }

    private long area() {
        return marked.values().stream().mapToLong(BitSet::cardinality).sum();
    }

    boolean covers(int row, int column) {
        BitSet line = marked.get(row);
        return line != null && line.get(column);
    }

    boolean covers(long index) {
        return covers((int) (index / columns), (int) (index % columns));
    }

    String describe() {
        if (area() == (long) rows * columns) {
            return "the whole output holds " + content + ", as if it was never written";
        }
        BitSet empty = new BitSet();
        Optional<Integer> height = largestSide(IntStream.range(1, rows)
                .filter(row -> !marked.getOrDefault(row, empty).equals(marked.getOrDefault(row - 1, empty))));
        Optional<Integer> width = largestSide(marked.values().stream()
                .distinct()
                .flatMapToInt(line -> IntStream.range(1, columns).filter(j -> line.get(j) != line.get(j - 1))));
        return Words.count(area(), "element") + " hold " + content + ", as if never written"
                + height.map(side -> "; their edges lie at multiples of " + side + " rows")
                        .orElse("")
                + width.map(side ->
                                (height.isEmpty() ? "; their edges lie at multiples of " : " and ") + side + " columns")
                        .orElse("");
    }

    private static Optional<Integer> largestSide(IntStream edges) {
        int[] all = edges.distinct().toArray();
        return IntStream.of(TILE_SIDES)
                .filter(side -> all.length > 0 && IntStream.of(all).allMatch(edge -> edge % side == 0))
                .boxed()
                .findFirst();
    }
}
