package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.explain.Diagnosis.Match;
import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What passes as correct, and what is said of an output that nothing explains. */
class ExplainerTest {
    private static final Explainer EXPLAINER = Explainer.sampling();

    private static Gemm gemm(String schemes, int m, int n, int k) {
        return PlainKernel.of(schemes, m, n, k, Formats.F32, 1).gemm;
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            e4m3fn/row,   hopper,             f32
            e4m3fn/row,   hopper/promote=128, bf16
            e5m2,         ada/promote=64,     f32
            e4m3fnuz/row, cdna3,              f32
            bf16,         f32,                f32
            nvfp4,        blackwell,          f32
            int8/row,     integer,            f16
            """)
    void theAccumulatorOfACorrectOutputIsNamed(String schemes, String accumulator, String type) {
        Gemm gemm = gemm(schemes, 16, 16, 320);
        Tensor output = gemm.withAccumulator(Accumulator.parse(accumulator))
                .withOutput(Format.parse(type))
                .run();
        Match match = EXPLAINER.gemm(gemm, output).match().orElseThrow();
        assertThat(match.accumulators()).contains(accumulator);
        assertThat(match.elements()).isEqualTo(256);
        assertThat(match.bitExact()).isTrue();
    }

    @Test
    void theLooseBoundOfANarrowAccumulatorPassesNothing() {
        Gemm gemm = gemm("e4m3fn", 4, 4, 2048);
        Gemm onHopper = gemm.withAccumulator(Accumulator.parse("hopper"));
        float[] values = onHopper.run().toFloatArray();
        IntStream.range(0, values.length).forEach(i -> values[i] *= 1.02f);
        Tensor output = Tensor.of(values, 4, 4);
        assertThat(GemmBound.of(onHopper).check(output).outside()).isZero();
        assertThat(EXPLAINER.gemm(onHopper, output).verdict()).isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void whatIsKnownOfAnUnexplainedOutput() {
        Gemm gemm = gemm("int8", 64, 8, 16);
        float[] values = gemm.run().toFloatArray();
        IntStream.range(0, values.length)
                .filter(i -> i / 8 % 16 >= 12 && i % 8 >= 6)
                .forEach(i -> values[i] += 64);
        ErrorMap errors = EXPLAINER.gemm(gemm, Tensor.of(values, 64, 8)).errors();
        assertThat(errors.bad()).isEqualTo(32);
        assertThat(errors.firstBad()).contains(new ErrorMap.Element(102, values[102] - 64, values[102]));
        assertThat(errors.bias()).isEqualTo(4);
        assertThat(errors.rowPattern()).isEqualTo("16 of 64 rows: 12-15 of every 16");
        assertThat(errors.columnPattern()).isEqualTo("2 of 8 columns: 6-7");
        assertThat(errors.tiles().get(6).get(7))
                .extracting("row", "column", "bad")
                .containsExactly(12, 7, 2L);
    }

    @Test
    void aNaNInAnOperandMustReachTheOutput() {
        Tensor a = Tensor.of(new float[] {1, Float.NaN, 1, 2}, 2, 2);
        Gemm gemm = Gemm.of(a, Tensor.of(new float[] {1, 1}, 1, 2));
        assertThat(EXPLAINER.gemm(gemm, Tensor.of(new float[] {Float.NaN, 3})).verdict())
                .isEqualTo(Verdict.CORRECT);
        assertThat(EXPLAINER.gemm(gemm, Tensor.of(new float[] {1, 3})).verdict())
                .isNotEqualTo(Verdict.CORRECT);
    }

    @Test
    void anOverflowOfF16IsInfinityAndNothingElse() {
        Gemm gemm = Gemm.of(Tensor.of(new float[] {300}, 1, 1), Tensor.of(new float[] {300, 1}, 2, 1));
        assertThat(EXPLAINER.gemm(gemm, gemm.withOutput(Formats.F16).run()).verdict())
                .isEqualTo(Verdict.CORRECT);
        assertThat(EXPLAINER
                        .gemm(gemm, Tensor.of(new float[] {1, 300}).cast(Formats.F16))
                        .verdict())
                .isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void aWidenedOutputIsCorrectOnceItsTypeIsStated() {
        Gemm gemm = gemm("bf16", 8, 8, 32);
        Tensor widened = gemm.withOutput(Formats.BF16).run().cast(Formats.F32);
        assertThat(Named.ids(EXPLAINER.gemm(gemm, widened))).containsExactly("double-rounding");
        assertThat(EXPLAINER.gemm(gemm.withOutput(Formats.BF16), widened).verdict())
                .isEqualTo(Verdict.CORRECT);
    }

    @Test
    void aBatchIsJudgedMatrixByMatrix() {
        Gemm flat = gemm("bf16", 16, 16, 24);
        Gemm gemm = Gemm.of(
                flat.a().elements().reshape(2, 8, 24), flat.b().elements().reshape(2, 8, 24));
        Tensor right = gemm.run();
        assertThat(EXPLAINER.gemm(gemm, right).verdict()).isEqualTo(Verdict.CORRECT);
        Tensor half = Tensor.concat(0, List.of(right.slice(0, 0, 1), Tensor.of(new float[64], 1, 8, 8)));
        Diagnosis diagnosis = EXPLAINER.gemm(gemm, half);
        assertThat(Named.ids(diagnosis)).contains("dead-tiles");
        assertThat(diagnosis.notes()).anyMatch(note -> note.endsWith("the wrong ones are: 1"));
    }

    @Test
    void anEmptySumIsZero() {
        Gemm gemm = Gemm.of(Tensor.of(new float[0], 2, 0), Tensor.of(new float[0], 2, 0));
        assertThat(EXPLAINER.gemm(gemm, Tensor.of(new float[4])).verdict()).isEqualTo(Verdict.CORRECT);
        assertThat(EXPLAINER.gemm(gemm, Tensor.of(new float[] {0, 1, 0, 0})).verdict())
                .isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void anOutputThatCannotBeTheProductsIsRefused() {
        Gemm gemm = gemm("bf16", 2, 3, 4);
        assertThatThrownBy(() -> EXPLAINER.gemm(gemm, Tensor.of(new float[6], 3, 2)))
                .isInstanceOf(BadInputException.class)
                .hasMessageContainingAll("[3, 2]", "[2, 3]", "transposed");
        assertThatThrownBy(() -> EXPLAINER.gemm(gemm, Tensor.ofCodes(Formats.UINT8, new int[6], 2, 3)))
                .hasMessageContaining("::FORMAT");
    }
}
