package dev.fewbits.internal.cpu;

import dev.fewbits.tensor.Tensor;

/** Consecutive elements that fit the cache: whole rows, or a piece of one that starts on a byte. */
public record Tile(long row, int rows, long column, int columns) {
    /** The most elements in a tile whose errors are summed. Their order depends on it. */
    public static final int CAPACITY = 2048;

    /** Room after the last element of a scratch array, so that vector loops need no tail. */
    public static final int SLACK = 128;

    public int size() {
        return rows * columns;
    }

    /** The row-major index of the first element. */
    public long firstIndex(Tensor tensor) {
        return row * tensor.columns() + column;
    }
}
