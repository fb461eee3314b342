package dev.fewbits.sqnr;

import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.ToDoubleFunction;

/** Seeded f32 tensors. */
final class Draw {
    private Draw() {}

    static Tensor normal(long seed, long... shape) {
        return from(seed, SplittableRandom::nextGaussian, shape);
    }

    static Tensor from(long seed, ToDoubleFunction<SplittableRandom> distribution, long... shape) {
        SplittableRandom random = new SplittableRandom(seed);
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) distribution.applyAsDouble(random);
        }
        return Tensor.of(values, shape);
    }

    /** The values quantized to a scheme, or cast to a bare format. */
    static Operand operand(Tensor values, String schemeOrFormat) {
        return schemeOrFormat.matches(".*/.*|mx.*|nv.*")
                ? Operand.of(Scheme.parse(schemeOrFormat).quantize(values))
                : Operand.of(values.cast(Format.parse(schemeOrFormat)));
    }
}
