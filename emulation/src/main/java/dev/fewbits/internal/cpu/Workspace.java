package dev.fewbits.internal.cpu;

import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.UnusableValue;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** One thread's kernels and scratch arrays for one pass over a tensor. */
final class Workspace {
    final TileKernels kernels;
    final BandScales band;
    final int[] codes;
    final float[] decoded;
    ErrorTally tally = new ErrorTally();

    private final float[] values;
    private double[] wideValues = new double[0];
    private double[] wideDecoded = new double[0];
    private @Nullable Tile loaded;

    Workspace(TileKernels kernels, Tiling tiling) {
        this.kernels = kernels;
        band = new BandScales(tiling.grid, tiling.capacity());
        codes = new int[tiling.capacity() + Tile.SLACK];
        decoded = new float[codes.length];
        values = new float[codes.length];
    }

    /** The tile of the pass's one source, narrowed to f32. A band of one tile is read only once. */
    float[] values(Tensor source, Tile tile) {
        if (tile.equals(loaded)) {
            return values;
        }
        if (source.format().fitsF32()) {
            kernels.readValues(source, tile, values);
        } else {
            readWide(source, tile);
            for (int i = 0; i < tile.size(); i++) {
                values[i] = (float) wideValues[i];
                if (Float.isInfinite(values[i]) && Double.isFinite(wideValues[i])) {
                    throw new UnusableValue();
                }
            }
        }
        loaded = tile;
        return values;
    }

    private void readWide(Tensor source, Tile tile) {
        if (wideValues.length == 0) {
            wideValues = new double[values.length];
            wideDecoded = new double[values.length];
        }
        kernels.readValues(source, tile, wideValues);
    }

    /** @param scales not {@link #band} where threads share one */
    void dequantize(ElementRule rule, Tensor source, Tile tile, BandScales scales, float[] target, int offset) {
        kernels.dequantize(rule, source, tile, scales, codes, decoded, target, offset);
    }

    /** Tallies {@link #decoded} against the exact values of the pass's source. */
    void tallyDecoded(Tensor source, Tile tile) {
        if (source.format().fitsF32()) {
            kernels.tally(values(source, tile), decoded, tile.size(), tile.firstIndex(source), tally);
            return;
        }
        readWide(source, tile);
        for (int i = 0; i < tile.size(); i++) {
            wideDecoded[i] = decoded[i];
        }
        kernels.tally(wideValues, wideDecoded, tile.size(), tile.firstIndex(source), tally);
    }

    /** Tallies a tile of another tensor against the pass's source. */
    void tally(Tensor source, Tensor test, Tile tile) {
        if (test.format().fitsF32()) {
            kernels.readValues(test, tile, decoded);
            tallyDecoded(source, tile);
            return;
        }
        readWide(source, tile);
        kernels.readValues(test, tile, wideDecoded);
        kernels.tally(wideValues, wideDecoded, tile.size(), tile.firstIndex(source), tally);
    }
}
