package dev.fewbits.internal.cpu;

import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** One thread's kernels and scratch arrays for one pass over a tensor. */
final class Workspace {
    final TileKernels kernels;
    final BandScales band;

    ErrorTally tally = new ErrorTally();

    private float[] decoded = new float[0];
    private double[] wideDecoded = new double[0];

    private ScaleSearch.@Nullable Standing standing;

    Workspace(TileKernels kernels, Tiling tiling) {
        this(kernels, tiling, tiling.mostBlocks());
    }

    Workspace(TileKernels kernels, Tiling tiling, int mostBlocks) {
        this.kernels = kernels;
        band = new BandScales(tiling, mostBlocks);
    }

    float[] decoded() {
        decoded = decoded.length == 0 ? new float[kernels.length] : decoded;
        return decoded;
    }

    ScaleSearch.Standing standing() {
        if (standing == null) {
            standing = new ScaleSearch.Standing(band.high.length);
        }
        return standing;
    }

    private double[] wideDecoded() {
        wideDecoded = wideDecoded.length == 0 ? new double[kernels.length] : wideDecoded;
        return wideDecoded;
    }

    /** Tallies {@link #decoded} against the exact values of the pass's source. */
    void tallyDecoded(Tensor source, Tile tile) {
        if (source.format().fitsF32()) {
            kernels.tally(kernels.values(source, tile), decoded, tile.size(), tile.firstIndex(source), tally);
            return;
        }
        double[] test = wideDecoded();
        for (int i = 0; i < tile.size(); i++) {
            test[i] = decoded[i];
        }
        kernels.tally(kernels.wideValues(source, tile), test, tile.size(), tile.firstIndex(source), tally);
    }

    /** Tallies a tile of another tensor against the pass's source. */
    void tally(Tensor source, Tensor test, Tile tile) {
        if (test.format().fitsF32()) {
            kernels.readValues(test, tile, decoded(), 0);
            tallyDecoded(source, tile);
            return;
        }
        kernels.readValues(test, tile, wideDecoded());
        kernels.tally(kernels.wideValues(source, tile), wideDecoded, tile.size(), tile.firstIndex(source), tally);
    }
}
