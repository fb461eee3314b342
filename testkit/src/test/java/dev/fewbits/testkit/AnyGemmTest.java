package dev.fewbits.testkit;

import static dev.fewbits.testkit.NumericAssertions.assertCorrectGemm;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class AnyGemmTest {
    private static final List<AnyGemm> KINDS = List.of(
            AnyGemm.of("bf16", "bf16", Formats.BF16),
            AnyGemm.of("e4m3fn/row", "e5m2/row", Formats.F32),
            AnyGemm.of("mxfp8", "mxfp4", Formats.F16),
            AnyGemm.of("f16", "uint4/group=32/asym", Formats.F32));

    @Provide
    Arbitrary<Gemm> products() {
        return Arbitraries.of(KINDS).flatMap(kind -> kind.upTo(8, 8, 100));
    }

    @Provide
    Arbitrary<GroupedGemm> grouped() {
        return Arbitraries.of(KINDS).flatMap(kind -> kind.groupedUpTo(4, 8, 70));
    }

    private static float[] values(Operand operand) {
        return operand.quantized()
                .map(QuantizedTensor::dequantize)
                .orElse(operand.elements())
                .toFloatArray();
    }

    /** Sums downward in f32, with separate multiplications. */
    private static Tensor byLoops(Gemm gemm, float gain) {
        float[] a = values(gemm.a());
        float[] b = values(gemm.b());
        int n = (int) gemm.n();
        float[] c = new float[(int) gemm.m() * n];
        for (int i = 0; i < c.length; i++) {
            for (int k = gemm.k() - 1; k >= 0; k--) {
                c[i] += a[i / n * gemm.k() + k] * b[i % n * gemm.k() + k];
            }
            c[i] *= gain;
        }
        return Tensor.of(c, gemm.m(), n).cast(gemm.output());
    }

    private static Tensor byLoops(GroupedGemm product, float gain) {
        return Tensor.concat(
                0, product.groups().stream().map(group -> byLoops(group, gain)).toList());
    }

    @Property(tries = 40)
    void aRightKernelPassesAndAWrongOneFails(@ForAll("products") Gemm gemm) {
        assertCorrectGemm(gemm, byLoops(gemm, 1));
        assertThatThrownBy(() -> assertCorrectGemm(gemm, byLoops(gemm, 0.97f)))
                .isInstanceOf(AssertionError.class)
                .hasMessageStartingWith("wrong output");
    }

    @Property(tries = 15)
    void likewiseInGroups(@ForAll("grouped") GroupedGemm product) {
        assertCorrectGemm(product, byLoops(product, 1));
        assertThatThrownBy(() -> assertCorrectGemm(product, byLoops(product, 0.97f)))
                .isInstanceOf(AssertionError.class)
                .hasMessageStartingWith("wrong output");
    }

    @Example
    void operandsThatShowNothingFail() {
        Gemm zeros = Gemm.of(Tensor.of(new float[4], 2, 2), Tensor.of(new float[4], 2, 2));
        assertThatThrownBy(() -> assertCorrectGemm(zeros, zeros.run()))
                .isInstanceOf(AssertionError.class)
                .hasMessageContainingAll("inconclusive", "Gaussian");
    }
}
