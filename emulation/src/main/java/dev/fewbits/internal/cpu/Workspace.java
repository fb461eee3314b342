package dev.fewbits.internal.cpu;


import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** One thread's kernels and scratch arrays for one pass over a tensor. */
final class Workspace {
    final TileKernels kernels;
    final BandScales band;

    final float[] decoded;
    ErrorTally tally = new ErrorTally();

    
    private double[] wideDecoded = new double[0];
    
    private ScaleSearch.@Nullable Standing standing;

    Workspace(TileKernels kernels, Tiling tiling) {
        this(kernels, tiling, tiling.capacity());
    }

    /** @param capacity the most elements in a tile, and blocks in a band */
    Workspace(TileKernels kernels, Tiling tiling, int capacity) {
        this.kernels = kernels;
        band = new BandScales(tiling, capacity);
        decoded = new float[capacity + Tile.SLACK];
        
    }

    ScaleSearch.Standing standing() {
        if (standing == null) {
            standing = new ScaleSearch.Standing(decoded.length);
        }
        return standing;
    }

    private double[] wideDecoded() { wideDecoded = wideDecoded.length == 0 ? new double[decoded.length] : wideDecoded; return wideDecoded; }

    /** Tallies {@link #decoded} against the exact values of the pass's source. */
    void tallyDecoded(Tensor source, Tile tile) {
        if (source.format().fitsF32()) {
            kernels.tally(kernels.values(source, tile), decoded, tile.size(), tile.firstIndex(source), tally);
            return;
        }
        double[] test = wideDecoded();
for (int i = 0; i < tile.size(); i++) {
            test[i] = decoded[i]; } kernels.tally(kernels.wideValues(source, tile), test, tile.size(), tile.firstIndex(source), tally);
    }

    /** Tallies a tile of another tensor against the pass's source. */
    void tally(Tensor source, Tensor test, Tile tile) {
        if (test.format().fitsF32()) {
            kernels.readValues(test, tile, decoded, 0);
            tallyDecoded(source, tile);
            return;
        }
        kernels.readValues(test, tile, wideDecoded()); kernels.tally(kernels.wideValues(source, tile), wideDecoded, tile.size(), tile.firstIndex(source), tally);
    }
}
