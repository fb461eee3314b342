package dev.fewbits.sqnr;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;

/**
 * Measures what each of several schemes costs. Each is quantized and measured in one fused pass, a few kilobytes at a
 * time, so memory use does not grow with the tensor.
 */
public final class Sweep {
    private final List<Scheme> schemes;
    private final Backend backend;

    private Sweep(List<Scheme> schemes, Backend backend) {
        this.schemes = List.copyOf(schemes);
        this.backend = backend;
    }

    public static Sweep of(Scheme... schemes) {
        return of(List.of(schemes), Backends.java());
    }

    public static Sweep of(List<Scheme> schemes, Backend backend) {
        return new Sweep(schemes, backend);
    }

    /**
     * One result per scheme, in their order.
     *
     * @throws dev.fewbits.formats.BadInputException if a scheme refuses a value of the tensor
     */
    public List<Measurement> measure(Tensor source) {
        return schemes.stream()
                .map(scheme -> new Measurement(
                        scheme,
                        ErrorStats.of(backend.run(new Measure(Quantize.of(source, scheme)))),
                        scheme.bitsPerWeight(source.shape())))
                .toList();
    }
}
