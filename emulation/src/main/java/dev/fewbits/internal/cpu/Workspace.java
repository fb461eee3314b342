package dev.fewbits.internal.cpu;

import dev.fewbits.internal.rule.UnusableValue;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** One thread's kernels and scratch arrays for one pass over a tensor. */
final class Workspace {
    final TileKernels kernels;
    final BandScales band;

    final float[] decoded;
    ErrorTally tally = new ErrorTally();

    private final float[] values;
    private double[] wideValues = new double[0];
    private double[] wideDecoded = new double[0];
    private @Nullable Tile loaded;
    private ScaleSearch.@Nullable Standing standing;

    Workspace(TileKernels kernels, Tiling tiling) {
        this(kernels, tiling, tiling.capacity());
    }

    /** @param capacity the most elements in a tile, and blocks in a band */
    Workspace(TileKernels kernels, Tiling tiling, int capacity) {
        this.kernels = kernels;
        band = new BandScales(tiling, capacity);
        decoded = new float[capacity + Tile.SLACK];
        values = new float[decoded.length];
    }

    /** The tile of the pass's one source, narrowed to f32. A band of one tile is read only once. */
    float[] values(Tensor source, Tile tile) {
        if (loaded != null && tile.row() == loaded.row() && tile.column() == loaded.column()) {
            return values;
        }
        if (source.format().fitsF32()) {
            kernels.readValues(source, tile, values, 0);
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

    /** Widens the ranges in {@link #band} to hold a tile of the pass's source. */
    void scan(Tensor source, Tile tile, boolean signed) {
        if (source.format().fitsF32()) {
            kernels.readAndScan(source, tile, values, signed, band);
            loaded = tile;
        } else {
            kernels.scan(values(source, tile), tile, signed, band);
        }
    }

    ScaleSearch.Standing standing() {
        if (standing == null) {
            standing = new ScaleSearch.Standing(values.length);
        }
        return standing;
    }

    private void readWide(Tensor source, Tile tile) {
        if (wideValues.length == 0) {
            wideValues = new double[values.length];
            wideDecoded = new double[values.length];
        }
        kernels.readValues(source, tile, wideValues);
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
            kernels.readValues(test, tile, decoded, 0);
            tallyDecoded(source, tile);
            return;
        }
        readWide(source, tile);
        kernels.readValues(test, tile, wideDecoded);
        kernels.tally(wideValues, wideDecoded, tile.size(), tile.firstIndex(source), tally);
    }
}
