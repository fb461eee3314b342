package dev.fewbits.internal.cpu;

import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The passes that encode a source, and keep either the codes or only their error. */
public record Quantizing(Workers workers, IntFunction<TileKernels> kernels) {
    /** How a source's elements get their scales, and who may read them. */
    private record Plan(Tensor source, ElementRule rule, Tiling tiling, ScaleSource scales, Workers workers) {}

    public QuantizedTensor quantize(Quantize request, SegmentAllocator memory) {
        Scheme scheme = request.scheme();
        long[] shape = request.source().shape();
        Tensor codes = Tensor.allocate(scheme.format(), memory, shape);
        if (request.given().isPresent()) {
            store(givenPlan(request, workers.reaching(codes), Tiling::forCodes), codes);
            return QuantizedTensor.of(scheme, codes, request.given().get());
        }
        long[] grid = scheme.grid(shape).shape();
        Tensor multipliers = Tensor.allocate(scheme.scaleRule().scaleFormat(), memory, grid);
        Tensor zeroPoints = scheme.zeroPointFormat()
                .map(format -> Tensor.allocate(format, memory, grid))
                .orElse(null);
        Plan plan = solvingPlan(
                request, workers.reaching(codes, multipliers), () -> amax(request.source()), multipliers, zeroPoints);
        store(plan, codes);
        if (codes.size() == 0) {
            fillEmptyBlocks(multipliers, 1);
            fillEmptyBlocks(zeroPoints, 0);
        }
        Scales scales = zeroPoints == null
                ? Scales.of(multipliers)
                : Scales.of(multipliers).withZeroPoints(zeroPoints);
        return QuantizedTensor.of(
                scheme,
                codes,
                scheme.scaleRule().isTwoLevel() ? scales.withTensorScale(plan.rule.tensorScale) : scales);
    }

    // The rows of a [3, 0] tensor still have a scale each.
    private static void fillEmptyBlocks(@Nullable Tensor perBlock, double value) {
        for (long block = 0; perBlock != null && block < perBlock.size(); block++) {
            Packing.write(perBlock, 0, block, perBlock.format().encode(value));
        }
    }

    public ErrorSums measure(Quantize request) {
        return measuring(request, () -> amax(request.source())).run();
    }

    public List<ErrorSums> measure(MeasureAll request) {
        boolean needsAmax = request.schemes().stream().anyMatch(Quantizing::needsAmax);
        float amax = needsAmax ? amax(request.source()) : 0;
        return Pass.runTogether(request.schemes().stream()
                .map(scheme -> measuring(Quantize.of(request.source(), scheme), () -> amax))
                .toList());
    }

    private Pass measuring(Quantize request, Supplier<Float> amax) {
        Plan plan = request.given().isPresent()
                ? givenPlan(request, workers, Tiling::new)
                : solvingPlan(request, workers, amax, null, null);
        return pass(plan, (tile, band, workspace) -> {
            workspace.tally.clipped +=
                    workspace.kernels.roundTrip(plan.rule, plan.source, tile, band, workspace.decoded());
            workspace.tallyDecoded(plan.source, tile);
        });
    }

    private static boolean needsAmax(Scheme scheme) {
        return scheme.scaleRule().isTwoLevel() && scheme.scaleRule().tensorAmax() == 0;
    }

    private static Plan givenPlan(Quantize request, Workers workers, BiFunction<Granularity, Tensor, Tiling> tiling) {
        StoredScales given = new StoredScales(
                request.scheme(),
                request.given().orElseThrow(),
                true,
                request.source().format());
        Workers able = workers.reaching(request.source(), given.multipliers, given.zeroPoints);
        return new Plan(request.source(), given.rule, tiling.apply(given.granularity, request.source()), given, able);
    }

    private Plan solvingPlan(
            Quantize request,
            Workers workers,
            Supplier<Float> amax,
            @Nullable Tensor multipliers,
            @Nullable Tensor zeroPoints) {
        Tensor source = request.source();
        Scheme scheme = request.scheme();
        Workers able = workers.reaching(source);
        float tensorAmax = needsAmax(scheme) ? amax.get() : scheme.scaleRule().tensorAmax();
        ScaleSolver solver = new ScaleSolver(new ResolvedScheme(scheme, source.format()), tensorAmax);
        boolean searches = scheme.scaleRule().method() == ScaleRule.Method.MSE;
        Tiling tiling = multipliers == null
                ? new Tiling(scheme.granularity(), source)
                : searches
                        ? Tiling.forSearch(scheme.granularity(), source)
                        : Tiling.forCodes(scheme.granularity(), source);
        ScaleSearch search = searches ? new ScaleSearch(source, tiling, solver, able, kernels) : null;
        ScaleSource scales = new SolvedScales(
                new ScaleSource.Scan(source, solver.resolved.zeroPoint != ZeroPoint.NONE),
                solver,
                search,
                flat(multipliers),
                flat(zeroPoints));
        return new Plan(source, solver.elements, tiling, scales, able);
    }

    private static @Nullable Tensor flat(@Nullable Tensor perBlock) {
        return perBlock == null ? null : perBlock.reshape(perBlock.size());
    }

    private float amax(Tensor source) {
        if (source.size() == 0) {
            return 0;
        }
        // As one row, the tensor has whole vectors in every tile.
        Tensor row = source.format().bits() % Byte.SIZE == 0 ? source.reshape(source.size()) : source;
        Tiling tiling = Tiling.forCodes(Granularity.TENSOR, row);
        Pass pass =
                new Pass(tiling, workers.reaching(source), kernels, ScaleSource.NONE, (tile, band, workspace) -> {});
        return Float.intBitsToFloat(pass.scanTogether(tiling.band(0), new ScaleSource.Scan(row, false)).band.high[0]);
    }

    private void store(Plan plan, Tensor codes) {
        pass(plan, (tile, band, workspace) -> workspace.kernels.quantize(plan.rule, plan.source, tile, band, codes))
                .run();
    }

    private Pass pass(Plan plan, Pass.Step step) {
        return new Pass(plan.tiling, plan.workers, kernels, plan.scales, step);
    }
}
