package dev.fewbits.cli;

import static dev.fewbits.cli.Run.normal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CheckpointCommandsTest {
    private static final Path LAYOUTS = Path.of("../checkpoints/src/test/resources/fixtures/layouts");

    @TempDir
    Path folder;

    private Path model;
    private Path out;

    @BeforeEach
    void writeModel() throws IOException {
        model = Run.save(
                folder.resolve("model"),
                Map.of(
                        "l.weight",
                        normal(4, 64),
                        "l.bias",
                        Tensor.of(new float[4]),
                        "odd.weight",
                        normal(4, 40),
                        "model.embed_tokens.weight",
                        normal(3, 64),
                        "lm_head.weight",
                        normal(3, 64),
                        "mlp.gate.weight",
                        normal(2, 64)));
        Files.writeString(model.resolve("config.json"), "{\"model_type\": \"llama\", \"limit\": Infinity}");
        Files.writeString(model.resolve("tokenizer.json"), "{}");
        out = folder.resolve("out");
    }

    @Test
    void quantizesInspectsDequantizesAndCompares() throws IOException {
        assertThat(Run.json(0, "quantize", model, "--scheme", "nvfp4", "-o", out)
                        .get("quantized"))
                .hasSize(2);
        assertThat(Run.of("inspect", out).out())
                .containsPattern("l.weight +\\[4, 64] +nvfp4")
                .doesNotContain("_scale");
        Path plain = folder.resolve("plain.safetensors");
        Run.json(0, "dequantize", out, "-o", plain);
        assertThat(Run.json(0, "compare", out, plain).get("mismatches").asLong())
                .isZero();
        JsonNode loss = Run.json(1, "compare", model + "#l.weight", plain + "#l.weight");
        assertThat(loss.get("sqnr_db").asDouble())
                .isCloseTo(Sqnr.of(normal(4, 64), Scheme.parse("nvfp4")), within(1e-9));
        assertThat(loss.get("max_abs_error").asDouble()).isPositive();
        assertThat(Run.json(0, "compare", model, out, "--min-sqnr", "10").get("results"))
                .hasSize(6);
        Run.json(1, "compare", model, out, "--min-sqnr", "40");
        Run.of("compare", model + "#l.weight", model + "#odd.weight").isRefused("[4, 64]", "[4, 40]");
    }

    @Test
    void aTensorThatOneSideLacksIsADifference() throws IOException {
        Run.save(out, Map.of("l.weight", normal(4, 64)));
        assertThat(Run.json(1, "compare", model, out).get("only_in_reference")).hasSize(5);
    }

    @Test
    void replacesAnOutputOnlyByForceAndOnlyWithACompleteOne() throws IOException {
        Path file = Files.writeString(folder.resolve("out.safetensors"), "earlier");
        Run.of("quantize", model, "--scheme", "mxfp4", "-o", file).isRefused("--force");
        Path bad = Run.save(
                folder.resolve("bad.safetensors"),
                Map.of("a", normal(2, 2), "b", Tensor.of(new float[] {1, Float.NaN}, 1, 2)));
        Run.of("quantize", bad, "--scheme", "mxfp4", "-o", file, "--force").isRefused("'b'", "NaN at index 1");
        assertThat(file).hasContent("earlier");
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("model", "bad.safetensors", "out.safetensors");
        Run.json(0, "quantize", model, "--scheme", "mxfp4", "-o", file, "--force");
        assertThat(Run.json(0, "inspect", file).get("layout").asText()).isEqualTo("fewbits");
    }

    @Test
    void aLayoutTakesLinearLayersAndWritesACompleteFolder() throws IOException {
        assertThat(Run.json(
                                0,
                                "quantize",
                                model,
                                "--scheme",
                                "int4/group=32",
                                "--layout",
                                "compressed-tensors",
                                "-o",
                                out)
                        .get("quantized"))
                .hasToString("[\"l.weight\"]");
        assertThat(out.toFile().list())
                .containsExactlyInAnyOrder(
                        "config.json",
                        "tokenizer.json",
                        "model.safetensors",
                        "model.safetensors.index.json",
                        ".fewbits-result");
        assertThat(Files.readString(out.resolve("config.json")))
                .contains("llama", ": Infinity", "pack-quantized", "\"lm_head\"", "\"odd\"", "\"mlp.gate\"");
        Run.json(0, "dequantize", out, "-o", folder.resolve("plain"));
        assertThat(Files.readString(folder.resolve("plain/config.json")))
                .contains("llama")
                .doesNotContain("quant");
        Run.of("quantize", out, "--scheme", "mxfp4", "-o", folder.resolve("again"))
                .isRefused("already quantized");
    }

    @ParameterizedTest
    @ValueSource(strings = {"awq", "gptq4-v1-reordered", "ct-pack4-asym", "ct-fp8-block", "ct-nvfp4", "modelopt-nvfp4"})
    void gemmTakesOtherProjectsLayouts(String fixture) throws IOException {
        float[] identity = new float[64 * 64];
        IntStream.range(0, 64).forEach(i -> identity[65 * i] = 1);
        Path eye = Run.save(folder.resolve("eye.safetensors"), Map.of("eye", Tensor.of(identity, 64, 64)));
        Run.json(0, "gemm", LAYOUTS.resolve(fixture) + "#layer.weight", eye, "-o", out);
        // The scales may be applied in another order, which costs a rounding of f32.
        Run.json(0, "compare", LAYOUTS.resolve(fixture), out, "--min-sqnr", "135");
    }

    @Test
    void comparesGptOssExpertsWithTheirTransposedOriginal() throws IOException {
        Path quantized = Run.save(
                out,
                Map.of(
                        "bias",
                        normal(1, 1),
                        "down_proj_scales",
                        Tensor.ofCodes(Formats.UINT8, new int[] {127, 128}, 1, 2, 1),
                        "down_proj_blocks",
                        Tensor.ofCodes(
                                Formats.UINT8,
                                IntStream.range(0, 32).map(_ -> 0x22).toArray(),
                                1,
                                2,
                                1,
                                16)));
        Tensor original =
                Tensor.of(IntStream.range(0, 64).mapToDouble(i -> 1 + i % 2).toArray(), 1, 32, 2);
        assertThat(Run.json(0, "compare", Run.save(out, Map.of("bias", normal(1, 1), "down_proj", original)), quantized)
                        .get("elements")
                        .asLong())
                .isEqualTo(65);
    }

    @Test
    void convertsAndAuditsWithTheirStatuses() throws IOException {
        Run.json(0, "quantize", model, "--scheme", "e4m3fn/block=128x128", "--layout", "block-fp8", "-o", out);
        assertThat(Run.json(0, "audit", out).get("findings")).isEmpty();
        assertThat(Run.json(1, "audit", out, "--arch", "gfx942").get("findings").findValuesAsText("severity"))
                .containsExactly("error", "error");
        Path fnuz = folder.resolve("fnuz");
        Run.json(0, "convert", out, "--to", "fnuz", "-o", fnuz, "--dry-run");
        assertThat(fnuz).doesNotExist();
        assertThat(Run.json(0, "convert", out, "--to", "fnuz", "-o", fnuz)
                        .get("values_unchanged")
                        .asBoolean())
                .isTrue();
        Files.writeString(out.resolve("pytorch_model.bin"), "stale");
        assertThat(Run.json(0, "convert", out, "--to", "fnuz", "-o", fnuz, "--force")
                        .get("left_behind")
                        .fieldNames())
                .toIterable()
                .containsExactly("pytorch_model.bin");
        Run.json(0, "compare", out, fnuz);
        Run.json(0, "audit", fnuz, "--arch", "gfx942");
        Run.of("convert", fnuz, "--to", "fnuz", "-o", folder.resolve("twice")).isRefused("already fnuz");

        Run.json(0, "quantize", model, "--scheme", "e4m3fnuz/tensor", "-o", fnuz, "--force");
        Path lossy = folder.resolve("lossy");
        assertThat(Run.json(1, "convert", fnuz, "--to", "ocp", "-o", lossy).get("not_kept"))
                .hasSize(2);
        assertThat(lossy).doesNotExist();
        assertThat(Run.json(0, "convert", fnuz, "--to", "ocp", "-o", lossy, "--accept-loss")
                        .get("not_kept"))
                .hasSize(2);
        Run.json(1, "compare", fnuz, lossy);
    }

    @Test
    void anOriginalNeedNotHaveTheScalesOfAQuantizedCache() throws IOException {
        Tensor weight = normal(4, 64);
        Path original = Run.save(folder.resolve("original"), Map.of("l.weight", weight, "l.bias", normal(1, 4)));
        new CheckpointWriter()
                .add("l.weight", Scheme.parse("e4m3fn/row").quantize(weight))
                .add("l.bias", normal(1, 4))
                .add("attention.k_scale", normal(1, 1))
                .write(out);
        assertThat(Run.json(0, "compare", original, out, "--min-sqnr", 20).get("only_in_test"))
                .isEmpty();
        assertThat(Run.json(1, "compare", out, original, "--min-sqnr", 20).get("only_in_reference"))
                .hasSize(1);
    }
}
