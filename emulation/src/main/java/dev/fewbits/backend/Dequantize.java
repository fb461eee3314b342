package dev.fewbits.backend;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;

/**
 * Works out the values in f32, then rounds them to nearest-even in {@code format}, where finite values saturate. Every
 * NaN comes out as the positive quiet NaN.
 */
public record Dequantize(QuantizedTensor source, Format format) implements Request<Tensor> {
    public Dequantize {
        if (!(format instanceof FloatFormat) || format.min() > 0) {
            throw new BadInputException("cannot dequantize to " + format + ": use a float format such as f32 or bf16");
        }
    }

    @Override
    public Class<Tensor> resultType() {
        return Tensor.class;
    }
}
