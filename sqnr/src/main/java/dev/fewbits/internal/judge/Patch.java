package dev.fewbits.internal.judge;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The elements of an output at which some rows cross some columns, both ascending, numbered row-major. */
public final class Patch {
    private static final int MOST_OPERAND_ELEMENTS = 1 << 23;
    private static final int LONGEST_SIDE = 1024;

    public record Cell(int row, int column) {}

    private final int[] rows;
    private final int[] columns;

    public Patch(int[] rows, int[] columns) {
        this.rows = rows;
        this.columns = columns;
    }

    /** The patch through the given elements, or through as many of the first as {@code side} rows and columns hold. */
    public static Patch through(List<Long> indices, int n, int side) {
        return new Patch(
                indices.stream()
                        .mapToInt(i -> (int) (i / n))
                        .distinct()
                        .limit(side)
                        .sorted()
                        .toArray(),
                indices.stream()
                        .mapToInt(i -> (int) (i % n))
                        .distinct()
                        .limit(side)
                        .sorted()
                        .toArray());
    }

    /** Patches that hold each element once, and each fit in memory with their operands. */
    public static List<Patch> covering(Dump dump) {
        int side = longestSide(dump);
        List<Patch> patches = new ArrayList<>();
        List<int[]> columns = ranges(dump.n, side);
        for (int[] rows : ranges(dump.m, side)) {
            columns.forEach(some -> patches.add(new Patch(rows, some)));
        }
        return patches;
    }

    public static int longestSide(Dump dump) {
        return Math.clamp(MOST_OPERAND_ELEMENTS / Math.max(dump.k, 1), 2, LONGEST_SIDE);
    }

    private static List<int[]> ranges(int length, int side) {
        return IntStream.range(0, Math.ceilDiv(length, side))
                .mapToObj(i -> IntStream.range(i * side, (int) Math.min((i + 1L) * side, length))
                        .toArray())
                .toList();
    }

    public int[] rows() {
        return rows;
    }

    public int[] columns() {
        return columns;
    }

    public int size() {
        return rows.length * columns.length;
    }

    public List<Cell> elements() {
        return IntStream.range(0, size())
                .mapToObj(i -> new Cell(row(i), column(i)))
                .toList();
    }

    public int row(int element) {
        return rows[element / columns.length];
    }

    public int column(int element) {
        return columns[element % columns.length];
    }
}
