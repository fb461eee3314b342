package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.models.Tokens;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EvaluateCommandTest {
    private static final String MODEL = "../test-support/resources/fixtures/decoders/llama";
    private static final String TOKENS = MODEL + ".npz#tokens";

    @TempDir
    Path folder;

    @Test
    void resultsHaveTheContractsFieldsInTheOrderGiven() throws IOException {
        JsonNode json =
                Run.json(0, "evaluate", MODEL, "--tokens", TOKENS, "--schemes", "mxfp4,int8/row", "--context", 70);

        assertThat(json.get("sequences").asInt()).isEqualTo(4);
        assertThat(json.at("/baseline/perplexity").asDouble()).isGreaterThan(1);
        assertThat(json.findValuesAsText("scheme")).containsExactly("mxfp4", "int8/row");
        assertThat(json.at("/results/0").fieldNames())
                .toIterable()
                .contains("bits_per_weight", "perplexity", "kl", "kl_error", "top1", "logit_sqnr_db");
        assertThat(json.at("/results/0/bits_per_weight").asDouble()).isEqualTo(4.25);
        assertThat(json.at("/results/0/kl").asDouble())
                .isGreaterThan(50 * json.at("/results/1/kl").asDouble());
    }

    @Test
    void threeCommandsPlanCalibrateAndEvaluate() throws IOException {
        Path text = Files.writeString(
                folder.resolve("text"), Tokens.BuiltIn.CALIBRATION.text().substring(0, 600));
        Path plan = folder.resolve("plan.json");
        Path out = folder.resolve("out");
        String layout = "--layout=compressed-tensors";
        JsonNode planned = Run.json(0, "analyze", MODEL, "--budget", 5, layout, "--calibration", text, "--plan", plan);
        JsonNode written = Run.json(
                0, "quantize", MODEL, "--plan", plan, layout, "--method", "gptq", "--calibration", text, "-o", out);
        JsonNode json = Run.json(0, "evaluate", MODEL, "--text", text, "--plan", plan, "--quantized", out);

        assertThat(planned.at("/plan/error_measure").asText()).isEqualTo("estimated KL");
        assertThat(written.get("calibrated").asInt()).isEqualTo(14);
        assertThat(json.at("/results/1/bits_per_weight").asDouble()).isLessThanOrEqualTo(5);
        assertThat(json.at("/results/1/kl").asDouble())
                .isLessThan(json.at("/results/0/kl").asDouble());
    }

    @Test
    void analyzeMeasuresLayerOutputsWithoutAHook() throws IOException {
        JsonNode json = Run.json(0, "analyze", MODEL, "--schemes", "int8/row", "--calibration", TOKENS);
        assertThat(json.get("results").findValues("output_sqnr_db"))
                .hasSize(15)
                .allMatch(db -> db.asDouble() > 30 && db.asDouble() < 50);
    }

    @Test
    void thePageKeepsNamesAsTextAndReplacesNoOtherFile() throws IOException {
        Path plan = Files.writeString(
                folder.resolve("<b>.json"), "{\"tensors\": {\"model.embed_tokens.weight\": \"mxfp4\"}}");
        Path page = folder.resolve("page.html");
        for (int run = 0; run < 2; run++) {
            Run.json(0, "evaluate", MODEL, "--tokens", TOKENS, "--plan", plan, "--html", page);
        }
        assertThat(page).content().contains("class=\"series", "&lt;b&gt;.json").doesNotContain("<b>.json");
        Run.of("evaluate", MODEL, "--tokens", TOKENS, "--plan", plan, "--html", plan, "--force")
                .isRefused("<b>.json");
    }

    @Test
    void calibrationThatWouldDoHarmIsRefused() throws IOException {
        for (Map.Entry<String, String> file :
                Map.of("short.txt", "64 tokens", "rows.jsonl", ".txt file").entrySet()) {
            Path text = Files.writeString(folder.resolve(file.getKey()), "{\"text\": \"hi\"}");
            Run.of(
                            "quantize",
                            MODEL,
                            "--scheme",
                            "mxfp4",
                            "--method",
                            "gptq",
                            "--calibration",
                            text,
                            "-o",
                            folder.resolve("out"))
                    .isRefused(file.getValue());
        }
    }

    @Test
    void badRequestsAreRefused() {
        Run.of("evaluate", MODEL, "--tokens", MODEL + ".npz#last_logits").isRefused("token ids");
        Run.of("evaluate", MODEL, "--text", "a", "--tokens", "b").isRefused("--text", "--tokens");
        Run.of("evaluate", MODEL, "--context", 1).isRefused("context");
        Run.of("evaluate", MODEL + ".npz").isRefused("config.json");
        Run.of("quantize", MODEL, "--scheme", "mxfp4", "--calibration", TOKENS, "-o", folder.resolve("out"))
                .isRefused("--method gptq");
        Run.of("quantize", MODEL, "--scheme", "mxfp4", "--kv-scheme", "e4m3fn/tensor", "-o", folder.resolve("out"))
                .isRefused("--layout");
    }
}
