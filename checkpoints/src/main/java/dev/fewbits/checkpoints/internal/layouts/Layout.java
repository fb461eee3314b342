package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.quant.QuantizedTensor;
import java.util.List;
import java.util.Optional;

/** One project's way of storing codes and scales as several tensors. */
public interface Layout {
    String name();

    /** The quantized tensors. One that cannot be read is a {@link Weight#broken} entry, never a plain one. */
    List<Weight> quantizedWeights();

    /** A fault that only this convention can have. */
    default Optional<Fault> check(String name, QuantizedTensor tensor) {
        return Optional.empty();
    }
}
