package dev.fewbits.cli;

import static dev.fewbits.cli.Run.normal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AnalyzeCommandTest {
    @TempDir
    Path folder;

    private Path model(Map<String, Tensor> tensors) {
        return Run.save(folder.resolve("größe der Welt.safetensors"), tensors);
    }

    @Test
    void measuresEveryMatrixUnderTheSchemesAsTyped() throws IOException {
        // Under int8, 127 is exact and 0.5 becomes 0.
        Path model = model(Map.of(
                "a",
                Tensor.of(new float[] {127, 0.5f}, 1, 2),
                "bias",
                Tensor.of(new float[2]),
                "ids",
                Tensor.ofCodes(Formats.INT8, new int[2], 1, 2),
                "nan",
                Tensor.of(new float[] {1, Float.NaN}, 1, 2),
                "zeros",
                Tensor.of(new float[2], 1, 1, 2)));
        JsonNode report = Run.json(0, "analyze", model, "--schemes", "int8/row,MXFP4/scale=floor");
        JsonNode results = report.get("results");
        assertThat(results.findValuesAsText("tensor")).containsExactly("a", "a", "zeros", "zeros");
        assertThat(results.findValuesAsText("scheme")).startsWith("int8/row", "MXFP4/scale=floor");
        assertThat(results.get(0).get("sqnr_db").asDouble())
                .isCloseTo(10 * Math.log10((127 * 127 + 0.25) / 0.25), within(1e-9));
        assertThat(results.get(0).get("bits_per_weight").asDouble()).isEqualTo(24);
        assertThat(results.get(2).get("sqnr_db").textValue()).isEqualTo("Infinity");
        assertThat(report.get("skipped").findValuesAsText("tensor")).containsExactlyInAnyOrder("bias", "ids", "nan");
        assertThat(Run.of("analyze", model).out()).contains("NaN at index 1", "fewer than 2 axes");
    }

    @ParameterizedTest
    @CsvSource({
        "--include,mlp,a.mlp.w b.mlp.w",
        "--include,a.*,a.attn.w a.mlp.w",
        "--exclude,'attn,b.',a.mlp.w",
        "--exclude,'re:^a{1,2}\\.',b.mlp.w"
    })
    void narrowsByPattern(String option, String pattern, String expected) throws IOException {
        Path model = model(Map.of("a.attn.w", normal(2, 2), "a.mlp.w", normal(2, 2), "b.mlp.w", normal(2, 2)));
        assertThat(Run.json(0, "analyze", model, "--schemes", "mxfp4", option, pattern)
                        .get("results")
                        .findValuesAsText("tensor"))
                .containsExactly(expected.split(" ", -1));
    }

    @Test
    void runsBlocksAlongTheInputOfConv1dWeights() throws IOException {
        Tensor weight = normal(8, 24);
        double plain = Sqnr.of(weight, Scheme.parse("mxfp4"));
        double transposed = Sqnr.of(weight.transpose(), Scheme.parse("mxfp4"));
        assertThat(Math.abs(plain - transposed)).isGreaterThan(0.01);
        Path model = Run.save(folder.resolve("gpt"), Map.of("h.0.attn.c_attn.weight", weight));
        assertThat(sqnr(model, "auto")).isCloseTo(transposed, within(1e-9));
        assertThat(sqnr(model, "none")).isCloseTo(plain, within(1e-9));
        assertThat(Run.of("analyze", model).out()).contains("[in, out]");

        Run.json(0, "quantize", model, "--scheme", "mxfp4", "-o", folder.resolve("q"));
        assertThat(Run.json(1, "compare", model, folder.resolve("q"))
                        .get("sqnr_db")
                        .asDouble())
                .isCloseTo(transposed, within(1e-9));
        Run.of("quantize", model, "--scheme", "int8/row", "--layout", "compressed-tensors", "-o", folder.resolve("ct"))
                .isRefused("Conv1D");

        Files.writeString(model.resolve("config.json"), "{\"model_type\": \"gpt_bigcode\"}");
        assertThat(sqnr(model, "auto")).isCloseTo(plain, within(1e-9));
        assertThat(sqnr(model, "c_attn")).isCloseTo(transposed, within(1e-9));
    }

    private static double sqnr(Path model, String inOut) throws IOException {
        JsonNode result = Run.json(0, "analyze", model, "--schemes", "mxfp4", "--in-out", inOut)
                .get("results")
                .get(0);
        assertThat(result.get("scheme").asText()).isEqualTo("mxfp4");
        return result.get("sqnr_db").asDouble();
    }

    @Test
    void namesStayTextInCsvAndOnTheTerminal() throws IOException {
        Path model = model(Map.of("=cmd(\"a\",1)", normal(2, 2), "red\033[31m\n\u202e", normal(2, 2)));
        Path csv = folder.resolve("out.csv");
        assertThat(Run.of("analyze", model, "--schemes", "mxfp4", "--csv", csv).out())
                .contains("red\\u001b[31m\\u000a\\u202e")
                .doesNotContain("\033");
        assertThat(Files.readAllLines(csv))
                .satisfiesExactly(
                        header -> assertThat(header).startsWith("tensor,scheme,sqnr_db,bits_per_weight,"),
                        row -> assertThat(row).startsWith("\"'=cmd(\"\"a\"\",1)\",mxfp4,"),
                        row -> assertThat(row).startsWith("red\\u001b"));
        Run.of("analyze", model, "--csv", model).isRefused("would replace the source");
    }

    @Test
    void theSyntheticModelIsLabelledAndTheSameInEveryLocaleAndOnEveryBackend() {
        Run usual = Run.of("analyze", "--schemes", "INT8/row");
        assertThat(usual.out()).contains("synthetic", "not a real one");
        Locale before = Locale.getDefault();
        try {
            for (Locale locale : List.of(Locale.GERMANY, Locale.forLanguageTag("tr-TR"))) {
                Locale.setDefault(locale);
                assertThat(Run.of("analyze", "--schemes", "INT8/row", "--backend", "scalar", "--threads", "1"))
                        .isEqualTo(usual);
            }
        } finally {
            Locale.setDefault(before);
        }
    }

    @Test
    void refusesBadInputInOneLine() throws IOException {
        Run.of("analyze", "--schemes", "mxfp5").isRefused("mxfp5", "mxfp4");
        Run.of("analyze", "--schemes", "int8/row/scale=given").isRefused("scale=given");
        Run.of("analyze", "--include", "absent").isRefused("nothing to analyze", "--include");
        Run.of("analyze", "--threads", "0").isRefused("--threads");
        Run.of("analyze", folder.resolve("absent.safetensors")).isRefused("absent.safetensors", "no such file");
        Run.of("analyse").isRefused("Did you mean", "analyze");
        assertThat(Run.json(2, "analyze", folder).get("error").asText()).contains("no safetensors file");
    }
}
