package dev.fewbits.internal.cpu;

import dev.fewbits.backend.ErrorSums;
import dev.fewbits.internal.work.Workers;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** One parallel walk over a tensor: for each band, get its scales, then do a step on each of its tiles. */
final class Pass {
    /** The work on one tile. */
    interface Step {
        void run(Tile tile, BandScales scales, Workspace workspace);
    }

    private interface Task {
        void run(int number, Workspace workspace);
    }

    private final Tiling tiling;
    private final Workers workers;
    private final Supplier<Workspace> workspaces;

    Pass(Tiling tiling, Workers workers, IntFunction<TileKernels> kernels) {
        this.tiling = tiling;
        this.workers = workers;
        workspaces = () -> new Workspace(kernels.apply(tiling.capacity()), tiling);
    }

    /** Returns what the steps tallied, added up in the order of the tasks. */
    ErrorSums run(ScaleSource scales, Step step) {
        if (!tiling.sharesBands()) {
            long perTask = tiling.bandsPerTask();
            long bands = tiling.bandCount();
            return tasks(Math.ceilDiv(bands, perTask), (task, workspace) -> {
                for (long band = task * perTask; band < Math.min((task + 1) * perTask, bands); band++) {
                    runAlone(tiling.band(band), scales, step, workspace);
                }
            });
        }
        ErrorSums sums = ErrorSums.NONE;
        Workspace shared = workspaces.get();
        for (long band = 0; band < tiling.bandCount(); band++) {
            sums = sums.plus(runTogether(tiling.band(band), scales, step, shared), 0);
        }
        return sums;
    }

    private static void runAlone(Band band, ScaleSource scales, Step step, Workspace workspace) {
        long tiles = band.tileCount();
        workspace.band.moveTo(band);
        if (scales.scans()) {
            scan(band, 0, tiles, scales, workspace);
        }
        scales.finish(band, workspace);
        for (long tile = 0; tile < tiles; tile++) {
            step.run(band.tile(tile), workspace.band, workspace);
        }
    }

    private ErrorSums runTogether(Band band, ScaleSource scales, Step step, Workspace shared) {
        long tasks = Math.ceilDiv(band.tileCount(), Tiling.TILES_PER_TASK);
        shared.band.moveTo(band);
        if (scales.scans()) {
            scales.startScan(shared);
            tasks(tasks, (task, workspace) -> {
                workspace.band.moveTo(band);
                scan(band, firstTile(band, task), firstTile(band, task + 1), scales, workspace);
                shared.band.widenBy(workspace.band);
            });
        }
        scales.finish(band, shared);
        return tasks(tasks, (task, workspace) -> {
            for (long tile = firstTile(band, task); tile < firstTile(band, task + 1); tile++) {
                step.run(band.tile(tile), shared.band, workspace);
            }
        });
    }

    private static long firstTile(Band band, int task) {
        return Math.min((long) task * Tiling.TILES_PER_TASK, band.tileCount());
    }

    private static void scan(Band band, long fromTile, long toTile, ScaleSource scales, Workspace workspace) {
        scales.startScan(workspace);
        for (long tile = fromTile; tile < toTile; tile++) {
            scales.scan(band.tile(tile), workspace);
        }
    }

    private ErrorSums tasks(long count, Task task) {
        ErrorSums[] results = new ErrorSums[Math.toIntExact(count)];
        workers.run(count, () -> {
            Workspace workspace = workspaces.get();
            return number -> {
                workspace.tally = new ErrorTally();
                task.run(number, workspace);
                results[number] = workspace.tally.sums();
            };
        });
        ErrorSums sums = ErrorSums.NONE;
        for (ErrorSums result : results) {
            sums = sums.plus(result, 0);
        }
        return sums;
    }
}
