package dev.fewbits.internal.cpu;

/**
 * A rectangle of whole blocks, at most {@link Tile#CAPACITY} of them, whose scales are consecutive.
 *
 * @param rowsPerTile more than 1 only where the band has the tensor's full width
 */
record Band(long row, long rows, long column, long columns, long firstBlock, int blocks, int rowsPerTile) {
    long tileCount() {
        return rowsPerTile > 1 ? Math.ceilDiv(rows, rowsPerTile) : rows * tilesPerRow();
    }

    private long tilesPerRow() {
        return Math.ceilDiv(columns, Tile.CAPACITY);
    }

    Tile tile(long number) {
        if (columns <= Tile.CAPACITY) {
            long top = number * rowsPerTile;
            return new Tile(row + top, (int) Math.min(rowsPerTile, rows - top), column, (int) columns);
        }
        long left = number % tilesPerRow() * Tile.CAPACITY;
        return new Tile(row + number / tilesPerRow(), 1, column + left, (int) Math.min(Tile.CAPACITY, columns - left));
    }

    /** Where the band's scales lie in a flattened tensor of them. */
    Tile scaleTile() {
        return new Tile(0, 1, firstBlock, blocks);
    }
}
