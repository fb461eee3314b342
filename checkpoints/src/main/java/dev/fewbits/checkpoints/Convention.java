package dev.fewbits.checkpoints;

import dev.fewbits.quant.QuantizedTensor;
import java.util.List;
import java.util.Optional;

/** One project's way of storing codes and scales as several tensors. */
interface Convention {
    String name();

    /** The quantized tensors. One that cannot be read is a {@link Entry#broken} entry, never a plain one. */
    List<Entry> quantizedEntries();

    /** A fault that only this convention can have. */
    default Optional<Finding> check(String name, QuantizedTensor tensor) {
        return Optional.empty();
    }
}
