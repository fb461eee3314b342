package dev.fewbits.internal.cpu;

import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntFunction;

/**
 * {@code scale=mse}: encodes and decodes a band under each of its {@link Candidates}, and gives each block the best. A
 * block's squared errors are added in f64 in row-major order, so threads divide the candidates, never a sum.
 */
record ScaleSearch(Tensor source, ScaleSolver solver, Workers workers, IntFunction<TileKernels> kernels) {
    /** Turns each block's range into its scale. */
    void solve(Band band, Workspace workspace) {
        workspace.kernels.solve(solver, workspace.band);
        Candidates candidates = new Candidates(solver, workspace.band);
        int[] best = new int[band.blocks()];
        double[] leastError = new double[band.blocks()];
        Arrays.fill(leastError, Double.POSITIVE_INFINITY);
        for (int[] steps : candidates.rounds()) {
            int[] from = best.clone();
            double[][] errors = tryAll(candidates, from, steps, band, workspace);
            for (int candidate = 0; candidate < steps.length; candidate++) {
                for (int block = 0; block < best.length; block++) {
                    if (errors[candidate][block] < leastError[block]) {
                        leastError[block] = errors[candidate][block];
                        best[block] = from[block] + steps[candidate];
                    }
                }
            }
        }
        candidates.place(best, 0, workspace.band, workspace.kernels);
    }

    private double[][] tryAll(Candidates candidates, int[] from, int[] steps, Band band, Workspace callers) {
        double[][] errors = new double[steps.length][];
        Tiling tiling = new Tiling(solver.resolved.scheme.granularity(), source);
        // Unless the threads share each band, the others are busy with bands of their own.
        boolean shared = tiling.sharesBands();
        (shared ? workers : new Workers(1)).run(steps.length, () -> {
            Workspace workspace = shared ? new Workspace(kernels.apply(tiling.capacity()), tiling) : callers;
            workspace.band.moveTo(band);
            return candidate -> {
                candidates.place(from, steps[candidate], workspace.band, workspace.kernels);
                errors[candidate] = squaredErrors(band, workspace);
            };
        });
        return errors;
    }

    private double[] squaredErrors(Band band, Workspace workspace) {
        double[] sums = new double[band.blocks()];
        float[] decoded = workspace.decoded;
        for (long number = 0; number < band.tileCount(); number++) {
            Tile tile = band.tile(number);
            float[] values = workspace.values(source, tile);
            long first = tile.firstIndex(source);
            workspace.kernels.roundTrip(solver.elements, values, tile, first, workspace.band, workspace.codes, decoded);
            workspace.band.forEachRun(tile, (block, from, to) -> {
                double sum = sums[block];
                for (int i = from; i < to; i++) {
                    double error = (double) decoded[i] - values[i];
                    sum += error * error;
                }
                sums[block] = sum;
            });
        }
        return sums;
    }
}
