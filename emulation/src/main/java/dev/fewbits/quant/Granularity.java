package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import org.jspecify.annotations.Nullable;

/**
 * Which elements share a scale, as it was declared: it is never inferred from a shape. Blocks lie in the last two
 * axes, start again in each matrix of a higher-rank tensor, and are cut short at its edges. A 1-D tensor is one row.
 */
public final class Granularity {
    /** The extent of a block that covers an axis, however long it is. */
    public static final long WHOLE_AXIS = Long.MAX_VALUE;

    /** One scale for everything. */
    public static final Granularity TENSOR = new Granularity("tensor", WHOLE_AXIS, WHOLE_AXIS);
    /** One scale for each run along the last axis. */
    public static final Granularity ROW = new Granularity("row", 1, WHOLE_AXIS);
    /** The blocks of {@link #ROW}, under the name that they have in activations. */
    public static final Granularity TOKEN = new Granularity("token", 1, WHOLE_AXIS);
    /** One scale for each column of each matrix. */
    public static final Granularity COLUMN = new Granularity("column", WHOLE_AXIS, 1);

    private final String text;
    private final long blockRows;
    private final long blockColumns;

    private Granularity(String text, long blockRows, long blockColumns) {
        if (blockRows < 1 || blockColumns < 1) {
            throw new BadInputException(text + " holds no elements: use sizes of 1 or more");
        }
        this.text = text;
        this.blockRows = blockRows;
        this.blockColumns = blockColumns;
    }

    /** Runs of {@code size} elements along the last axis. Its {@link #transposed()} form runs down the columns. */
    public static Granularity group(int size) {
        return new Granularity("group=" + size, 1, size);
    }

    /** Rectangles in the last two axes. */
    public static Granularity block(int rows, int columns) {
        return new Granularity("block=" + rows + "x" + columns, rows, columns);
    }

    /** A block's extent along the last axis but one, or {@link #WHOLE_AXIS}. */
    public long blockRows() {
        return blockRows;
    }

    /** A block's extent along the last axis, or {@link #WHOLE_AXIS}. */
    public long blockColumns() {
        return blockColumns;
    }

    /** The granularity that picks the same elements once the last two axes are swapped. */
    public Granularity transposed() {
        return switch (text) {
            case "tensor" -> TENSOR;
            case "row", "token" -> COLUMN;
            case "column" -> ROW;
            default -> {
                if (!isGroup()) {
                    yield block((int) blockColumns, (int) blockRows);
                }
                yield runsDownColumns() ? group((int) blockRows) : new Granularity(text + "/axis=0", blockColumns, 1);
            }
        };
    }

    boolean isGroup() {
        return text.startsWith("group=");
    }

    boolean runsDownColumns() {
        return text.endsWith("/axis=0");
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Granularity that && text.equals(that.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    /** As it stands in a scheme, such as {@code group=32/axis=0}. */
    @Override
    public String toString() {
        return text;
    }
}
