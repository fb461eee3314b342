package dev.fewbits.examples;

import dev.fewbits.nd4j.Gptq;
import dev.fewbits.nd4j.Hessian;
import dev.fewbits.nd4j.NdArrays;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Quantizes a layer that is held in ND4J arrays, by plain rounding and by GPTQ. */
final class WithNd4j {
    private WithNd4j() {}

    static void main() {
        Nd4j.getRandom().setSeed(0);
        INDArray weights = Nd4j.randn(64, 128);
        // Inputs that move together, as real ones do, are what GPTQ gains from.
        INDArray mixing = Nd4j.randn(32, 128);
        INDArray calibration = Nd4j.randn(512, 32).mmul(mixing).add(Nd4j.randn(512, 128));
        INDArray inputs = Nd4j.randn(256, 32).mmul(mixing).add(Nd4j.randn(256, 128));
        INDArray exact = inputs.mmul(weights.transpose());

        Scheme scheme = Scheme.parse("int4/group=32");
        QuantizedTensor rounded = NdArrays.quantize(weights, scheme);
        QuantizedTensor solved = Gptq.of(Hessian.of(calibration)).quantize(weights, scheme);
        System.out.printf(
                "output SQNR: rounded %.1f dB, GPTQ %.1f dB%n",
                NdArrays.sqnr(exact, NdArrays.gemm(inputs, rounded)),
                NdArrays.sqnr(exact, NdArrays.gemm(inputs, solved)));
    }
}
