package dev.fewbits.internal.engine;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.quant.ScaleRule;
import java.lang.foreign.SegmentAllocator;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The vector backend for a program that may be brief. Loading and compiling the SIMD loops costs as much as the scalar twin
 * needs for some millions of elements, so the twin runs until the program's requests add up to that.
 */
record ScalarFirst(Backend scalar, Backend vector, long elements) implements Backend {
    private static final AtomicLong DONE = new AtomicLong();

    // The twin does about so many multiply-adds in the time that it takes for an element.
    private static final int PRODUCTS_PER_ELEMENT = 8;

    @Override
    public String name() {
        return vector.name();
    }

    @Override
    public Optional<String> refusal(Request<?> request) {
        return vector.refusal(request);
    }

    @Override
    public <R> R run(Request<R> request, SegmentAllocator memory) {
        boolean early = DONE.get() < elements
                && refusal(request).isEmpty()
                && DONE.addAndGet((long) Math.min(work(request), (double) elements)) < elements;
        return (early ? scalar : vector).run(request, memory);
    }

    private static double work(Request<?> request) {
        return switch (request) {
            case Cast cast -> cast.source().size();
            case Quantize quantize ->
                quantize.source().size()
                        * (quantize.scheme().scaleRule().method() == ScaleRule.Method.MSE ? 16.0 : 1.0);
            case Dequantize dequantize -> dequantize.source().codes().size();
            case Measure measure -> work(measure.quantization());
            case MeasureAll all ->
                all.parts().stream().mapToDouble(ScalarFirst::work).sum();
            case Compare compare -> compare.reference().size();
            case CompareQuantized compare -> compare.reference().size();
            case Gemm gemm -> ((double) gemm.m() * gemm.n() / PRODUCTS_PER_ELEMENT + gemm.m() + gemm.n()) * gemm.k();
            case GroupedGemm grouped ->
                grouped.groups().stream().mapToDouble(ScalarFirst::work).sum();
            default -> Double.POSITIVE_INFINITY;
        };
    }

    @Override
    public String toString() {
        return name();
    }
}
