package dev.fewbits.sqnr;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.tensor.Tensor;

/** The classical bound for a sum in any order: (1 + u)^n − 1 times the sum of the terms' magnitudes. */
final class AnyOrderBound {
    // Besides its K additions, a term may be rounded when it is dequantized, multiplied, scaled, and joined to c and
    // the bias.
    private static final int OTHER_ROUNDINGS = 10;

    private AnyOrderBound() {}

    static void analyze(Gemm gemm, BoundSink estimates) {
        Operand a = Operand.of(values(gemm, gemm.a()));
        Operand b = Operand.of(values(gemm, gemm.b()));
        float[] exact = gemm.withOperands(a, b)
                .withScaleOrder(ScaleOrder.DEQUANTIZE)
                .withAccumulator(Accumulator.EXACT)
                .withOutput(Formats.F32)
                .run()
                .toFloatArray();
        Gemm magnitudes = Gemm.of(magnitudes(a.elements()), magnitudes(b.elements()));
        magnitudes = gemm.start()
                .map(AnyOrderBound::magnitudes)
                .map(magnitudes::withStart)
                .orElse(magnitudes);
        magnitudes = gemm.bias()
                .map(AnyOrderBound::magnitudes)
                .map(magnitudes::withBias)
                .orElse(magnitudes);
        float[] sums = magnitudes.run().toFloatArray();
        int roundings = gemm.k() + OTHER_ROUNDINGS;
        double growth = Math.expm1(roundings * 0x1p-24);
        for (int i = 0; i < exact.length; i++) {
            // The sum of magnitudes was itself rounded, and may be too small by the same factor.
            double error = sums[i] * growth * (1 + 2 * growth) + roundings * 0x1p-149;
            Estimate result = new Estimate(exact[i], error).rounded().roundedTo(gemm.output());
            estimates.put(i, result.value(), result.error());
        }
    }

    private static Tensor values(Gemm gemm, Operand operand) {
        return operand.quantized()
                .map(tensor -> tensor.dequantize(gemm.dequantizedFormat()))
                .orElse(operand.elements());
    }

    private static Tensor magnitudes(Tensor tensor) {
        float[] values = tensor.toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] = Math.abs(values[i]);
        }
        return Tensor.of(values, tensor.shape());
    }
}
