package dev.fewbits.sqnr;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.OptionalInt;

/** The classical bound for a sum in any order: (1 + u)^n − 1 times the sum of the terms' magnitudes. */
final class AnyOrderBound {
    // Besides its K additions, a term may be rounded when it is dequantized, multiplied, scaled, and joined to c and
    // the bias.
    private static final int OTHER_ROUNDINGS = 10;

    private static final int BLOCK = 32;

    private AnyOrderBound() {}

    static void analyze(Gemm gemm, BoundSink estimates) {
        analyze(gemm, OptionalInt.empty(), estimates);
    }

    /** @param trustedBits how far below the largest product of its block each product is right, if not all the way */
    static void analyze(Gemm gemm, OptionalInt trustedBits, BoundSink estimates) {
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
        double[] cuts = trustedBits.isPresent() ? cuts(magnitudes, trustedBits.getAsInt()) : new double[exact.length];
        for (int i = 0; i < exact.length; i++) {
            // The sum of magnitudes was itself rounded, and may be too small by the same factor.
            double error = sums[i] * growth * (1 + 2 * growth) + cuts[i] * (1 + growth) + roundings * 0x1p-149;
            Estimate result = new Estimate(exact[i], error).rounded().roundedTo(gemm.output());
            estimates.put(i, result.value(), result.error());
        }
    }

    private static double[] cuts(Gemm magnitudes, int bits) {
        float[] a = magnitudes.a().elements().toFloatArray();
        float[] b = magnitudes.b().elements().toFloatArray();
        int k = magnitudes.k();
        int n = Math.toIntExact(magnitudes.n());
        double[] cuts = new double[Math.toIntExact(magnitudes.m() * n)];
        Arrays.parallelSetAll(cuts, index -> {
            double sum = 0;
            for (int from = 0; from < k; from += BLOCK) {
                double largest = 0;
                for (int i = from; i < Math.min(from + BLOCK, k); i++) {
                    largest = Math.max(largest, (double) a[index / n * k + i] * b[index % n * k + i]);
                }
                sum += largest;
            }
            return Math.scalb(sum * BLOCK, -bits);
        });
        return cuts;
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
