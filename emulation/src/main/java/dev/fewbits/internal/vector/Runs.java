package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;

import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * A tile as runs of one length, a power of two, each of which lies within one block. The loops know nothing else of
 * blocks: they leave a range for each run, and take scales for each run, or for each element if a run is under a vector.
 */
final class Runs {
    static final int LONGEST = 128;

    /** Each run's range, as {@link BandScales} keeps it. */
    final int[] highs;

    final int[] negatedLows;

    /** Room for a vector of a table's indices. */
    final int[] indices = new int[COUNT];

    /** The tile's scales, from {@link #first} on. They may be the band's own arrays. */
    float[] factors;

    float[] scales;
    float[] zeros;

    /** What is subtracted from values that have a float zero point. */
    float[] offsets;

    int first;

    /** The elements, a power of two, after which scales for each element repeat. */
    int period = 1 << 30;

    private final int length;
    private final float[][] spread = {new float[0], new float[0], new float[0], new float[0]};
    private float[] blockOffsets = new float[0];

    Runs(int length) {
        this.length = length;
        highs = new int[length];
        negatedLows = new int[length];
        factors = scales = zeros = offsets = blockOffsets;
    }

    /** The longest run that fits every piece of a block in the tile, and every other tile of its tensor. */
    static int lengthIn(Tile tile, BandScales band) {
        long width = band.grid.blockColumns();
        return (int) Long.lowestOneBit(width | band.columns | tile.column() | tile.columns() | LONGEST);
    }

    /** Widens each block's range by those that a {@link Decoder} has found. */
    void widen(Tile tile, int run, boolean signed, BandScales band) {
        widen(highs, tile, run, band, band.high);
        if (signed) {
            widen(negatedLows, tile, run, band, band.negatedLow);
        }
    }

    private static void widen(int[] found, Tile tile, int run, BandScales band, int[] ranges) {
        int shift = Integer.numberOfTrailingZeros(run);
        int runs = tile.size() >> shift;

        int rows = band.rowsThatDiffer(tile);
        int perRow = rows == 1 ? runs : runs / rows;
        long perBlock = band.runsPerBlock(shift);
        for (int row = 0; row < rows; row++) {
            int entry = band.entryOf(tile.row() + row, tile.column());
            int from = row * perRow;
            if (perBlock == 1 && band.grid.blockRows() == 1) {
                System.arraycopy(found, from, ranges, entry, perRow);
                continue;
            }
            if (perBlock == 1) {
                raiseEach(found, from, ranges, entry, perRow);
                continue;
            }
            for (long left = perBlock - (tile.column() >> shift) % perBlock;
                    from < (row + 1) * perRow;
                    left = perBlock) {
                int to = (int) Math.min(from + left, (row + 1L) * perRow);
                ranges[entry] = largest(found, from, to, ranges[entry]);
                entry++;
                from = to;
            }
        }
    }

    private static void raiseEach(int[] keys, int from, int[] ranges, int entry, int count) {
        int whole = count & -COUNT;
        for (int i = 0; i < whole; i += COUNT) {
            IntVector.fromArray(INTS, keys, from + i)
                    .max(IntVector.fromArray(INTS, ranges, entry + i))
                    .intoArray(ranges, entry + i);
        }
        for (int i = whole; i < count; i++) {
            ranges[entry + i] = Math.max(ranges[entry + i], keys[from + i]);
        }
    }

    private static int largest(int[] keys, int from, int to, int start) {
        int largest = start;
        for (int i = from; i < to; i++) {
            largest = Math.max(largest, keys[i]);
        }
        return largest;
    }

    /** Takes the scales that encoding, decoding or both need. Past the tile's end they leave a zero alone. */
    void take(ElementRule rule, Tile tile, int run, BandScales band, boolean encodes, boolean decodes) {
        int shift = run < COUNT ? 0 : Integer.numberOfTrailingZeros(run);
        boolean asTheyAre = band.runsPerBlock(shift) == 1 && band.rowsThatDiffer(tile) == 1 && tile.size() % COUNT == 0;
        ZeroPoint zeroPoint = rule.resolved.zeroPoint;
        period = 1 << 30;
        first = asTheyAre ? band.entryOf(tile.row(), tile.column()) : 0;
        factors = asTheyAre || !encodes ? band.factor : spread(band.factor, tile, shift, band, room(0), 1);
        scales = asTheyAre || !decodes ? band.scale : spread(band.scale, tile, shift, band, room(1), 1);
        zeros = asTheyAre || zeroPoint == ZeroPoint.NONE ? band.zero : spread(band.zero, tile, shift, band, room(2), 0);
        offsets = zeros;
        if (encodes && zeroPoint == ZeroPoint.FLOAT && rule.resolved.shiftsFirst) {
            offsets = asTheyAre ? offsetsOf(rule, band) : spread(offsetsOf(rule, band), tile, shift, band, room(3), 0);
        }
    }

    /** Takes the scales of a band that has been transposed, so that each of {@code lanes} columns is a block. */
    void takeColumns(ElementRule rule, BandScales band, int lanes) {
        Arrays.fill(band.factor, band.count(), lanes, 1);
        Arrays.fill(band.scale, band.count(), lanes, 1);
        Arrays.fill(band.zero, band.count(), lanes, 0);
        period = lanes;
        first = 0;
        factors = band.factor;
        scales = band.scale;
        zeros = band.zero;
        offsets =
                rule.resolved.zeroPoint == ZeroPoint.FLOAT && rule.resolved.shiftsFirst ? offsetsOf(rule, band) : zeros;
    }

    private float[] offsetsOf(ElementRule rule, BandScales band) {
        blockOffsets = blockOffsets.length == 0 ? new float[length] : blockOffsets;
        for (int block = 0; block < band.count(); block++) {
            blockOffsets[block] = rule.offset(band.zero[block], band.factor[block]);
        }
        return blockOffsets;
    }

    private float[] room(int number) {
        spread[number] = spread[number].length == 0 ? new float[length] : spread[number];
        return spread[number];
    }

    private static float[] spread(
            float[] perBlock, Tile tile, int shift, BandScales band, float[] perRun, float neutral) {
        int runs = tile.size() >> shift;
        int rows = band.rowsThatDiffer(tile);
        int perRow = rows == 1 ? runs : runs / rows;
        long runsPerBlock = band.runsPerBlock(shift);
        for (int row = 0; row < rows; row++) {
            int entry = band.entryOf(tile.row() + row, tile.column());
            int from = row * perRow;
            if (runsPerBlock == 1) {
                System.arraycopy(perBlock, entry, perRun, from, perRow);
                continue;
            }
            for (long left = runsPerBlock - (tile.column() >> shift) % runsPerBlock;
                    from < (row + 1) * perRow;
                    left = runsPerBlock) {
                int to = (int) Math.min(from + left, (row + 1L) * perRow);
                fill(perRun, from, to, perBlock[entry++]);
                from = to;
            }
        }
        fill(perRun, runs, runs + 1, neutral);
        return perRun;
    }

    /** Fills to the end of a vector. */
    private static void fill(float[] values, int from, int to, float value) {
        for (int i = from; i < to; i += COUNT) {
            FloatVector.broadcast(FLOATS, value).intoArray(values, i);
        }
    }
}
