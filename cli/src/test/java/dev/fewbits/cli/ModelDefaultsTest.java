package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code analyze} and {@code quantize} take for each kind of tensor. */
class ModelDefaultsTest {
    private static final String EMBEDDING = "model.embed_tokens.weight";
    private static final String ROUTER = "model.layers.0.mlp.gate.weight";
    private static final String MASK = "model.layers.0.attn.bias";
    private static final String TOWER = "vision_tower.layers.0.fc1.weight";
    private static final List<String> LINEAR = Stream.of("attn.k_proj", "attn.o_proj", "attn.q_proj", "mlp.gate_proj")
            .map(name -> "model.layers.0." + name + ".weight")
            .toList();

    @TempDir
    Path folder;

    private Path model;

    @BeforeEach
    void saveModel() throws IOException {
        Map<String, Tensor> tensors = new HashMap<>(Map.of(
                EMBEDDING,
                Run.normal(100, 64),
                ROUTER,
                Run.normal(4, 64),
                MASK,
                Run.normal(64, 64).reshape(1, 1, 64, 64),
                TOWER,
                Run.normal(9, 64)));
        LINEAR.forEach(name -> tensors.put(name, Run.normal(32 + 8 * LINEAR.indexOf(name), 64)));
        model = Run.save(folder.resolve("model"), tensors);
        Files.writeString(
                model.resolve("config.json"), "{\"model_type\": \"newcomer\", \"tie_word_embeddings\": true}");
    }

    private static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }

    private JsonNode quantize(Object... options) throws IOException {
        return Run.json(
                0,
                Stream.concat(Stream.of("quantize", model, "--force", "-o", folder.resolve("out")), Stream.of(options))
                        .toArray());
    }

    private JsonNode settings() throws IOException {
        return new ObjectMapper()
                .readTree(folder.resolve("out/config.json").toFile())
                .get("quantization_config");
    }

    @ParameterizedTest
    @CsvSource({"fewbits, nvfp4", "compressed-tensors, nvfp4", "block-fp8, e4m3fn/block=8x32"})
    void everyLayoutTakesOnlyTheLinearWeights(String layout, String scheme) throws IOException {
        assertThat(texts(quantize("--scheme", scheme, "--layout", layout).get("quantized")))
                .containsExactlyInAnyOrderElementsOf(LINEAR);
        assertThat(texts(quantize("--scheme", scheme, "--layout", layout, "--include", "layers")
                        .get("quantized")))
                .containsExactlyInAnyOrderElementsOf(LINEAR);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "proj,embed;" + EMBEDDING,
                "re:proj|embed;" + EMBEDDING,
                "proj,role:embeddings;" + EMBEDDING,
                "proj,mlp.gate.;" + ROUTER,
                "proj,role:router;" + ROUTER,
                "proj,vision;" + TOWER,
                "proj," + MASK + ";" + MASK,
                "proj,gate;",
                "*;"
            })
    void aPatternMustSingleOutWhatIsLeftAlone(String patterns, String added) throws IOException {
        assertThat(texts(quantize("--scheme", "int8/row", "--include", patterns).get("quantized")))
                .containsExactlyInAnyOrderElementsOf(
                        Stream.concat(LINEAR.stream(), Stream.ofNullable(added)).toList());
    }

    @Test
    void analyzeMeasuresEmbeddingsSkipsBuffersAndForetellsTheSize() throws IOException {
        JsonNode analysis = Run.json(0, "analyze", model, "--schemes", "nvfp4,int8/row", "--budget", 6);
        assertThat(analysis.get("results").findValuesAsText("tensor"))
                .contains(EMBEDDING)
                .doesNotContain(MASK);
        assertThat(analysis.at("/summary/0/quantized_tensors").asInt()).isEqualTo(LINEAR.size());
        assertThat(analysis.at("/summary/0/model_bytes"))
                .isEqualTo(quantize("--scheme", "nvfp4").get("bytes"));
        assertThat(analysis.at("/plan/tensors").fieldNames()).toIterable().containsExactlyInAnyOrderElementsOf(LINEAR);
        Path plan = Files.writeString(folder.resolve("plan.json"), analysis.toString());
        assertThat(analysis.at("/plan/model_bytes"))
                .isEqualTo(quantize("--plan", plan).get("bytes"));
    }

    @Test
    void aBudgetForALayoutGivesAPlanThatItHolds() throws IOException {
        Path plan = folder.resolve("plan.json");
        JsonNode planned = Run.json(
                        0,
                        "analyze",
                        model,
                        "--schemes",
                        "mxfp6-e2m3,int4/group=128,int3/group=32,int8/row",
                        "--budget",
                        6.5,
                        "--layout",
                        "compressed-tensors",
                        "--plan",
                        plan)
                .at("/plan/tensors");
        assertThat(Set.copyOf(texts(planned))).containsExactlyInAnyOrder("int3/group=32", "int8/row");
        assertThat(planned.get(LINEAR.get(0))).isEqualTo(planned.get(LINEAR.get(2)));
        assertThat(quantize("--plan", plan, "--layout", "compressed-tensors")
                        .get("loaders")
                        .findValuesAsText("loads"))
                .containsExactly("true", "true");
        assertThat(settings().get("config_groups")).hasSize(2);
        Run.json(0, "quantize", model, "--plan", plan, "-o", folder.resolve("stored"));
        Run.json(0, "compare", folder.resolve("stored"), folder.resolve("out"));
    }

    @Test
    void aStoredModelIsExportedWithItsCodes() throws IOException {
        Path stored = folder.resolve("stored");
        Run.json(0, "quantize", model, "--scheme", "int5/group=32/asym/scale=mse", "-o", stored);
        Run.json(0, "quantize", stored, "--layout", "compressed-tensors", "-o", folder.resolve("out"));
        assertThat(settings().get("quant_method").asText()).isEqualTo("compressed-tensors");
        Run.json(0, "compare", stored, folder.resolve("out"));
        Run.of("quantize", model, "--layout", "compressed-tensors", "-o", folder.resolve("x"))
                .isRefused("--scheme");
    }

    @Test
    void aTiedEmbeddingIsNotExported() {
        Run.of(
                        "quantize",
                        model,
                        "--scheme",
                        "int8/row",
                        "--layout",
                        "compressed-tensors",
                        "--include",
                        "proj,embed",
                        "-o",
                        folder.resolve("out"))
                .isRefused(EMBEDDING, "tied to lm_head");
        assertThat(folder.resolve("out")).doesNotExist();
    }

    @Test
    void theStoredLayoutsConfigStopsOtherLoadersUntilItIsDequantized() throws IOException {
        quantize("--scheme", "int8/row");
        assertThat(settings().isObject()).isTrue();
        assertThat(settings().has("quant_method")).isFalse();
        Run.json(0, "dequantize", folder.resolve("out"), "-o", folder.resolve("plain"));
        assertThat(folder.resolve("plain/config.json"))
                .content()
                .contains("newcomer")
                .doesNotContain("quantization_config");
    }

    @ParameterizedTest
    @ValueSource(strings = {"int8/row", "nvfp4", "e4m3fn/row"})
    void aConvolutionIsOneMatrixAndKeepsItsShape(String scheme) throws IOException {
        Tensor matrix = Run.normal(8, 45);
        Path net = Run.save(
                folder.resolve("net.safetensors"),
                Map.of(
                        "c.weight",
                        matrix.reshape(8, 5, 3, 3),
                        "c.bias",
                        Run.normal(1, 8).reshape(8)));
        JsonNode measured = Run.json(0, "analyze", net, "--schemes", scheme, "--html", folder.resolve("page.html"))
                .at("/results/0");
        assertThat(measured.get("bits_per_weight").asDouble())
                .isEqualTo(Scheme.parse(scheme).bitsPerWeight(8, 45));
        Path small = folder.resolve("small.safetensors");
        Run.json(0, "quantize", net, "--scheme", scheme, "-o", small);
        assertThat(Run.json(1, "compare", net + "#c.weight", small + "#c.weight")
                        .get("sqnr_db")
                        .asDouble())
                .isCloseTo(measured.get("sqnr_db").asDouble(), within(1e-9));
        Run.json(0, "audit", small);
        if (scheme.startsWith("e4m3")) {
            Run.json(0, "convert", small, "--to", "fnuz", "-o", folder.resolve("fnuz.safetensors"));
            small = folder.resolve("fnuz.safetensors");
        }
        Run.json(0, "dequantize", small, "-o", folder.resolve("plain.safetensors"));
        try (OpenTensor plain = Sources.openTensor(folder.resolve("plain.safetensors") + "#c.weight")) {
            assertThat(plain.entry().shape()).containsExactly(8, 5, 3, 3);
            assertThat(plain.entry().tensor().toFloatArray())
                    .containsExactly(Scheme.parse(scheme).fakeQuantize(matrix).toFloatArray(), within(0f));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void blocksRunAlongTheInputsOfStackedExperts(boolean inOut) throws IOException {
        Tensor up = Run.normal(2 * 64, 64).reshape(2, 64, 64);
        Tensor down = Run.normal(2 * 64, 32).reshape(2, 64, 32);
        Path moe = Run.save(
                folder.resolve("moe.safetensors"),
                Map.of(
                        "l.0.experts.gate_up_proj",
                        inOut ? up.transpose() : up,
                        "l.0.experts.down_proj",
                        inOut ? down.transpose() : down));
        assertThat(Run.json(0, "analyze", moe, "--schemes", "mxfp4")
                        .get("results")
                        .findValuesAsText("transposed"))
                .containsExactly("" + inOut, "" + inOut);
    }

    @Test
    void dequantizeRefusesWhatTheTypeCannotHold() throws IOException {
        Path file = folder.resolve("large.safetensors");
        new CheckpointWriter()
                .add("w", Scheme.parse("int8/row").quantize(Tensor.of(new float[] {1, 65504, 3, -231459}, 2, 2)))
                .write(file);
        Run.of("dequantize", file, "--dtype", "f16", "-o", folder.resolve("out"))
                .isRefused("'w'", "-231459", "index 3", "65504");
        assertThat(folder.resolve("out")).doesNotExist();
        Run.json(0, "dequantize", file, "--dtype", "bf16", "-o", folder.resolve("out"));
    }
}
