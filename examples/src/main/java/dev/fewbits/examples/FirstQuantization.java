package dev.fewbits.examples;

import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.util.Random;

/** Quantizes a matrix and measures what that cost. */
final class FirstQuantization {
    private FirstQuantization() {}

    static void main() {
        double[] values = new Random(0).doubles(256 * 256, -1, 1).toArray();
        Tensor w = Tensor.of(values, 256, 256);
        QuantizedTensor q = Scheme.parse("mxfp4").quantize(w);
        System.out.printf("%s: %.1f dB%n", q, Sqnr.between(w, q));
    }
}
