package dev.fewbits.internal.cpu;

import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntFunction;

/**
 * {@code scale=mse}: encodes and decodes a band under each of its {@link Candidates}, and gives each block the best. A
 * block's squared errors are added in f64 in row-major order, so threads divide the candidates, never a sum.
 */
final class ScaleSearch {
    private final Tensor source;
    private final ScaleSolver solver;
    private final Candidates candidates;
    private final Tiling tiling;
    private final Workers workers;
    private final IntFunction<TileKernels> kernels;

    /** One thread's record of the search in the band in hand. */
    static final class Standing {
        final Candidates.Start start;
        final int[] best;
        final double[] errors;

        /** Errors are not negative, so their bits sort as they do, and NaN's after infinity's. */
        final long[] leastErrorBits;

        Standing(int length) {
            start = new Candidates.Start(length);
            best = new int[length];
            errors = new double[length];
            leastErrorBits = new long[length];
        }
    }

    ScaleSearch(Tensor source, Tiling tiling, ScaleSolver solver, Workers workers, IntFunction<TileKernels> kernels) {
        this.source = source;
        this.solver = solver;
        this.workers = workers;
        this.kernels = kernels;
        candidates = new Candidates(solver);
        this.tiling = tiling;
    }

    /** Turns each block's range into its scale. */
    void solve(Band band, Workspace workspace) {
        int blocks = band.blocks();
        Standing standing = workspace.standing();
        workspace.kernels.solve(solver, workspace.band);
        standing.start.takeFrom(workspace.band);
        Arrays.fill(standing.best, 0, blocks, 0);
        Arrays.fill(standing.leastErrorBits, 0, blocks, Double.doubleToRawLongBits(Double.POSITIVE_INFINITY));
        for (int[] steps : candidates.rounds) {
            // Unless the threads share each band, the others are busy with bands of their own.
            double[][] shared = tiling.sharesBands() ? tryTogether(standing.start, steps, band) : null;
            for (int i = 0; i < steps.length; i++) {
                double[] errors = shared != null
                        ? shared[i]
                        : squaredErrors(standing.start, steps[i], band, workspace, standing.errors);
                keepBetter(standing, errors, steps[i], blocks);
            }
            System.arraycopy(standing.best, 0, standing.start.steps, 0, blocks);
        }
        candidates.place(standing.start, 0, workspace.band, workspace.kernels);
    }

    // Without a branch, which would be a guess.
    private static void keepBetter(Standing standing, double[] errors, int step, int blocks) {
        for (int block = 0; block < blocks; block++) {
            long gain = (Double.doubleToRawLongBits(errors[block]) & Long.MAX_VALUE) - standing.leastErrorBits[block];
            standing.leastErrorBits[block] += gain & (gain >> 63);
            standing.best[block] += (standing.start.steps[block] + step - standing.best[block]) & (int) (gain >> 63);
        }
    }

    private double[][] tryTogether(Candidates.Start start, int[] steps, Band band) {
        double[][] errors = new double[steps.length][tiling.mostBlocks() + Tile.SLACK];
        workers.run(steps.length, () -> {
            Workspace workspace = new Workspace(kernels.apply(tiling.capacity()), tiling);
            workspace.band.moveTo(band);
            return i -> squaredErrors(start, steps[i], band, workspace, errors[i]);
        });
        return errors;
    }

    private double[] squaredErrors(Candidates.Start start, int step, Band band, Workspace workspace, double[] sums) {
        candidates.place(start, step, workspace.band, workspace.kernels);
        Arrays.fill(sums, 0, band.blocks(), 0);
        for (long number = 0; number < band.tileCount(); number++) {
            workspace.kernels.addSquaredErrors(
                    solver.elements, source, band.tile(number), workspace.band, workspace.decoded(), sums);
        }
        return sums;
    }
}
