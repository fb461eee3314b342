package dev.fewbits.quant;

import dev.fewbits.internal.Shapes;

/**
 * A granularity laid over a shape. The tensor is seen as a stack of matrices whose rows are numbered straight through,
 * and blocks are numbered row-major, which is the order of the scales.
 */
public final class BlockGrid {
    private final Granularity granularity;
    private final long[] tensorShape;
    private final long matrixRows;
    private final long blockRows;
    private final long blockColumns;
    private final long gridRowsPerMatrix;
    private final long gridColumns;

    private BlockGrid(Granularity granularity, long[] tensorShape) {
        this.granularity = granularity;
        this.tensorShape = tensorShape.clone();
        int rank = tensorShape.length;
        boolean oneMatrix = rank < 2 || granularity.equals(Granularity.TENSOR);
        matrixRows = Math.max(oneMatrix ? Shapes.rows(tensorShape) : tensorShape[rank - 2], 1);
        blockRows = Math.min(granularity.blockRows(), matrixRows);
        blockColumns = Math.min(granularity.blockColumns(), Math.max(Shapes.columns(tensorShape), 1));
        gridRowsPerMatrix = Math.ceilDiv(matrixRows, blockRows);
        gridColumns = Shapes.columns(shape());
    }

    public static BlockGrid of(Granularity granularity, long... tensorShape) {
        return new BlockGrid(granularity, tensorShape);
    }

    /** The shape of the scales. It has the tensor's rank, with 1 for an axis that one block covers. */
    public long[] shape() {
        long[] shape = new long[tensorShape.length];
        for (int axis = 0; axis < shape.length; axis++) {
            shape[axis] = extent(axis) == Granularity.WHOLE_AXIS ? 1 : Math.ceilDiv(tensorShape[axis], extent(axis));
        }
        return shape;
    }

    /** The declared extent of a block along an axis of the tensor. */
    long extent(int axis) {
        return switch (tensorShape.length - axis) {
            case 1 -> granularity.blockColumns();
            case 2 -> granularity.blockRows();
            default -> granularity.equals(Granularity.TENSOR) ? Granularity.WHOLE_AXIS : 1;
        };
    }

    /** The rows of a full block, at most those of a matrix. */
    public long blockRows() {
        return blockRows;
    }

    /** The columns of a full block, at most those of the tensor. */
    public long blockColumns() {
        return blockColumns;
    }

    /** The rows after which blocks start again. */
    public long matrixRows() {
        return matrixRows;
    }

    /** The blocks that a row crosses. */
    public long gridColumns() {
        return gridColumns;
    }

    /** The row of blocks that holds a row of the tensor. */
    public long gridRowOf(long row) {
        return blockRows == 1 ? row : row / matrixRows * gridRowsPerMatrix + row % matrixRows / blockRows;
    }

    /** The first row of the tensor in a row of blocks. */
    public long firstRowOf(long gridRow) {
        return blockRows == 1
                ? gridRow
                : gridRow / gridRowsPerMatrix * matrixRows + gridRow % gridRowsPerMatrix * blockRows;
    }

    /** The block that holds an element. */
    public long blockOf(long row, long column) {
        return gridRowOf(row) * gridColumns + column / blockColumns;
    }
}
