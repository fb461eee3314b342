package dev.fewbits.models.internal.network;

import dev.fewbits.checkpoints.Entry;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * How a checkpoint is run, beyond what it stores.
 *
 * @param weights the codes to use in place of a plain tensor, in its stored shape, if any
 * @param isQuantized the layers that count as quantized, for the inputs and the accumulator
 * @param inputs in place of the checkpoint's own
 * @param cache in place of the checkpoint's own
 * @param followsConfig whether activations are quantized as the checkpoint's config asks
 */
public record Precision(
        Function<Entry, Optional<QuantizedTensor>> weights,
        Predicate<Entry> isQuantized,
        Optional<Scheme> inputs,
        Optional<Scheme> cache,
        Optional<Accumulator> accumulator,
        boolean followsConfig) {

    public static final Precision F32 = of(_ -> Optional.empty());

    public static Precision of(Function<Entry, Optional<QuantizedTensor>> weights) {
        return new Precision(
                weights, _ -> false, Optional.empty(), Optional.empty(), Optional.empty(), /* followsConfig= */ false);
    }
}
