package dev.fewbits.internal.vector;

import dev.fewbits.formats.Draws;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;

/**
 * A tile as runs of one length, a power of two, each of which lies within one block. The loops know nothing else of
 * blocks: they leave a range for each run, and take scales for each run.
 */
final class Runs {
    static final int LONGEST = 128;

    /** The tile's scales. They may be the band's own arrays. */
    float[] factors = {};

    float[] scales = factors;
    float[] zeros = factors;

    /** What is subtracted from values that have a float zero point. */
    float[] offsets = factors;

    /** The halves of the tile's {@link Draws#key}, as {@link LaneScales#draw} needs them. */
    int firstDraw;

    int drawMix;

    private final int length;
    private final Map<Room, float[]> rooms = new EnumMap<>(Room.class);

    private enum Room {
        FACTORS,
        SCALES,
        ZEROS,
        OFFSETS,
        BLOCK_OFFSETS
    }

    /** The runs from {@code from} (inclusive) to {@code to} (exclusive), in one block or in one block each. */
    private interface Stretch {
        void visit(int entry, int from, int to, boolean isOneBlock);
    }

    Runs(int length) {
        this.length = length;
    }

    /** The longest run that fits every piece of a block in the tile, and every other tile of its tensor. */
    static int lengthIn(Tile tile, BandScales band) {
        long width = band.grid.blockColumns();
        return (int) Long.lowestOneBit(width | band.columns | tile.column() | tile.columns() | LONGEST);
    }

    private static void forEachStretch(Tile tile, int run, BandScales band, Stretch stretch) {
        int shift = Integer.numberOfTrailingZeros(run);
        int rows = band.rowsThatDiffer(tile);
        int perRow = (rows == 1 ? tile.size() : tile.columns()) >> shift;
        long perBlock = band.runsPerBlock(shift);
        for (int row = 0, from = 0; row < rows; row++) {
            int entry = band.entryOf(tile.row() + row, tile.column());
            int end = from + perRow;
            for (long left = perBlock == 1 ? perRow : perBlock - (tile.column() >> shift) % perBlock;
                    from < end;
                    left = perBlock) {
                int to = (int) Math.min(from + left, end);
                stretch.visit(entry++, from, to, perBlock > 1);
                from = to;
            }
        }
    }

    /** Raises each block's key to those that a {@link ScanLoop} has found for its runs. */
    static void widen(int[] found, Tile tile, int run, BandScales band, int[] keys) {
        forEachStretch(tile, run, band, (entry, from, to, isOneBlock) -> {
            if (isOneBlock) {
                int largest = keys[entry];
                for (int i = from; i < to; i++) {
                    largest = Math.max(largest, found[i]);
                }
                keys[entry] = largest;
            } else if (band.grid.blockRows() == 1) {
                System.arraycopy(found, from, keys, entry, to - from);
            } else {
                for (int i = 0; i < to - from; i++) {
                    keys[entry + i] = Math.max(keys[entry + i], found[from + i]);
                }
            }
        });
    }

    void drawFrom(long seed, long firstIndex) {
        long key = Draws.key(seed, firstIndex);
        firstDraw = (int) firstIndex + (int) key;
        drawMix = (int) (key >>> 32) ^ (int) (key >>> 48);
    }

    /** Takes the scales that encoding, decoding or both need. Past the tile's end they turn a zero into zero. */
    void take(ElementRule rule, Tile tile, int run, BandScales band, boolean encodes, boolean decodes) {
        takeBlocks(rule, band, encodes);
        if (band.runsPerBlock(Integer.numberOfTrailingZeros(run)) == 1
                && band.rowsThatDiffer(tile) == 1
                && tile.size() % (2 * Lanes.COUNT) == 0
                && band.entryOf(tile.row(), tile.column()) == 0) {
            return;
        }
        ZeroPoint zeroPoint = rule.resolved.zeroPoint;
        factors = encodes ? spread(factors, tile, run, band, room(Room.FACTORS), 1) : factors;
        scales = decodes ? spread(scales, tile, run, band, room(Room.SCALES), 0) : scales;
        zeros = zeroPoint != ZeroPoint.NONE ? spread(zeros, tile, run, band, room(Room.ZEROS), 0) : zeros;
        offsets = encodes && zeroPoint == ZeroPoint.FLOAT
                ? spread(offsets, tile, run, band, room(Room.OFFSETS), 0)
                : zeros;
    }

    /** Takes the band's scales as they are, with a block for each run. */
    void takeBlocks(ElementRule rule, BandScales band, boolean encodes) {
        factors = band.factor;
        scales = band.scale;
        zeros = band.zero;
        offsets = zeros;
        if (encodes && rule.resolved.zeroPoint == ZeroPoint.FLOAT && rule.resolved.shiftsFirst) {
            offsets = room(Room.BLOCK_OFFSETS);
            for (int block = 0; block < band.count(); block++) {
                offsets[block] = rule.offset(band.zero[block], band.factor[block]);
            }
        }
    }

    private float[] room(Room use) {
        return rooms.computeIfAbsent(use, _ -> new float[length]);
    }

    private static float[] spread(float[] perBlock, Tile tile, int run, BandScales band, float[] perRun, float tail) {
        forEachStretch(tile, run, band, (entry, from, to, isOneBlock) -> {
            if (isOneBlock) {
                Arrays.fill(perRun, from, to, perBlock[entry]);
            } else {
                System.arraycopy(perBlock, entry, perRun, from, to - from);
            }
        });
        int shift = Integer.numberOfTrailingZeros(run);
        Arrays.fill(perRun, tile.size() >> shift, Lanes.roundUp(tile.size(), 2 * Lanes.COUNT) >> shift, tail);
        return perRun;
    }
}
