package dev.fewbits.backend;

import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;

/** Sums the error of a quantized tensor's f32 values, without holding a dequantized copy. */
public record CompareQuantized(Tensor reference, QuantizedTensor test) implements Request<ErrorSums> {
    public CompareQuantized {
        Shapes.requireEqual(reference.shape(), test.shape());
    }

    @Override
    public Class<ErrorSums> resultType() {
        return ErrorSums.class;
    }
}
