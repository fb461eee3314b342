package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Quantize;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;

/** Quantizes. */
record QuantizeKernel(Tier tier) implements Kernel<Quantize, QuantizeKernel.Targets> {
    /** The device addresses to write at, with 0 for what is not written. */
    record Targets(long codes, long multipliers, long zeroPoints) {}

    // Enough to fill any GPU, and few enough not to queue on the one result.
    private static final int AMAX_GROUPS = 4096;

    // Beyond this a block is too much work for one group.
    private static final long LARGEST_BLOCK = 1 << 22;

    @Override
    public String name() {
        return "quantize-" + tier;
    }

    @Override
    public Optional<String> refusal(Architecture architecture, Quantize request) {
        Scheme scheme = request.scheme();
        Tensor source = request.source();
        BlockGrid grid = scheme.grid(source.shape());
        if (tier == Tier.PORTABLE) {
            return Optional.empty();
        }
        if (scheme.rounding() != Rounding.NEAREST_EVEN || scheme.overflow() != Overflow.SATURATE) {
            return Optional.of("the scheme is not nearest-even and saturating");
        }
        if (scheme.zeroPointFormat().isPresent() || scheme.scaleRule().application() == ScaleRule.Application.RATIO) {
            return Optional.of("the scheme has zero points or apply=ratio");
        }
        if (request.given().isEmpty() && SearchKernels.searches(scheme)) {
            return Optional.of("the scales are searched for");
        }
        if (Shapes.size(grid.shape()) > 1 && grid.blockRows() * grid.blockColumns() > LARGEST_BLOCK) {
            return Optional.of("a block has more than " + LARGEST_BLOCK + " elements");
        }
        if (Shapes.size(grid.shape()) > Integer.MAX_VALUE) {
            return Optional.of("there are 2^31 blocks or more");
        }
        return tier.refusal(architecture, source.format(), scheme.format(), source.size())
                .or(() -> Tier.misfit(source, grid, request.given()));
    }

    @Override
    public long specializedFor(Quantize request) {
        return request.source().size();
    }

    @Override
    public Optional<KnownAnswer> knownAnswer(Architecture architecture, Quantize request) {
        return new CastKernel(tier).knownAnswer(request.scheme().format());
    }

    @Override
    public void launch(Job job, Quantize request, Targets targets) {
        if (tier == Tier.PORTABLE) {
            Struct scaling = findScales(job, request, targets);
            job.launch(CastKernel.ELEMENTWISE, "encode_any", KernelArguments.octets(request.source()), scaling);
        } else {
            launchRuns(job, request, scaling(job, request, targets, 0), targets.codes != 0);
        }
    }

    Program program(Scheme scheme, Format source, long[] shape) {
        BlockGrid grid = scheme.grid(shape);
        boolean tall = grid.blockRows() > 1 && Tier.runsPerBlock(scheme, shape) < 0;
        return tier.program("quantize_runs.hip", scheme, source, shape)
                .with("HELD_RUNS", heldRuns(scheme, source, shape))
                .with("RUNS_ACROSS", tall ? grid.blockColumns() / Tier.RUN : 0);
    }

    /** Where lanes share a block, 64 bytes a thread keep memory busy. A group needs more to hold a row. */
    static int heldRuns(Scheme scheme, Format source, long[] shape) {
        int runsPerBlock = Tier.runsPerBlock(scheme, shape);
        if (runsPerBlock < 0) {
            return 4;
        }
        return runsPerBlock > 1 && source.bits() == Short.SIZE ? 2 : 1;
    }

    private void launchRuns(Job job, Quantize request, Struct scaling, boolean encodes) {
        Tensor source = request.source();
        Scheme scheme = request.scheme();
        Program program = program(scheme, source.format(), source.shape());
        long runs = source.size() / Tier.RUN;
        int runsPerBlock = Tier.runsPerBlock(scheme, source.shape());
        int heldRuns = heldRuns(scheme, source.format(), source.shape());
        if (request.given().isPresent()) {
            job.launch(program, "encode_runs", runs, scaling);
            return;
        }
        findAmaxIfNeeded(job, request, program, scaling);
        if (runsPerBlock == 0) {
            job.launch(
                    CastKernel.ELEMENTWISE,
                    "solve_scales",
                    1,
                    new Struct().struct(scaling).longs(1));
            job.launch(program, "encode_runs", encodes ? runs : 0, scaling);
        } else if (runsPerBlock > 0) {
            job.launch(program, "quantize_blocks", runs / heldRuns, scaling);
        } else {
            BlockGrid grid = scheme.grid(source.shape());
            long waves = Math.ceilDiv(grid.blockRows() * grid.blockColumns(), 64L * Tier.RUN * heldRuns);
            int threads = (int) Math.min(waves * 64, Job.THREADS);
            long blocks = Shapes.size(grid.shape());
            job.launchGroups(
                    program,
                    "quantize_blocks",
                    blocks,
                    threads,
                    new Struct().struct(scaling).longs(blocks));
        }
    }

    static void findAmaxIfNeeded(Job job, Quantize request, Program program, Struct scaling) {
        ScaleRule rule = request.scheme().scaleRule();
        if (Tier.runsPerBlock(request.scheme(), request.source().shape()) == 0
                || (rule.isTwoLevel() && rule.tensorAmax() == 0)) {
            job.launch(
                    program,
                    "find_amax",
                    Math.min(request.source().size() / Tier.RUN, (long) AMAX_GROUPS * Job.THREADS),
                    scaling);
        }
    }

    static Struct scaling(Job job, Quantize request, Targets targets, long ranges) {
        Tensor source = request.source();
        BlockGrid grid = request.scheme().grid(source.shape());
        return KernelArguments.scaling(
                job,
                KernelArguments.tensor(job, source),
                KernelArguments.tensor(targets.codes, source, request.scheme().format()),
                Rules.of(request.scheme(), source.format()),
                request.given()
                        .map(given -> KernelArguments.storedScales(job, grid, given))
                        .orElseGet(() ->
                                KernelArguments.solvedScales(targets.multipliers, targets.zeroPoints, ranges, grid)));
    }

    /** Stores the scales of any scheme, unless they are given, and returns the arguments for encoding under them. */
    static Struct findScales(Job job, Quantize request, Targets targets) {
        if (request.given().isPresent()) {
            return scaling(job, request, targets, 0);
        }
        long blocks =
                Shapes.size(request.scheme().grid(request.source().shape()).shape());
        Struct scaling = scaling(job, request, targets, job.scratch(blocks * 2 * Integer.BYTES));
        Struct solving = new Struct().struct(scaling).longs(blocks);
        job.launch(CastKernel.ELEMENTWISE, "clear_ranges", blocks, solving);
        job.launch(CastKernel.ELEMENTWISE, "scan_ranges", KernelArguments.octets(request.source()), solving);
        SearchKernels.narrowToPercentiles(job, request, solving);
        job.launch(CastKernel.ELEMENTWISE, "solve_scales", blocks, solving);
        SearchKernels.minimizeErrors(job, request, solving);
        return scaling;
    }
}
