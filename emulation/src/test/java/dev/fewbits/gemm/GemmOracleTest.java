package dev.fewbits.gemm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.twins.Samples;
import java.math.BigDecimal;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

/** The documented order of operations, written out again from the parts of each operand, gives the same bits. */
class GemmOracleTest {
    private static final int M = 3;
    private static final int N = 9;

    @Provide
    Arbitrary<Scheme> schemes() {
        return Arbitraries.of(
                        "e4m3fn/tensor",
                        "e4m3fnuz/row",
                        "e5m2/token",
                        "e5m2fnuz/group=24",
                        "e4m3fn/block=4x32",
                        "e2m1/group=32",
                        "bf16/group=32/scale=floor",
                        "int4/group=16/asym",
                        "uint8/row/asym",
                        "int8/column",
                        "mxfp8",
                        "mxfp6-e2m3",
                        "mxfp4/axis=0",
                        "nvfp4")
                .map(Scheme::parse);
    }

    private static long block(QuantizedTensor tensor, int row, int k) {
        long across = tensor.scales().multipliers().columns();
        return row / tensor.scheme().granularity().blockRows() * across
                + k / tensor.scheme().granularity().blockColumns();
    }

    private static float element(QuantizedTensor tensor, int row, int k) {
        double zero = tensor.scales()
                .zeroPoints()
                .map(zeros -> zeros.get(block(tensor, row, k)))
                .orElse(0.0);
        return (float) (tensor.codes().get(row * tensor.codes().columns() + k) - zero);
    }

    private static float scale(QuantizedTensor tensor, int row, int k) {
        return tensor.scales().tensorScale().orElse(1f)
                * (float) tensor.scales().multipliers().get(block(tensor, row, k));
    }

    @Provide
    Arbitrary<ScaleOrder> ordersOutsideTheChip() {
        return Arbitraries.of(ScaleOrder.class).filter(order -> order != ScaleOrder.INSTRUCTION);
    }

    @Property(tries = 300)
    void f32FollowsTheStatedScaleOrder(
            @ForAll("schemes") Scheme left,
            @ForAll("schemes") Scheme right,
            @ForAll @IntRange(max = 100) int k,
            @ForAll("ordersOutsideTheChip") ScaleOrder order,
            @ForAll boolean columnMajor) {
        QuantizedTensor a = left.quantize(Samples.normal(k, M, k));
        QuantizedTensor b = right.quantize(Samples.normal(k + 1, N, k));
        float[] c = Samples.normal(2, M, N).toFloatArray();
        float[] bias = Samples.normal(3, N).toFloatArray();
        float[] expected = new float[M * N];
        for (int i = 0; i < expected.length; i++) {
            expected[i] = inF32(a, i / N, b, i % N, order, c[i]) + bias[i % N];
        }
        // A weight stored as [K, N] and quantized down its columns is the same operand.
        Operand weight = columnMajor
                ? Operand.of(right.transposed()
                                .quantize(Samples.normal(k + 1, N, k).transpose()))
                        .transposed()
                : Operand.of(b);
        Gemm gemm = Gemm.of(Operand.of(a), weight)
                .withAccumulator(Accumulator.F32)
                .withScaleOrder(order)
                .withStart(Tensor.of(c, M, N))
                .withBias(Tensor.of(bias));
        assertThat(gemm.run().toFloatArray()).containsExactly(expected);
        assertThat(gemm.withOutput(Formats.BF16)
                        .run()
                        .sameBits(Tensor.of(expected, M, N).cast(Formats.BF16)))
                .isTrue();
    }

    private static float inF32(QuantizedTensor a, int m, QuantizedTensor b, int n, ScaleOrder order, float c) {
        int length = (int) a.codes().columns();
        float total = c;
        float dot = 0;
        for (int k = 0; k < length; k++) {
            float sa = scale(a, m, k);
            float sb = scale(b, n, k);
            if (order == ScaleOrder.DEQUANTIZE) {
                total = Math.fma(element(a, m, k) * sa, element(b, n, k) * sb, total);
                continue;
            }
            dot = Math.fma(element(a, m, k), element(b, n, k), dot);
            if (k + 1 == length || block(a, m, k) != block(a, m, k + 1) || block(b, n, k) != block(b, n, k + 1)) {
                total += order == ScaleOrder.A_THEN_B
                        ? dot * sa * sb
                        : order == ScaleOrder.B_THEN_A ? dot * sb * sa : dot * (sa * sb);
                dot = 0;
            }
        }
        return total;
    }

    @Property(tries = 100)
    void exactIsTheRealValueRoundedOnce(
            @ForAll("schemes") Scheme left,
            @ForAll("schemes") Scheme right,
            @ForAll @IntRange(max = 70) int k,
            @ForAll boolean wild) {
        Samples kind = wild ? Samples.WILD : Samples.COARSE;
        QuantizedTensor a = left.quantize(kind.tensor(k, Formats.F32, M, k));
        QuantizedTensor b = right.quantize(kind.tensor(k + 1, Formats.F32, N, k));
        Tensor c = kind.tensor(2, Formats.F32, M, N);
        Tensor result = Gemm.of(a, b)
                .withAccumulator(Accumulator.EXACT)
                .withScaleOrder(ScaleOrder.A_THEN_B)
                .withStart(c)
                .run();
        for (int i = 0; i < M * N; i++) {
            BigDecimal sum = new BigDecimal(c.get(i));
            for (int j = 0; j < k; j++) {
                sum = sum.add(new BigDecimal((double) element(a, i / N, j) * scale(a, i / N, j))
                        .multiply(new BigDecimal((double) element(b, i % N, j) * scale(b, i % N, j))));
            }
            assertThat((float) result.get(i)).isEqualTo(sum.floatValue());
        }
    }

    @Property(tries = 30)
    void integerSumsAreExactBeforeScaling(@ForAll @IntRange(min = 1, max = 3000) int k) {
        QuantizedTensor a = Scheme.parse("uint8/token/asym").quantize(Samples.normal(k, M, k));
        QuantizedTensor b = Scheme.parse("int8/row").quantize(Samples.normal(k, M, k));
        float[] result = Gemm.of(a, b).run().toFloatArray();
        for (int i = 0; i < M * M; i++) {
            long dot = 0;
            for (int j = 0; j < k; j++) {
                dot += ((long) element(a, i / M, j)) * ((long) element(b, i % M, j));
            }
            assertThat(result[i]).isEqualTo((float) dot * scale(a, i / M, 0) * scale(b, i % M, 0));
        }
    }
}
