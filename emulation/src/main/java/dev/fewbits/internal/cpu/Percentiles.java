package dev.fewbits.internal.cpu;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/**
 * One percentile of each block of a band, interpolated linearly between the two values around it as NumPy does. Each
 * block keeps only its values from the lower of the two upward, in a heap, so the result is exact in any order.
 */
final class Percentiles {
    private final double percentile;
    private final int depth;
    private final int[] heaps;
    private final long[] counts;

    private Percentiles(double percentile, long[] counts) {
        this.percentile = percentile;
        this.counts = counts;
        long deepest = Arrays.stream(counts).map(this::kept).max().orElse(0);
        if (deepest * counts.length > Integer.MAX_VALUE - 8) {
            throw new BadInputException("percentile=" + percentile + " leaves out more than 2^31 values at once: "
                    + "use a higher percentile or smaller blocks");
        }
        depth = (int) deepest;
        heaps = new int[depth * counts.length];
        Arrays.fill(heaps, Integer.MIN_VALUE);
    }

    /** Replaces each block's range by its percentiles, unless that leaves nothing of the range. */
    static void narrow(Tensor source, double percentile, boolean signed, Band band, Workspace workspace) {
        BandScales scales = workspace.band;
        long[] counts = new long[band.blocks()];
        for (long tile = 0; tile < band.tileCount(); tile++) {
            scales.forEachRun(band.tile(tile), (block, from, to) -> counts[block] += to - from);
        }
        Percentiles highs = new Percentiles(percentile, counts);
        Percentiles negatedLows = signed ? new Percentiles(percentile, counts) : highs;
        for (long number = 0; number < band.tileCount(); number++) {
            Tile tile = band.tile(number);
            float[] values = workspace.kernels.values(source, tile);
            scales.forEachRun(tile, (block, from, to) -> {
                highs.offer(block, values, from, to, signed ? -1 : Integer.MAX_VALUE, 0);
                if (signed) {
                    negatedLows.offer(block, values, from, to, -1, Integer.MIN_VALUE);
                }
            });
        }
        for (int block = 0; block < counts.length; block++) {
            float high = highs.of(block);
            float low = signed ? -negatedLows.of(block) : 0;
            boolean isFinite = Float.isFinite(BandScales.valueOf(scales.high[block]))
                    && (!signed || Float.isFinite(BandScales.valueOf(scales.negatedLow[block])));
            if (isFinite && high > low) {
                scales.high[block] = BandScales.key(high);
                scales.negatedLow[block] = BandScales.key(-low);
            }
        }
    }

    private double position(long count) {
        return percentile / 100 * (double) (count - 1);
    }

    private long kept(long count) {
        return count - (long) position(count);
    }

    /** Offers values whose bits are first masked and then flipped. */
    private void offer(int block, float[] values, int from, int to, int mask, int flip) {
        int root = block * depth;
        int size = (int) kept(counts[block]);
        for (int i = from; i < to; i++) {
            int key = BandScales.key(Float.intBitsToFloat((Float.floatToRawIntBits(values[i]) & mask) ^ flip));
            if (key > heaps[root]) {
                replaceSmallest(root, size, key);
            }
        }
    }

    private void replaceSmallest(int root, int size, int key) {
        int at = 0;
        while (at < size / 2) {
            int child = smallerChild(root, size, at);
            if (heaps[root + child] >= key) {
                break;
            }
            heaps[root + at] = heaps[root + child];
            at = child;
        }
        heaps[root + at] = key;
    }

    private int smallerChild(int root, int size, int parent) {
        int left = 2 * parent + 1;
        return left + 1 < size && heaps[root + left + 1] < heaps[root + left] ? left + 1 : left;
    }

    private float of(int block) {
        int root = block * depth;
        int size = (int) kept(counts[block]);
        double below = BandScales.valueOf(heaps[root]);
        double above = size < 2 ? below : BandScales.valueOf(heaps[root + smallerChild(root, size, 0)]);
        double position = position(counts[block]);
        return (float) (below + (above - below) * (position - Math.floor(position)));
    }
}
