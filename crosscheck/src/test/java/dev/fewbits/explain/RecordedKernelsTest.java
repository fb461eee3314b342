package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.explain.Diagnosis.Match;
import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Outputs of an H200, which tools/broken_kernels.py recorded. */
class RecordedKernelsTest {
    private static Checkpoint open(String name) {
        return Sources.open(Path.of("src/test/resources/fixtures/h200", name + ".safetensors"));
    }

    private static Tensor tensor(Checkpoint file, String name) {
        return file.entry(name).tensor();
    }

    private static QuantizedTensor quantized(Checkpoint file, String name, String scheme) {
        return QuantizedTensor.of(Scheme.parse(scheme), tensor(file, name), Scales.of(tensor(file, name + "_scale")));
    }

    @ParameterizedTest
    @CsvSource({
        "fast_f32, hopper",
        "fast_bf16, hopper",
        "promoted_f32, hopper/promote=128",
        "promoted_bf16, hopper/promote=128"
    })
    void scaledMmIsCorrectWithItsAccumulatorNamed(String output, String accumulator) {
        try (Checkpoint file = open("scaled-mm-small")) {
            Gemm gemm = Gemm.of(quantized(file, "a", "e4m3fn/tensor"), quantized(file, "b", "e4m3fn/tensor"));
            assertThat(Explainer.sampling()
                            .gemm(gemm, tensor(file, "out_" + output))
                            .match())
                    .contains(new Match(List.of(accumulator), 1024, true));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "correct,",
        "scales_transposed, scales-transposed",
        "k_tail, k-tail-dropped",
        "short_grid, dead-tiles",
        "truncated, truncation"
    })
    @Tag("slow")
    void aTritonGemm(String output, String id) {
        try (Checkpoint file = open("triton-block-small")) {
            Gemm gemm = Gemm.of(quantized(file, "a", "e4m3fn/group=128"), quantized(file, "b", "e4m3fn/block=128x128"));
            Diagnosis diagnosis = Explainer.sampling().gemm(gemm, tensor(file, "out_" + output));
            assertThat(diagnosis.verdict()).isEqualTo(id == null ? Verdict.CORRECT : Verdict.EXPLAINED);
            assertThat(Named.ids(diagnosis)).isEqualTo(id == null ? List.of() : List.of(id));
        }
    }

    @Test
    void aTritonQuantizer() {
        try (Checkpoint file = open("triton-quantize")) {
            Tensor input = tensor(file, "x");
            assertThat(Explainer.sampling()
                            .quantizer(input, quantized(file, "out_correct", "int8/row"))
                            .verdict())
                    .isEqualTo(Verdict.CORRECT);
            assertThat(Named.ids(Explainer.sampling().quantizer(input, quantized(file, "out_truncated", "int8/row"))))
                    .containsExactly("truncation");
        }
    }
}
