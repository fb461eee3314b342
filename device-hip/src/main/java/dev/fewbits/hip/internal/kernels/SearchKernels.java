package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/** Launches search.hip, for {@code percentile=} and {@code scale=mse}. Each takes the Solving of elementwise.hip. */
final class SearchKernels {
    static final Program PROGRAM = Program.of("search.hip");

    // A wave on every architecture.
    private static final int FEWEST_THREADS = 64;

    private SearchKernels() {}

    static boolean searches(Scheme scheme) {
        return scheme.scaleRule().percentile() < 100 || scheme.scaleRule().method() == ScaleRule.Method.MSE;
    }

    /** Replaces the ranges that were scanned, if the scheme says so. */
    static void narrowToPercentiles(Job job, Quantize request, Struct solving) {
        double percentile = request.scheme().scaleRule().percentile();
        if (percentile < 100) {
            BlockGrid grid = request.scheme().grid(request.source().shape());
            Struct narrowing = new Struct().struct(solving).longs(Double.doubleToRawLongBits(percentile / 100));
            job.launchGroups(PROGRAM, "narrow_ranges", Shapes.size(grid.shape()), threads(grid), narrowing);
        }
    }

    /** Replaces the scales that were solved, if the scheme says so. */
    static void minimizeErrors(Job job, Quantize request, Struct solving) {
        if (request.scheme().scaleRule().method() != ScaleRule.Method.MSE) {
            return;
        }
        BlockGrid grid = request.scheme().grid(request.source().shape());
        long blocks = Shapes.size(grid.shape());
        List<int[]> rounds = rounds(request.scheme());
        long bests = job.scratch(blocks * 2 * Long.BYTES);
        long errors = job.scratch(blocks * rounds.getFirst().length * Double.BYTES);
        for (int round = 0; round < rounds.size(); round++) {
            int[] steps = rounds.get(round);
            Struct search = new Struct()
                    .struct(solving)
                    .longs(bests, errors, job.input(MemorySegment.ofArray(steps)))
                    .ints(steps.length)
                    .flag(round == 0)
                    .flag(round == rounds.size() - 1);
            job.launchGroups(PROGRAM, "try_candidates", blocks * steps.length, threads(grid), search);
            job.launch(PROGRAM, "keep_best", blocks, search);
        }
    }

    /** As in the emulation's Candidates. */
    private static List<int[]> rounds(Scheme scheme) {
        FloatFormat scales = scheme.scaleRule().scaleFormat();
        if (scales.equals(Formats.E8M0)) {
            return List.of(new int[] {0, 1, -1, -2});
        }
        if (scales.bits() == Byte.SIZE) {
            return List.of(new int[] {0, 1, 2, 3, 4, 5, 6, 7, 8, -1, -2, -3, -4});
        }
        IntStream narrower = IntStream.range(0, 16).map(i -> -8 * i);
        IntStream wider = IntStream.range(1, scheme.format() instanceof FloatFormat ? 8 : 1)
                .map(i -> 16 * i);
        return List.of(
                IntStream.concat(narrower, wider).toArray(), new int[] {4, -4}, new int[] {2, -2}, new int[] {1, -1});
    }

    private static int threads(BlockGrid grid) {
        return grid.blockRows() * grid.blockColumns() > 4 * Job.THREADS ? Job.THREADS : FEWEST_THREADS;
    }
}
