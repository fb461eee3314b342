package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.cli.pages.HeatMap;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class ReportPageTest {
    @TempDir
    Path folder;

    private String page(Map<String, Tensor> tensors, String schemes) throws IOException {
        Path model = Run.save(folder.resolve("model.safetensors"), tensors);
        Run.json(0, "analyze", model, "--schemes", schemes, "--html", folder.resolve("report.html"));
        return Files.readString(folder.resolve("report.html"));
    }

    @Test
    void predictionMeetsAGaussianTensorAndExposesOutliers() throws IOException {
        JsonNode results =
                Run.json(0, "analyze", "--schemes", "int8/row", "--predict").get("results");
        JsonNode gaussian = results.get(0);
        assertThat(gaussian.get("distribution").asText()).isEqualTo("gaussian");
        assertThat(gaussian.get("predicted_sqnr_db").asDouble())
                .isCloseTo(gaussian.get("sqnr_db").asDouble(), within(0.2));
        JsonNode outliers = results.get(2);
        assertThat(outliers.get("gaussian_sqnr_db").asDouble()
                        - outliers.get("sqnr_db").asDouble())
                .isGreaterThan(10);
        assertThat(Run.of("analyze", "--predict").out())
                .containsPattern("short of a Gaussian.*\\R.*\\Rsynthetic.outlier_columns");
    }

    @Test
    void theFrontierHoldsTheSchemesThatNoOtherBeats() throws IOException {
        String page = page(Map.of("w", AnyTensor.seeded(1, 64, 256)), "mxfp4,mxfp8-e5m2,mxfp6-e2m3,mxfp8,mxint8");
        assertThat(Pattern.compile("leading\"[^>]*><title>([^:]*):")
                        .matcher(page)
                        .results()
                        .map(match -> match.group(1)))
                .containsExactly("mxint8", "mxfp6-e2m3", "mxfp4");
        assertThat(page).contains("SQNR is not task accuracy").doesNotContain("://", "src=", "href=");
    }

    @Test
    void itOpensOnTheAnswerAndListsTheMostHarmfulTensorFirst() throws IOException {
        Tensor loud = Run.normal(8, 64);
        String page = page(
                Map.of("a", loud.slice(0, 0, 1), "b", loud, "c", loud.slice(0, 0, 4)), "mxfp4,e4m3fn/row,int8/row");
        assertThat(page)
                .containsSubsequence(
                        "Least damage comes from int8/row",
                        "smallest model comes from mxfp4",
                        "beaten by int8/row",
                        "<svg");
        assertThat(page).containsSubsequence("<td class=\"name\">b<", "<td class=\"name\">c<", "<td class=\"name\">a<");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aFullDiskIsNamed() {
        Path model = Run.save(folder.resolve("model.safetensors"), Map.of("w", Run.normal(2, 8)));
        Run.of("analyze", model, "--html", "/dev/full").isRefused("cannot write /dev/full");
    }

    @Test
    void saysThatAnExactTensorRaisesTheOverallFigure() throws IOException {
        Tensor ones = Tensor.of(new float[] {1, 0, 1, 1}, 2, 2);
        assertThat(page(Map.of("ones", ones, "w", Run.normal(2, 8)), "mxfp4"))
                .contains("1 tensor exactly, such as ones");
        assertThat(page(Map.of("w", Run.normal(2, 8)), "mxfp4")).doesNotContain("exactly");
    }

    @Test
    void oddTensorsLeaveEveryCoordinateANumber() throws IOException {
        Map<String, Tensor> odd = Map.of(
                "zeros", Tensor.of(new float[4], 2, 2),
                "empty", Tensor.of(new float[0], 0, 4),
                "one", Tensor.of(new float[] {3}, 1, 1),
                "tiny", Tensor.of(new float[] {Float.MIN_VALUE, 0}, 1, 2),
                "huge", Tensor.of(new float[] {Float.MAX_VALUE, -1e-30f, 1}, 1, 3),
                "undefined", Tensor.of(new float[] {Float.NaN, 1}, 1, 2));
        for (String schemes :
                new String[] {"int8/row,nvfp4,int4/group=2/zero=float", "torchao:fp8-row,torchao:mxfp4"}) {
            assertThat(page(odd, schemes)).contains("<svg").doesNotContainPattern("=\"[^\"]*\\b(nan|inf)\\b");
        }
        assertThat(page(Map.of("zeros", Tensor.of(new float[4], 2, 2)), "mxfp4"))
                .contains("Off the chart: mxfp4: inf dB");
    }

    @Test
    void longNamesKeepTheirNumbersInTheHeatMap() {
        assertThat(HeatMap.shortened("model.language_model.layers.14.block_sparse_moe.experts.13.gate_up_proj.weight"))
                .isEqualTo("…14…experts.13.gate_up_proj.weight");
        assertThat(HeatMap.shortened("h.0.mlp.weight")).isEqualTo("h.0.mlp.weight");
        assertThat(HeatMap.shortened("x".repeat(99))).isEqualTo("…" + "x".repeat(34));
    }
}
