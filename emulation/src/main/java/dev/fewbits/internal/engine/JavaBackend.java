package dev.fewbits.internal.engine;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.cpu.Elementwise;
import dev.fewbits.internal.cpu.Quantizing;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.gemm.Multiplying;
import dev.fewbits.internal.gemm.ScalarGemm;
import dev.fewbits.internal.rule.UnusableValue;
import dev.fewbits.internal.vector.PanelGemm;
import dev.fewbits.internal.vector.VectorTileKernels;
import dev.fewbits.internal.work.Workers;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** The pure-Java backend. Its scalar and vector forms divide the work alike and differ only in their kernels. */
final class JavaBackend implements Backend {
    private static final Set<Class<?>> KNOWN_REQUESTS = Set.of(
            Cast.class,
            Quantize.class,
            Dequantize.class,
            Measure.class,
            MeasureAll.class,
            Compare.class,
            CompareQuantized.class,
            Gemm.class,
            GroupedGemm.class);

    private final String name;
    private final Elementwise elementwise;
    private final Quantizing quantizing;
    private final Multiplying multiplying;

    private JavaBackend(String name, int threads, IntFunction<TileKernels> kernels, Multiplying.Engine engine) {
        this.name = name;
        Workers workers = new Workers(threads);
        elementwise = new Elementwise(workers, kernels);
        quantizing = new Quantizing(workers, kernels);
        multiplying = new Multiplying(workers, kernels, engine);
    }

    static Backend scalar(int threads) {
        return new JavaBackend("scalar", threads, TileKernels::new, ScalarGemm::multiply);
    }

    /** Call this only when the incubator module is present. */
    static Backend vector(int threads) {
        return new JavaBackend("vector", threads, VectorTileKernels::new, PanelGemm::multiply);
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Optional<String> refusal(Request<?> request) {
        List<Gemm> products = switch (request) {
            case Gemm gemm -> List.of(gemm);
            case GroupedGemm grouped -> grouped.groups();
            default -> List.of();
        };
        if (products.stream().anyMatch(gemm -> gemm.accumulator().equals(Accumulator.NATIVE))) {
            return Optional.of("the native accumulator is a device's own, and the " + name
                    + " backend has none: use a GPU backend, or another accumulator");
        }
        return KNOWN_REQUESTS.contains(request.getClass())
                ? Optional.empty()
                : Optional.of("the " + name + " backend does not know "
                        + request.getClass().getName());
    }

    @Override
    public <R> R run(Request<R> request, SegmentAllocator memory) {
        refusal(request).ifPresent(reason -> {
            throw new UnavailableException(reason);
        });
        Object result = switch (request) {
            case Cast cast -> elementwise.cast(cast, memory);
            case Quantize quantize -> locatingBadValues(quantize, () -> quantizing.quantize(quantize, memory));
            case Measure(Quantize quantize) -> locatingBadValues(quantize, () -> quantizing.measure(quantize));
            case MeasureAll all -> new MeasureAll.Result(measure(all));
            case Dequantize dequantize -> elementwise.dequantize(dequantize, memory);
            case Compare compare -> elementwise.compare(compare);
            case CompareQuantized compare -> elementwise.compare(compare);
            case Gemm gemm -> multiplying.run(gemm.parts(), gemm.output(), gemm.shape(), memory);
            case GroupedGemm grouped -> multiplying.run(grouped.parts(), grouped.output(), grouped.shape(), memory);
            default -> throw new AssertionError(request);
        };
        return request.resultType().cast(result);
    }

    private List<ErrorSums> measure(MeasureAll request) {
        try {
            return quantizing.measure(request);
        } catch (UnusableValue e) {
            // One by one, the first scheme that refuses a value names it.
            return request.parts().stream().map(this::run).toList();
        }
    }

    private static Object locatingBadValues(Quantize request, Supplier<Object> work) {
        try {
            return work.get();
        } catch (UnusableValue e) {
            throw UnusableValue.locate(request.source(), request.scheme());
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
