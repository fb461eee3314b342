package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Optional;

/** How another project stores the layers of one scheme. */
public interface ExportFormat {
    /** The scheme that is really used: the one asked for, in the form that the project stores. */
    Scheme scheme();

    /** The tensors of a layer whose names start with {@code prefix}. */
    List<Slot> slots(String prefix, long[] shape);

    /** Their contents, in the same order. */
    List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory);

    /** The quantization_config, given the quantized embeddings and the modules that are left alone. */
    JsonNode settings(List<String> embeddings, List<String> ignored);

    /** Why the project could not load a weight of this shape. */
    default Optional<String> objection(long[] shape) {
        return Optional.empty();
    }
}
