package dev.fewbits.hip.internal.probe;

import dev.fewbits.gemm.Gemm;
import dev.fewbits.hip.internal.kernels.Instruction;
import dev.fewbits.internal.gemm.ChipSteps;
import dev.fewbits.internal.gemm.Product;
import dev.fewbits.internal.gemm.Row;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A dot product, decoded, and what the instruction made of it.
 *
 * @param result its f32 bits
 */
record Observation(Dot dot, Row a, Row b, int result) {
    // A wave's tile. Only the diagonal is used, so a larger one would cost more than its launches save.
    private static final int SIDE = 32;

    static List<Observation> of(Instruction instruction, Function<Gemm, Tensor> unit, List<Dot> dots) {
        List<Observation> all = new ArrayList<>();
        for (int from = 0; from < dots.size(); from += SIDE) {
            List<Dot> some = dots.subList(from, Math.min(from + SIDE, dots.size()));
            int side = some.size();
            Gemm gemm = Dot.together(instruction, some);
            Tensor results = unit.apply(gemm);
            Product product = new Product(gemm);
            List<Row> left = product.a.readAll();
            List<Row> right = product.b.readAll();
            for (int i = 0; i < side; i++) {
                all.add(new Observation(
                        some.get(i), left.get(i), right.get(i), (int) results.code((long) i * side + i)));
            }
        }
        return all;
    }

    boolean fits(ChipSteps model) {
        return Float.floatToRawIntBits(model.sum(a, b, 0, a.values.length, Float.intBitsToFloat(dot.c()))) == result;
    }

    /** How far the result is from the real sum, over the sum of the terms' magnitudes; 0 near the ends of f32's range. */
    double error() {
        double sum = Float.intBitsToFloat(dot.c());
        double magnitudes = Math.abs(sum);
        for (int k = 0; k < a.values.length; k++) {
            sum += a.scaledValue(k) * b.scaledValue(k);
            magnitudes += Math.abs(a.scaledValue(k) * b.scaledValue(k));
        }
        return magnitudes > 0x1p-60 && magnitudes < 0x1p100
                ? Math.abs(Float.intBitsToFloat(result) - sum) / magnitudes
                : 0;
    }

    /** The codes of A and B, those of their scales if there are any, c and the result, all in hex. */
    String line() {
        return Stream.of(dot.a(), dot.b(), dot.scalesA(), dot.scalesB(), new int[] {dot.c()}, new int[] {result})
                .filter(codes -> codes.length > 0)
                .map(codes -> IntStream.of(codes).mapToObj(Integer::toHexString).collect(Collectors.joining(",")))
                .collect(Collectors.joining(" "));
    }
}
