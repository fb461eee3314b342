package dev.fewbits.internal.cpu;

/**
 * A rectangle of whole blocks, at most {@code tileSize} of them, whose scales are consecutive.
 *
 * @param rowsPerTile more than 1 only where the band has the tensor's full width
 */
record Band(
        long row, long rows, long column, long columns, long firstBlock, int blocks, int tileSize, int rowsPerTile) {
    long tileCount() {
        return rowsPerTile > 1 ? Math.ceilDiv(rows, rowsPerTile) : rows * tilesPerRow();
    }

    private long tilesPerRow() {
        return Math.ceilDiv(columns, tileSize);
    }

    Tile tile(long number) {
        if (columns <= tileSize) {
            long top = number * rowsPerTile;
            return new Tile(row + top, (int) Math.min(rowsPerTile, rows - top), column, (int) columns);
        }
        long left = number % tilesPerRow() * tileSize;
        return new Tile(row + number / tilesPerRow(), 1, column + left, (int) Math.min(tileSize, columns - left));
    }

    /** Where the band's scales lie in a flattened tensor of them. */
    Tile scaleTile() {
        return new Tile(0, 1, firstBlock, blocks);
    }
}
