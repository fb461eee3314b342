package dev.fewbits.checkpoints;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;

/**
 * How values that arise while a model runs are quantized.
 *
 * @param scales those that were found beforehand, if they are not found as the values arrive
 */
public record ActivationScheme(Scheme scheme, Optional<Scales> scales) {
    public static ActivationScheme dynamic(Scheme scheme) {
        return new ActivationScheme(scheme, Optional.empty());
    }

    public QuantizedTensor quantize(Tensor values, Backend backend) {
        return backend.run(
                scales.map(given -> Quantize.of(values, scheme, given)).orElseGet(() -> Quantize.of(values, scheme)));
    }
}
