package dev.fewbits.nd4j;

import static dev.fewbits.testkit.NumericAssertions.assertWithin;

import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyScheme;
import dev.fewbits.testkit.AnyTensor;
import java.util.Arrays;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * Holds GEMM against ND4J's f64 product R of the dequantized operands, which shares no code with it.
 *
 * <p>With u = 2^-24 and S = |A|·|B|ᵀ, a result that is a sum of the products, each of which has met at most n roundings,
 * lies within γ(n)·S of R, where γ(n) = nu / (1 − nu). A dequantized value is two roundings from element × scale × tensor
 * scale, which makes four for a product. {@code exact} adds the one of its result. {@code f32} adds at most K + 1 for the
 * sums, as a segment of length L leaves room for at most K − L others, and four for the scales. One more covers the
 * oracle's own K·2^-53. Normal data keeps everything clear of underflow.
 */
class GemmOracleTest {
    record Side(int rows, Optional<Scheme> scheme, boolean columnMajor, long seed) {}

    @Provide
    Arbitrary<Side> sides() {
        return Combinators.combine(
                        Arbitraries.oneOf(
                                Arbitraries.of(0, 1, 8), Arbitraries.integers().between(2, 70)),
                        AnyScheme.any().optional(0.85),
                        Arbitraries.of(false, true),
                        Arbitraries.longs())
                .as(Side::new);
    }

    @Provide
    Arbitrary<Integer> depths() {
        return Arbitraries.oneOf(
                Arbitraries.of(0, 1, 31, 32, 33, 128, 129),
                Arbitraries.integers().between(2, 300));
    }

    private record Prepared(Operand operand, Tensor values) {
        static Prepared of(Side side, int k) {
            Tensor stored = side.columnMajor
                    ? AnyTensor.seeded(side.seed, k, side.rows)
                    : AnyTensor.seeded(side.seed, side.rows, k);
            Optional<QuantizedTensor> quantized = side.scheme.map(scheme -> scheme.quantize(stored));
            Operand operand = quantized.map(Operand::of).orElseGet(() -> Operand.of(stored));
            return new Prepared(
                    side.columnMajor ? operand.transposed() : operand,
                    quantized.map(QuantizedTensor::dequantize).orElse(stored));
        }

        INDArray matrix(Side side) {
            INDArray stored = Nd4j.createFromArray(values.toFloatArray())
                    .castTo(DataType.DOUBLE)
                    .reshape(values.shape());
            return side.columnMajor ? stored.transpose() : stored;
        }
    }

    @Property(tries = 300, edgeCases = EdgeCasesMode.NONE)
    void exactAndF32AreWithinTheirRoundingsOfTheF64Product(
            @ForAll("sides") Side left, @ForAll("sides") Side right, @ForAll("depths") int k) {
        Prepared a = Prepared.of(left, k);
        Prepared b = Prepared.of(right, k);
        double[] product = new double[left.rows * right.rows];
        double[] magnitude = product;
        // ND4J cannot multiply empty arrays. An empty sum is exactly zero.
        if (product.length > 0 && k > 0) {
            INDArray x = a.matrix(left);
            INDArray y = b.matrix(right).transpose();
            product = x.mmul(y).dup('c').data().asDouble();
            magnitude =
                    Transforms.abs(x).mmul(Transforms.abs(y)).dup('c').data().asDouble();
        }
        Tensor expected = Tensor.of(product, left.rows, right.rows);
        Gemm gemm = Gemm.of(a.operand, b.operand);
        assertWithin(expected, gemm.withAccumulator(Accumulator.EXACT).run(), bound(6, magnitude, expected));
        assertWithin(expected, gemm.withAccumulator(Accumulator.F32).run(), bound(k + 10, magnitude, expected));
    }

    private static Tensor bound(int roundings, double[] magnitude, Tensor like) {
        double gamma = roundings * 0x1p-24 / (1 - roundings * 0x1p-24);
        return Tensor.of(Arrays.stream(magnitude).map(sum -> gamma * sum).toArray(), like.shape());
    }
}
