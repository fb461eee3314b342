package dev.fewbits.internal.cpu;

import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.Granularity;
import dev.fewbits.tensor.Tensor;

/**
 * Cuts a tensor into bands, and those into tasks. Nothing here depends on the machine or the number of threads, which
 * is what makes sums repeatable.
 */
final class Tiling {
    private static final int TASK_SIZE = 32 * Tile.CAPACITY;
    private static final int LARGEST_TILE = 4 * Tile.CAPACITY;

    // Up to this size a band stays in the second-level cache between finding its scales and using them.
    private static final long LARGEST_BAND_FOR_ONE_TASK = 1 << 18;

    final BlockGrid grid;
    private final long rows;
    final long columns;
    private final long gridRows;
    private final long gridRowsPerBand;
    private final long bandColumns;
    private final long bandsPerRow;
    private final long bandSize;
    private final int tileSize;
    private final int rowsPerTile;

    Tiling(Granularity granularity, Tensor tensor) {
        this(granularity, tensor, Tile.CAPACITY);
    }

    private Tiling(Granularity granularity, Tensor tensor, int tileSize) {
        this.tileSize = tileSize;
        grid = BlockGrid.of(granularity, tensor.shape());
        rows = tensor.rows();
        columns = Math.max(tensor.columns(), 1);
        gridRows = tensor.size() == 0 ? 0 : grid.gridRowOf(rows - 1) + 1;
        gridRowsPerBand = Math.max(tileSize / (grid.blockRows() * columns), 1);
        // Eight codes of any width fill whole bytes, so bands that meet on multiples of eight share none.
        long unit = grid.blockColumns() * Math.max(8 / Long.lowestOneBit(grid.blockColumns()), 1);
        bandColumns = columns <= tileSize ? columns : Math.min(unit * Math.max(tileSize / unit, 1), columns);
        bandsPerRow = Math.ceilDiv(columns, bandColumns);
        rowsPerTile = (int) Math.max(tileSize / columns, 1);
        bandSize = gridRowsPerBand * grid.blockRows() * bandColumns;
    }

    /** The tiling for work that has no blocks. */
    static Tiling plain(Tensor tensor) {
        return new Tiling(Granularity.TENSOR, tensor);
    }

    /** Where no errors are summed, tiles may be larger. That spares calls, if the tensor repays the scratch arrays. */
    static Tiling forCodes(Granularity granularity, Tensor tensor) {
        return new Tiling(
                granularity, tensor, Math.clamp(Long.highestOneBit(tensor.size() / 256), Tile.CAPACITY, LARGEST_TILE));
    }

    /** A search for scales wants many blocks in a tile, since the vector kernels give each a lane. */
    static Tiling forSearch(Granularity granularity, Tensor tensor) {
        long width = Math.min(granularity.blockColumns(), tensor.columns());
        return new Tiling(granularity, tensor, Math.clamp(32 * Long.highestOneBit(width), Tile.CAPACITY, TASK_SIZE));
    }

    long bandCount() {
        return Math.ceilDiv(gridRows, gridRowsPerBand) * bandsPerRow;
    }

    Band band(long number) {
        long firstGridRow = number / bandsPerRow * gridRowsPerBand;
        long endGridRow = Math.min(firstGridRow + gridRowsPerBand, gridRows);
        long top = grid.firstRowOf(firstGridRow);
        long left = number % bandsPerRow * bandColumns;
        long width = Math.min(bandColumns, columns - left);
        return new Band(
                top,
                Math.min(grid.firstRowOf(endGridRow), rows) - top,
                left,
                width,
                grid.blockOf(top, left),
                (int) ((endGridRow - firstGridRow) * Math.ceilDiv(width, grid.blockColumns())),
                tileSize,
                rowsPerTile);
    }

    /** Whether the threads share each band, rather than taking bands of their own. */
    boolean sharesBands() {
        return bandSize > LARGEST_BAND_FOR_ONE_TASK;
    }

    long bandsPerTask() {
        return Math.max(TASK_SIZE / bandSize, 1);
    }

    int tilesPerTask() {
        return TASK_SIZE / tileSize;
    }

    /** The most blocks that a band can have. */
    int mostBlocks() {
        return (int) Math.min(gridRowsPerBand * Math.ceilDiv(bandColumns, grid.blockColumns()), capacity());
    }

    /** The most elements that a tile can have. */
    int capacity() {
        return (int) Math.min(tileSize, rows * columns);
    }
}
