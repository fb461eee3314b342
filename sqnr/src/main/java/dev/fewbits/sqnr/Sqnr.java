package dev.fewbits.sqnr;

import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;

/**
 * The signal-to-quantization-noise ratio in decibels: 20·log10(‖reference‖ / ‖reference − test‖), summed in double.
 * {@link ErrorStats#sqnrDb()} defines the edge cases.
 */
public final class Sqnr {
    private Sqnr() {}

    /** Between the exact values of two tensors of one shape. */
    public static double between(Tensor reference, Tensor test) {
        return ErrorStats.between(reference, test).sqnrDb();
    }

    /** Against a quantized tensor's f32 values. */
    public static double between(Tensor reference, QuantizedTensor test) {
        return ErrorStats.between(reference, test).sqnrDb();
    }

    public static double between(float[] reference, float[] test) {
        return between(Tensor.of(reference), Tensor.of(test));
    }

    /** What a scheme costs on a tensor, found without keeping the codes. */
    public static double of(Tensor source, Scheme scheme) {
        return Sweep.of(scheme).measure(source).getFirst().errors().sqnrDb();
    }
}
