package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is said where the data say little. */
class UndecidedTest {
    private static void assertInconclusive(Gemm gemm, String reason) {
        Diagnosis diagnosis = Explainer.sampling().gemm(gemm, gemm.run());
        assertThat(diagnosis.verdict()).isEqualTo(Verdict.INCONCLUSIVE);
        assertThat(diagnosis.summary()).contains(reason);
        assertThat(diagnosis.separatingInput())
                .hasValueSatisfying(input -> assertThat(input).contains("Gaussian"));
    }

    @Test
    void zerosShowNothing() {
        assertInconclusive(
                Gemm.of(
                        Tensor.of(new float[256], 4, 64),
                        SeededOperands.of("f32", "signed", 1, 4, 64).elements()),
                "zero");
    }

    @Test
    void sumsThatCancelShowNothing() {
        float[] a = SeededOperands.of("f32", "positive", 0, 4, 4096).elements().toFloatArray();
        float[] b = SeededOperands.of("f32", "positive", 1, 4, 4096).elements().toFloatArray();
        for (int i = 0; i < a.length; i++) {
            if (i % 4096 >= 2048) {
                a[i] = a[i - 2048];
                b[i] = -b[i - 2048] * (1 + 0x1p-20f);
            }
        }
        assertInconclusive(Gemm.of(Tensor.of(a, 4, 4096), Tensor.of(b, 4, 4096)), "cancel");
    }

    @ParameterizedTest
    @CsvSource({"bf16, 64", "bf16, 104", "int8/row, 128", "f16 int4/group=32, 128"})
    void anOutputOfNaNsGetsNoCauseThatTheInputsRuleOut(String schemes, int k) {
        float[] values = new float[256];
        Arrays.fill(values, Float.NaN);
        Diagnosis diagnosis =
                Explainer.sampling().gemm(PlainKernel.of(schemes, 16, 16, k, Formats.F32, 1).gemm, Tensor.of(values));
        // Only a K that ends within a step leaves padding to read.
        assertThat(Named.ids(diagnosis))
                .contains("dead-tiles")
                .isSubsetOf("dead-tiles", k % 64 == 0 ? "" : "padding-read");
    }
}
