package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Grouped GEMMs with an empty group and ragged ones, multiplied by plain loops. */
@Tag("slow")
class GroupedFaultsTest {
    private static final GroupEnds ENDS = GroupEnds.of(5, 5, 22, 40);

    private static List<Operand> experts(String scheme) {
        return IntStream.range(1, 5)
                .mapToObj(side -> SeededOperands.of(scheme, "signed", side, 16, 96))
                .toList();
    }

    private static GroupedGemm product(String a, GroupEnds ends, List<Operand> experts) {
        return GroupedGemm.of(ends.cut(SeededOperands.of(a, "signed", 0, 40, 96), 0), experts);
    }

    private static Tensor byLoops(GroupedGemm product, Format type) {
        return Tensor.concat(
                0,
                product.groups().stream()
                        .filter(group -> group.m() > 0)
                        .map(group -> new RightKernels(group).changed(type, value -> value))
                        .toList());
    }

    private static Diagnosis explain(GroupedGemm meant, GroupedGemm done) {
        return Explainer.sampling().gemm(meant, byLoops(done, Formats.BF16));
    }

    @ParameterizedTest
    @CsvSource({"e4m3fn/row, e5m2/row", "e5m2fnuz/tensor, e4m3fnuz/tensor", "bf16, bf16"})
    void aRightOutputIsCorrect(String a, String b) {
        GroupedGemm product = product(a, ENDS, experts(b));
        assertThat(explain(product, product).verdict()).isEqualTo(Verdict.CORRECT);
    }

    @ParameterizedTest
    @CsvSource({"e4m3fn/tensor", "e4m3fn/row", "e4m3fn/group=32"})
    void everyExpertHasTheFirstOnesScales(String scheme) {
        List<Operand> experts = experts(scheme);
        QuantizedTensor first = experts.getFirst().quantized().orElseThrow();
        List<Operand> used = experts.stream()
                .map(each -> Operand.of(QuantizedTensor.of(first.scheme(), each.elements(), first.scales())))
                .toList();
        assertThat(Named.ids(explain(product("e5m2/row", ENDS, experts), product("e5m2/row", ENDS, used))))
                .containsExactly("expert-scale");
    }

    @Test
    void twoExpertsHaveEachOthersWeights() {
        List<Operand> experts = experts("e4m3fn/row");
        List<Operand> used = List.of(experts.get(0), experts.get(1), experts.get(3), experts.get(2));
        assertThat(Named.ids(explain(product("bf16", ENDS, experts), product("bf16", ENDS, used))))
                .contains("expert-weights")
                .doesNotContain("expert-scale");
    }

    @ParameterizedTest
    @CsvSource({"6, 6, 23", "5, 5, 16", "16, 16, 32", "0, 5, 5"})
    void groupsEndElsewhere(long first, long second, long third) {
        List<Operand> experts = experts("bf16");
        GroupEnds used = GroupEnds.of(first, second, third, 40);
        assertThat(Named.ids(explain(product("bf16", ENDS, experts), product("bf16", used, experts))))
                .contains("group-offsets");
    }

    @Test
    void aFaultOfEveryGroupIsNamedOnce() {
        GroupedGemm product = product("bf16", ENDS, experts("bf16"));
        GroupedGemm cut = product.map(
                group -> Gemm.of(group.a().slice(1, 0, 64), group.b().slice(1, 0, 64)));
        assertThat(Named.ids(explain(product, cut))).containsExactly("k-tail-dropped");
    }

    @Test
    void oneBadElementInTheSmallestGroupIsFound() {
        GroupedGemm product = product("bf16", ENDS, experts("bf16"));
        float[] values = byLoops(product, Formats.F32).toFloatArray();
        values[new Random(1).nextInt(5 * 16)] *= 1.01f;
        Diagnosis diagnosis = Explainer.sampling().gemm(product, Tensor.of(values));
        assertThat(diagnosis.verdict()).isEqualTo(Verdict.UNEXPLAINED);
        assertThat(diagnosis.errors().bad()).isEqualTo(1);
    }

    private static GroupedGemm gradient(long... ends) {
        GroupEnds cuts = GroupEnds.of(ends);
        return GroupedGemm.of(
                cuts.cut(SeededOperands.of("e5m2", "signed", 0, 16, 200), 1),
                cuts.cut(SeededOperands.of("e4m3fn", "signed", 1, 24, 200), 1));
    }

    @Test
    void groupsThatCutK() {
        GroupedGemm meant = gradient(70, 70, 200);
        assertThat(explain(meant, meant).verdict()).isEqualTo(Verdict.CORRECT);
        assertThat(Named.ids(explain(meant, gradient(64, 64, 200)))).contains("group-offsets");
    }

    @Test
    void theGradientOfAnExpertWithoutTokensMustBeZero() {
        GroupedGemm meant = gradient(70, 70, 200);
        float[] values = byLoops(meant, Formats.F32).toFloatArray();
        values[16 * 24 + 3] = 1e-30f;
        assertThat(Explainer.sampling().gemm(meant, Tensor.of(values)).verdict())
                .isEqualTo(Verdict.UNEXPLAINED);
    }
}
