package dev.fewbits.quant;

import dev.fewbits.formats.Format;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;

/**
 * What this package's own methods need of the Java backend, which lies above it and provides it as a service. Programs
 * neither call nor implement it.
 */
public interface Quantizer {
    QuantizedTensor quantize(Tensor source, Scheme scheme, SegmentAllocator memory);

    QuantizedTensor quantize(Tensor source, Scheme scheme, Scales given);

    Tensor dequantize(QuantizedTensor source, Format format, SegmentAllocator memory);

    /** How the element at a row-major index was quantized, under scales found from the data. */
    SchemeDifference.Computation retrace(Tensor source, QuantizedTensor quantized, long index);
}
