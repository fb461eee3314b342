package dev.fewbits.internal.engine;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.JavaBackends;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.rule.ElementTrace;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Quantizer;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.quant.SchemeDifference;
import dev.fewbits.tensor.Caster;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;

/** Serves the packages below with the Java backends. */
public final class BuiltIn implements JavaBackends, Caster, Quantizer {
    @Override
    public Backend scalar(int threads) {
        return JavaBackend.scalar(threads);
    }

    @Override
    public Backend vector(int threads) {
        return JavaBackend.vector(threads);
    }

    @Override
    public Backend vectorAfter(long elements, int threads) {
        return new ScalarFirst(scalar(threads), vector(threads), elements);
    }

    @Override
    public Tensor cast(Tensor source, Format format, Overflow overflow, SegmentAllocator memory) {
        return Backends.java().run(new Cast(source, format, Rounding.NEAREST_EVEN, overflow, 0), memory);
    }

    @Override
    public QuantizedTensor quantize(Tensor source, Scheme scheme, SegmentAllocator memory) {
        return Backends.java().run(Quantize.of(source, scheme), memory);
    }

    @Override
    public QuantizedTensor quantize(Tensor source, Scheme scheme, Scales given) {
        return Backends.java().run(Quantize.of(source, scheme, given));
    }

    @Override
    public Tensor dequantize(QuantizedTensor source, Format format, SegmentAllocator memory) {
        return Backends.java().run(new Dequantize(source, format), memory);
    }

    @Override
    public SchemeDifference.Computation retrace(Tensor source, QuantizedTensor quantized, long index) {
        return ElementTrace.of(source, quantized, index);
    }
}
