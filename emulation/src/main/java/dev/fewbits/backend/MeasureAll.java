package dev.fewbits.backend;

import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;

/**
 * A {@link Measure} for each of several schemes, with the sums that each gives alone, for which a backend needs to fetch
 * the source only once.
 */
public record MeasureAll(Tensor source, List<Scheme> schemes) implements Request<MeasureAll.Result> {
    /** The sums of each scheme in turn. */
    public record Result(List<ErrorSums> sums) {}

    public MeasureAll {
        schemes = List.copyOf(schemes);
        schemes.forEach(scheme -> Quantize.of(source, scheme));
    }

    /** The same work as a request for each scheme. */
    public List<Measure> parts() {
        return schemes.stream()
                .map(scheme -> new Measure(Quantize.of(source, scheme)))
                .toList();
    }

    @Override
    public Class<Result> resultType() {
        return Result.class;
    }
}
