package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.floats;
import static dev.fewbits.checkpoints.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AuditTest {
    private static final String FP8 = "'quant_method':'fp8'";

    @TempDir
    Path folder;

    private static List<String> brief(Audit audit, Path model) {
        return Samples.audit(audit, model).stream()
                .map(finding -> finding.severity() + " " + finding.id() + " " + finding.tensor() + " "
                        + finding.index().orElse(-1))
                .toList();
    }

    private List<String> audit(String settings, Map<String, Tensor> tensors) throws IOException {
        return brief(Audit.standard(), Samples.folder(folder.resolve("m"), settings, tensors));
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "f16", "bf16", "f32", "f64"})
    void findsANaNAnywhereAndNothingElse(String name) {
        Format format = Format.parse(name);
        for (int position = 0; position < 19; position++) {
            double[] values = IntStream.range(0, 19)
                    .mapToDouble(i -> i % 3 == 0 ? -0.0 : i % 3 == 1 ? format.max() : format.min())
                    .toArray();
            values[position] = Math.copySign(Double.NaN, position % 2 - 0.5);
            List<Finding> findings = Audit.standard()
                    .run(Checkpoint.of("m", Map.of("w", Tensor.of(values, 19).cast(format))), Progress.NONE);
            assertThat(findings)
                    .singleElement()
                    .extracting(Finding::message)
                    .asString()
                    .endsWith("1 of 19, at index " + position);
        }
    }

    @Test
    void findsBadScalesOfEveryKind() throws IOException {
        Tensor codes = Tensor.ofCodes(Formats.E4M3FN, new int[] {1, 1, 0, 1, 0xFF}, 5, 1);
        assertThat(audit(
                        FP8,
                        Map.of(
                                "l.weight",
                                codes,
                                "l.weight_scale",
                                floats(Float.NaN, 0, 0, -1, 1),
                                "l.input_scale",
                                floats(0),
                                "k_scale",
                                floats(Float.POSITIVE_INFINITY))))
                .containsExactlyInAnyOrder(
                        "error nan-code l.weight 4",
                        "error non-finite-scale l.weight 0",
                        "error zero-scale l.weight 1",
                        "warning zero-scale l.weight 2",
                        "error negative-scale l.weight 3",
                        "error zero-scale l.input_scale 0",
                        "error non-finite-scale k_scale 0");
    }

    @Test
    void goesOnPastMissingAndMisshapenParts() throws IOException {
        Tensor codes = row(Formats.E4M3FN, 1, 2);
        assertThat(audit(
                        FP8 + ",'weight_block_size':[128,128]",
                        Map.of(
                                "a.weight",
                                codes,
                                "b.weight_scale_inv",
                                floats(1),
                                "c.weight",
                                codes,
                                "c.weight_scale_inv",
                                floats(1, 1),
                                "d.weight",
                                codes,
                                "d.weight_scale_inv",
                                floats(1))))
                .containsExactlyInAnyOrder(
                        "error missing-tensor a.weight -1",
                        "error missing-tensor b.weight -1",
                        "error unreadable c.weight -1");
    }

    @Test
    void reportsAMissingShard() throws IOException {
        Path model = Samples.edited("ct-fp8-channel", folder, "", "");
        Files.delete(model.resolve("model-00002-of-00002.safetensors"));
        assertThat(brief(Audit.standard(), model)).contains("error missing-tensor layer.weight_scale -1");
    }

    @Test
    void findsUnequalScalesInFusedProjectionsOnly() throws IOException {
        Map<String, Tensor> fp8 = new HashMap<>();
        Map<String, Tensor> nvfp4 = new HashMap<>();
        Map.of("0.k_proj", 1f, "0.q_proj", 1f, "0.v_proj", 2f, "0.o_proj", 3f, "1.k_proj", 4f)
                .forEach((module, scale) -> {
                    fp8.putAll(Map.of(
                            module + ".weight", row(Formats.E4M3FN, 1), module + ".weight_scale", floats(scale)));
                    nvfp4.putAll(Map.of(
                            module + ".weight",
                            row(Formats.UINT8, 1),
                            module + ".weight_scale",
                            row(Formats.E4M3FN, 1),
                            module + ".weight_scale_2",
                            floats(scale)));
                });
        assertThat(audit(FP8, fp8)).containsExactly("warning fused-scales 0.v_proj.weight 0");
        assertThat(audit("'quant_algo':'NVFP4'", nvfp4)).containsExactly("error fused-scales 0.v_proj.weight 0");
    }

    @ParameterizedTest
    @CsvSource({
        "up_proj,24,16,3,",
        "up_proj,24,16,2,split-cuts-block 12",
        "down_proj,24,16,2,",
        "down_proj,16,24,2,split-cuts-block 12",
        "down_proj,16,24,5,split-uneven -1",
        "gate_up_proj,16,8,2,split-cuts-block 4",
        "q_a_proj,24,24,2,",
        "mystery,16,24,2,split-cuts-block 12"
    })
    void findsBlocksThatASplitCuts(String module, int out, int in, int ranks, String expected) {
        Path file = folder.resolve("q.safetensors");
        new CheckpointWriter()
                .add(module + ".weight", Scheme.parse("e4m3fn/block=8x8").quantize(Samples.normal(1, out, in)))
                .write(Samples.fresh(file));
        assertThat(brief(Audit.standard().withTensorParallel(ranks), file))
                .isEqualTo(
                        expected == null
                                ? List.of()
                                : List.of("error " + expected.replace(" ", " " + module + ".weight ")));
    }

    @ParameterizedTest
    @CsvSource({
        "ct-fp8-tensor,gfx942,convert --to fnuz",
        "ct-fp8-tensor,gfx950,",
        "ct-fp8-tensor,gfx1100,slower",
        "ct-mxfp4,sm_90,slower",
        "ct-mxfp4,gfx950,",
        "ct-mxfp8,sm_90,slower",
        "ct-nvfp4,gfx950,slower",
        "ct-nvfp4,gfx1250,",
        "awq,gfx942,"
    })
    void findsFormatsThatAChipLacks(String fixture, String chip, String remedy) {
        List<Finding> findings = Samples.audit(
                Audit.standard().withArchitecture(Architecture.of(chip)), Samples.LAYOUTS.resolve(fixture));
        assertThat(findings)
                .hasSize(remedy == null ? 0 : 1)
                .allMatch(finding -> finding.remedy().contains(remedy));
    }
}
