package dev.fewbits.internal.cpu;

import dev.fewbits.quant.BlockGrid;
import java.util.Arrays;

/** The statistics and scales of the band in hand, one entry per block. */
public final class BandScales {
    public final BlockGrid grid;

    /** The {@link #key}s of the lowest and highest value. Symmetric schemes keep only the highest magnitude. */
    public final int[] low;

    public final int[] high;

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

    BandScales(BlockGrid grid, int capacity) {
        this.grid = grid;
        low = new int[capacity + Tile.SLACK];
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
            Arrays.fill(low, 0, count, Integer.MAX_VALUE);
        }
    }

    synchronized void widenBy(BandScales other) {
        for (int block = 0; block < count; block++) {
            low[block] = Math.min(low[block], other.low[block]);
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
