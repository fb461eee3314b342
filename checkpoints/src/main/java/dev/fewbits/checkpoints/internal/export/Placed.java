package dev.fewbits.checkpoints.internal.export;

import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.internal.writers.ExportedLayer;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Optional;
import java.util.function.Function;

/**
 * A layer of an export, with where its values come from.
 *
 * @param part its place within the source, if that is a stack of experts
 * @param codes the whole source's codes, if it is quantized already
 */
public record Placed(
        ExportedLayer layer,
        Weight source,
        Optional<ExpertMatrix> part,
        Optional<Function<SegmentAllocator, QuantizedTensor>> codes) {

    /** The plain values, as [out, in]. */
    public Tensor values() {
        return part.map(matrix -> matrix.cutFrom(source.tensor())).orElseGet(source::tensor);
    }

    /** The codes that it came with. */
    QuantizedTensor given(SegmentAllocator memory) {
        QuantizedTensor whole = codes.orElseThrow().apply(memory);
        return part.map(matrix -> {
                    QuantizedTensor expert = whole.slice(0, matrix.expert(), matrix.expert() + 1);
                    return (matrix.inputAxis() == InputAxis.SECOND_LAST ? expert.transpose() : expert)
                            .slice(1, matrix.firstOutput(), matrix.firstOutput() + matrix.outputs());
                })
                .orElse(whole);
    }
}
