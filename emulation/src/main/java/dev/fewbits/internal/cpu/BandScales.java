package dev.fewbits.internal.cpu;

import dev.fewbits.quant.BlockGrid;
import java.util.Arrays;

/** The statistics and scales of the band in hand, one entry per block. */
public final class BandScales {
    public final BlockGrid grid;

    /** The tensor's columns. */
    public final long columns;

    /** The {@link #key} of the highest value. Symmetric schemes keep only that of the highest magnitude. */
    public final int[] high;

    /** The key of the negated lowest value, so that both ends of a range only ever rise. */
    public final int[] negatedLow;

    /** The scale as it is stored. */
    public final int[] codes;

    /** The multiplier that decodes: the stored scale, times the tensor scale if there is one. */
    public final float[] scale;

    /** What a value is multiplied or divided by before it is rounded. */
    public final float[] factor;

    /** The zero point, integer or float; unused in symmetric schemes. */
    public final float[] zero;

    private long firstBlock;
    private int count;

    BandScales(Tiling tiling, int capacity) {
        grid = tiling.grid;
        columns = tiling.columns;
        negatedLow = new int[capacity + Tile.SLACK];
        high = new int[capacity + Tile.SLACK];
        codes = new int[capacity + Tile.SLACK];
        scale = new float[capacity + Tile.SLACK];
        factor = new float[capacity + Tile.SLACK];
        zero = new float[capacity + Tile.SLACK];
    }

    /** An integer that sorts as the float does, with NaNs beyond the infinities. */
    public static int key(float value) {
        int bits = Float.floatToRawIntBits(value);
        return bits ^ ((bits >> 31) & Integer.MAX_VALUE);
    }

    public static float valueOf(int key) {
        return Float.intBitsToFloat(key ^ ((key >> 31) & Integer.MAX_VALUE));
    }

    void moveTo(Band band) {
        firstBlock = band.firstBlock();
        count = band.blocks();
    }

    void clearRanges(boolean keepsLow) {
        Arrays.fill(high, 0, count, Integer.MIN_VALUE);
        if (keepsLow) {
            Arrays.fill(negatedLow, 0, count, Integer.MIN_VALUE);
        }
    }

    synchronized void widenBy(BandScales other) {
        for (int block = 0; block < count; block++) {
            negatedLow[block] = Math.max(negatedLow[block], other.negatedLow[block]);
            high[block] = Math.max(high[block], other.high[block]);
        }
    }

    public int count() {
        return count;
    }

    /** The entry of the block that holds an element. */
    public int entryOf(long row, long column) {
        return (int) (grid.blockOf(row, column) - firstBlock);
    }

    /** The rows to go through in turn: 1 if the tile's blocks follow each other as they would in a single row. */
    public int rowsThatDiffer(Tile tile) {
        boolean follow = grid.blockRows() == 1 && (grid.gridColumns() * grid.blockColumns() == columns);
        return follow || tile.rows() == 1 || count == 1 ? 1 : tile.rows();
    }

    /** How many pieces of 2^shift elements a block has in each of {@link #rowsThatDiffer}. */
    public long runsPerBlock(int shift) {
        return count == 1 ? Long.MAX_VALUE / 2 : grid.blockColumns() >> shift;
    }

    /** Elements {@code from} (inclusive) to {@code to} (exclusive) of a tile, which lie in one block. */
    interface Run {
        void visit(int entry, int from, int to);
    }

    /** Visits all of a tile in row-major order. */
    void forEachRun(Tile tile, Run run) {
        long width = grid.blockColumns();
        for (int row = 0, from = 0; row < tile.rows(); row++) {
            int entry = entryOf(tile.row() + row, tile.column());
            int end = from + tile.columns();
            for (long length = width - tile.column() % width; from < end; length = width) {
                int to = (int) Math.min(from + length, end);
                run.visit(entry++, from, to);
                from = to;
            }
        }
    }

    /** The entry of the block that holds a tile's element. */
    public int entryOf(Tile tile, int element) {
        return entryOf(tile.row() + element / tile.columns(), tile.column() + element % tile.columns());
    }
}
