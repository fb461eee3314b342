package dev.fewbits.internal.cpu;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Overflow;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.function.BiFunction;
import java.util.function.IntFunction;

/** The passes that need no new scales: casting, dequantizing and comparing. */
public record Elementwise(Workers workers, IntFunction<TileKernels> kernels) {
    public Tensor cast(Cast cast, SegmentAllocator memory) {
        Tensor target = Tensor.allocate(cast.format(), memory, cast.source().shape());
        new Pass(
                        Tiling.forCodes(Granularity.TENSOR, target),
                        workers.reaching(cast.source(), target),
                        kernels,
                        ScaleSource.NONE,
                        (tile, none, workspace) -> workspace.kernels.cast(cast, tile, target))
                .run();
        return target;
    }

    public ErrorSums compare(Compare compare) {
        Tensor reference = compare.reference();
        return new Pass(
                        Tiling.plain(reference),
                        workers.reaching(reference, compare.test()),
                        kernels,
                        ScaleSource.NONE,
                        (tile, none, workspace) -> workspace.tally(reference, compare.test(), tile))
                .run();
    }

    public Tensor dequantize(Dequantize request, SegmentAllocator memory) {
        Tensor target =
                Tensor.allocate(request.format(), memory, request.source().shape());
        try {
            decode(
                    request.source(),
                    target,
                    Tiling::forCodes,
                    (tile, scales, workspace) ->
                            workspace.kernels.writeValues(workspace.decoded(), Overflow.SATURATE_FINITE, target, tile));
        } catch (BadInputException e) {
            throw new BadInputException("cannot dequantize " + request.source() + ": " + e.getMessage(), e);
        }
        return target;
    }

    public ErrorSums compare(CompareQuantized compare) {
        Tensor reference = compare.reference();
        return decode(
                compare.test(),
                reference,
                Tiling::new,
                (tile, scales, workspace) -> workspace.tallyDecoded(reference, tile));
    }

    /** Runs {@code then}, which touches {@code other}, on each decoded tile. */
    private ErrorSums decode(
            QuantizedTensor source, Tensor other, BiFunction<Granularity, Tensor, Tiling> tiling, Pass.Step then) {
        StoredScales stored = new StoredScales(source.scheme(), source.scales(), false);
        Workers able = workers.reaching(source.codes(), stored.multipliers, stored.zeroPoints, other);
        return new Pass(tiling.apply(stored.granularity, other), able, kernels, stored, (tile, scales, workspace) -> {
                    workspace.kernels.dequantize(stored.rule, source.codes(), tile, scales, workspace.decoded(), 0);
                    then.run(tile, scales, workspace);
                })
                .run();
    }
}
