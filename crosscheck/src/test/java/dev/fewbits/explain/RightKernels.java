package dev.fewbits.explain;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;

/** How far right kernels get from the real product, measured by plain loops in f64. */
final class RightKernels {
    private final double[] exact;
    private final Gemm gemm;

    RightKernels(Gemm gemm) {
        this.gemm = gemm;
        float[] a = values(gemm.a());
        float[] b = values(gemm.b());
        int n = (int) gemm.n();
        int k = gemm.k();
        exact = new double[(int) gemm.m() * n];
        for (int i = 0; i < exact.length; i++) {
            for (int step = 0; step < k; step++) {
                exact[i] += (double) a[i / n * k + step] * b[i % n * k + step];
            }
        }
    }

    private static float[] values(Operand operand) {
        return operand.quantized()
                .map(QuantizedTensor::dequantize)
                .orElse(operand.elements())
                .toFloatArray();
    }

    /** The real values after a change, rounded to a type. */
    Tensor changed(Format type, DoubleUnaryOperator change) {
        return Tensor.of(Arrays.stream(exact).map(change).toArray(), gemm.shape())
                .cast(type);
    }

    /** Minus infinity if the output is not finite. */
    double decibels(Tensor output) {
        double signal = 0;
        double noise = 0;
        for (int i = 0; i < exact.length; i++) {
            signal += exact[i] * exact[i];
            noise += Math.pow(output.get(i) - exact[i], 2);
        }
        return Double.isFinite(noise) ? 10 * Math.log10(signal / noise) : Double.NEGATIVE_INFINITY;
    }

    /** Of the accumulators that keep the bits of f32. Leaving out those that keep 13 only makes more faults count. */
    double worstDecibels(Format type) {
        List<String> chips = gemm.a().elements().format().bits() > Byte.SIZE
                ? List.of("cdna3", "hopper", "ada")
                : List.of("cdna3", "blackwell");
        return Stream.concat(Stream.of("f32"), chips.stream())
                .flatMap(name -> under(name, gemm, type).stream())
                .mapToDouble(this::decibels)
                .min()
                .orElseThrow();
    }

    /** Empty if the accumulator has no model for the operands. */
    static Optional<Tensor> under(String accumulator, Gemm gemm, Format type) {
        try {
            return Optional.of(gemm.withOutput(type)
                    .withAccumulator(Accumulator.parse(accumulator))
                    .run());
        } catch (BadInputException noSuchModel) {
            return Optional.empty();
        }
    }
}
