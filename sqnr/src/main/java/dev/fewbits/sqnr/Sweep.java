package dev.fewbits.sqnr;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Measures what each of several schemes costs. All are quantized and measured in one fused pass over the tensor, a few
 * kilobytes at a time, so memory use does not grow with it.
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
        MeasureAll all = new MeasureAll(source, schemes);
        List<ErrorSums> sums = backend.refusal(all).isEmpty()
                ? backend.run(all).sums()
                : all.parts().stream().map(backend::run).toList();
        return IntStream.range(0, sums.size())
                .mapToObj(i -> new Measurement(
                        schemes.get(i),
                        ErrorStats.of(sums.get(i)),
                        schemes.get(i).bitsPerWeight(source.shape())))
                .toList();
    }
}
