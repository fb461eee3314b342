package dev.fewbits.internal.cpu;

import dev.fewbits.backend.ErrorSums;
import dev.fewbits.internal.work.Workers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One parallel walk over a tensor: for each band, get its scales, then do a step on each of its tiles. */
final class Pass {
    /** The work on one tile. */
    interface Step {
        void run(Tile tile, BandScales scales, Workspace workspace);
    }

    private final Tiling tiling;
    private final Workers workers;
    private final IntFunction<TileKernels> kernels;
    private final ScaleSource scales;
    private final Step step;

    /** Where the threads share each band, the one in hand and its scales. */
    private @Nullable Shared shared;

    private record Shared(Band band, BandScales scales) {}

    Pass(Tiling tiling, Workers workers, IntFunction<TileKernels> kernels, ScaleSource scales, Step step) {
        this.tiling = tiling;
        this.workers = workers;
        this.kernels = kernels;
        this.scales = scales;
        this.step = step;
    }

    /** Returns what the steps tallied, added up in the order of the tasks. */
    ErrorSums run() {
        if (!tiling.sharesBands()) {
            return runTasks(List.of(this)).getFirst();
        }
        ErrorSums sums = ErrorSums.NONE;
        for (long band = 0; band < tiling.bandCount(); band++) {
            share(tiling.band(band));
            sums = sums.plus(runTasks(List.of(this)).getFirst(), 0);
        }
        return sums;
    }

    /**
     * Gives what each of some passes over one tensor would give alone. A thread takes the same part of the tensor through
     * all of them while that is in its cache, so that it comes from memory once.
     */
    static List<ErrorSums> runTogether(List<Pass> passes) {
        List<Pass> joined = passes.stream()
                .filter(pass -> !pass.tiling.sharesBands() || pass.tiling.bandCount() == 1)
                .toList();
        joined.stream().filter(pass -> pass.tiling.sharesBands()).forEach(pass -> pass.share(pass.tiling.band(0)));
        List<ErrorSums> sums = joined.isEmpty() ? List.of() : runTasks(joined);
        return passes.stream()
                .map(pass -> joined.contains(pass) ? sums.get(joined.indexOf(pass)) : pass.run())
                .toList();
    }

    private static List<ErrorSums> runTasks(List<Pass> passes) {
        ErrorSums[][] results = new ErrorSums[passes.size()][];
        int most = 0;
        for (int i = 0; i < results.length; i++) {
            results[i] = new ErrorSums[Math.toIntExact(passes.get(i).taskCount())];
            most = Math.max(most, results[i].length);
        }
        long parts = most;
        passes.getFirst().workers.run(parts, () -> {
            Workspace[] workspaces = new Workspace[results.length];
            Arrays.setAll(workspaces, i -> passes.get(i).newWorkspace());
            return part -> {
                for (int turn = 0; turn < results.length; turn++) {
                    // Threads start on different passes, so that the JIT can compile their loops side by side.
                    int i = (part + turn) % results.length;
                    long tasks = results[i].length;
                    for (long task = part * tasks / parts; task < (part + 1) * tasks / parts; task++) {
                        results[i][(int) task] = passes.get(i).runTask(task, workspaces[i]);
                    }
                }
            };
        });
        List<ErrorSums> totals = new ArrayList<>();
        for (ErrorSums[] ofPass : results) {
            ErrorSums total = ErrorSums.NONE;
            for (ErrorSums result : ofPass) {
                total = total.plus(result, 0);
            }
            totals.add(total);
        }
        return totals;
    }

    private Workspace newWorkspace() {
        return new Workspace(kernels.apply(tiling.capacity()), tiling);
    }

    private long taskCount() {
        return shared == null ? Math.ceilDiv(tiling.bandCount(), tiling.bandsPerTask()) : taskCount(shared.band);
    }

    private long taskCount(Band band) {
        return Math.ceilDiv(band.tileCount(), tiling.tilesPerTask());
    }

    private ErrorSums runTask(long task, Workspace workspace) {
        workspace.tally = new ErrorTally();
        if (shared == null) {
            long end = Math.min((task + 1) * tiling.bandsPerTask(), tiling.bandCount());
            for (long band = task * tiling.bandsPerTask(); band < end; band++) {
                runAlone(tiling.band(band), workspace);
            }
        } else {
            for (long tile = firstTile(shared.band, task); tile < firstTile(shared.band, task + 1); tile++) {
                step.run(shared.band.tile(tile), shared.scales, workspace);
            }
        }
        return workspace.tally.sums();
    }

    private void runAlone(Band band, Workspace workspace) {
        long tiles = band.tileCount();
        Tile first = band.tile(0);
        workspace.band.moveTo(band);
        ScaleSource.Scan scan = scales.scan();
        if (scan != null) {
            workspace.band.clearRanges(scan.signed());
            for (long tile = 0; tile < tiles; tile++) {
                workspace.kernels.scan(
                        scan.source(), tile == 0 ? first : band.tile(tile), scan.signed(), workspace.band);
            }
        }
        scales.finish(band, workspace);
        for (long tile = 0; tile < tiles; tile++) {
            step.run(tile == 0 ? first : band.tile(tile), workspace.band, workspace);
        }
    }

    /** Finds the scales of a band with all threads, and makes it the one in hand. */
    private void share(Band band) {
        ScaleSource.Scan scan = scales.scan();
        Workspace owner = scan == null ? newWorkspace() : scanTogether(band, scan);
        owner.band.moveTo(band);
        scales.finish(band, owner);
        shared = new Shared(band, owner.band);
    }

    /** Returns a workspace that holds the ranges of a band. */
    Workspace scanTogether(Band band, ScaleSource.Scan scan) {
        Workspace owner = newWorkspace();
        owner.band.moveTo(band);
        owner.band.clearRanges(scan.signed());
        workers.run(taskCount(band), () -> {
            Workspace workspace = newWorkspace();
            workspace.band.moveTo(band);
            return task -> {
                workspace.band.clearRanges(scan.signed());
                for (long tile = firstTile(band, task); tile < firstTile(band, task + 1L); tile++) {
                    workspace.kernels.scan(scan.source(), band.tile(tile), scan.signed(), workspace.band);
                }
                owner.band.widenBy(workspace.band);
            };
        });
        return owner;
    }

    private long firstTile(Band band, long task) {
        return Math.min(task * tiling.tilesPerTask(), band.tileCount());
    }
}
