package dev.fewbits.checkpoints;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.TensorDescription;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the model description and the exports against what transformers made of tiny models of many architectures. */
class ArchitecturesTest {
    private static final Path FIXTURES = Path.of("src/test/resources/fixtures/architectures");
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final CheckpointExporter COMPRESSED = CheckpointExporter.of("compressed-tensors", false);
    private static final Scheme FP8 = Scheme.parse("e4m3fn/row");

    @TempDir
    Path folder;

    static Stream<String> architectures() {
        return InputFiles.list(FIXTURES).stream().map(name -> name.replace(".json", ""));
    }

    private static JsonNode recorded(String architecture) throws IOException {
        return JSON.readTree(FIXTURES.resolve(architecture + ".json").toFile());
    }

    private Checkpoint open(String architecture) throws IOException {
        CheckpointWriter writer = new CheckpointWriter();
        for (Map.Entry<String, JsonNode> tensor :
                recorded(architecture).get("shapes").properties()) {
            long[] shape =
                    tensor.getValue().valueStream().mapToLong(JsonNode::asLong).toArray();
            writer.add(
                    tensor.getKey(),
                    Samples.normal(tensor.getKey().hashCode(), Shapes.size(shape))
                            .reshape(shape));
        }
        Path model = folder.resolve(architecture);
        writer.write(model);
        Files.writeString(
                model.resolve("config.json"),
                recorded(architecture).get("config").toString());
        return Sources.open(model);
    }

    private static List<Entry> usual(Checkpoint source) {
        return source.entries().stream()
                .filter(entry -> entry.shape().length > 1
                        && source.model().of(entry.name()).isQuantizedByDefault())
                .toList();
    }

    private Path write(Export export) {
        export.write(Backends.java(), Samples.fresh(folder.resolve("out")), Progress.NONE);
        return folder.resolve("out");
    }

    private static JsonNode settings(Path model) throws IOException {
        return JSON.readTree(model.resolve("config.json").toFile()).get("quantization_config");
    }

    /** As compressed-tensors matches a name. */
    private static boolean lists(JsonNode entries, String module) {
        return entries.valueStream()
                .map(JsonNode::asText)
                .anyMatch(entry -> entry.startsWith("re:")
                        ? Pattern.compile(entry.substring(3)).matcher(module).lookingAt()
                        : entry.equals(module));
    }

    @ParameterizedTest
    @MethodSource("architectures")
    void describesEachTensorAsTheLoaderUsesIt(String architecture) throws IOException {
        Map<String, Set<String>> modules = new HashMap<>();
        Map<String, Set<String>> classes = new HashMap<>();
        recorded(architecture).get("modules").properties().forEach(module -> {
            String tensor = module.getValue().get(1).asText();
            modules.computeIfAbsent(tensor, _ -> new HashSet<>()).add(module.getKey());
            classes.computeIfAbsent(tensor, _ -> new HashSet<>())
                    .add(module.getValue().get(0).asText());
        });
        try (Checkpoint source = open(architecture)) {
            modules.forEach((name, inLoader) -> {
                TensorDescription tensor = source.model().of(name);
                assertThat(inLoader).as(name).contains(tensor.loaderModule());
                assertThat(tensor.role() == Role.EMBEDDING)
                        .as(name)
                        .isEqualTo(classes.get(name).contains("Embedding"));
                assertThat(tensor.tiedTo().isPresent())
                        .as(name)
                        .isEqualTo(classes.get(name).size() > 1);
            });
            for (Entry entry : usual(source)) {
                TensorDescription tensor = source.model().of(entry.name());
                // The loader stacks experts, so that they are no modules.
                if (tensor.role() == Role.LINEAR
                        && tensor.inputAxis() == InputAxis.LAST
                        && !entry.name().matches(".*\\.experts\\.\\d.*")) {
                    assertThat(classes.get(entry.name())).as(entry.name()).containsExactly("Linear");
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("architectures")
    void theConfigDeclaresJustTheLayersThatHoldCodes(String architecture) throws IOException {
        try (Checkpoint source = open(architecture)) {
            if (architecture.equals("gpt2")) {
                assertThatThrownBy(() -> COMPRESSED.plan(source, usual(source), FP8))
                        .hasMessageContaining("Conv1D");
                return;
            }
            // One layer's feed-forward output stays plain, so that the list has to tell like modules apart.
            List<Entry> wanted = usual(source).stream()
                    .filter(entry -> !entry.name().matches(".*\\.0\\.(mlp\\.down_proj|output\\.dense|fc2)\\.weight"))
                    .toList();
            Path out = write(COMPRESSED.plan(source, wanted, FP8));
            JsonNode ignore = settings(out).get("ignore");
            try (Checkpoint result = Sources.open(out)) {
                for (Map.Entry<String, JsonNode> module :
                        recorded(architecture).get("modules").properties()) {
                    boolean declared =
                            module.getValue().get(0).asText().equals("Linear") && !lists(ignore, module.getKey());
                    assertThat(declared)
                            .as(module.getKey())
                            .isEqualTo(result.entry(module.getValue().get(1).asText())
                                    .isQuantized());
                }
                assertThat(result.entries()).anyMatch(Entry::isQuantized);
            }
            assertThat(Samples.audit(Audit.standard(), out)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "granitemoe, model.layers.1.block_sparse_moe.experts",
        "gpt-oss, model.layers.1.mlp.experts",
        "gemma4, model.layers.1.experts",
        "qwen3-vl-moe, model.language_model.layers.1.mlp.experts"
    })
    void stackedExpertsWithNoQuantizedFormAreDeclaredPlain(String architecture, String experts) throws IOException {
        try (Checkpoint source = open(architecture)) {
            Export export = COMPRESSED.plan(source, usual(source), FP8);
            assertThat(export.leftPlain())
                    .hasSize(4)
                    .allSatisfy((_, why) -> assertThat(why).contains("stacked experts"));
            JsonNode ignore = settings(write(export)).get("ignore");
            // vLLM asks about the first expert's projections.
            assertThat(List.of(experts, experts + ".0.gate_proj", experts + ".0.w2"))
                    .allMatch(module -> lists(ignore, module));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "llama4, transformers, model.layers.1.feed_forward",
        "qwen3-vl-moe, vllm, model.language_model.layers.1.mlp"
    })
    void expertsGoApartAndComeBackStacked(String architecture, String loader, String layer) throws IOException {
        Scheme scheme = Scheme.parse("int4/group=32");
        try (Checkpoint source = open(architecture)) {
            Path out = write(COMPRESSED.forLoader(loader).plan(source, usual(source), scheme));
            boolean inOut = architecture.equals("llama4");
            Tensor stack = source.entry(layer + ".experts.gate_up_proj").tensor();
            Tensor outIn = scheme.fakeQuantize(inOut ? stack.transpose() : stack);
            long half = outIn.length(1) / 2;
            assertThat(Samples.values(out + "#" + layer + ".experts.2.up_proj.weight"))
                    .isEqualTo(outIn.slice(0, 2, 3).slice(1, half, 2 * half).toFloatArray());
            try (Checkpoint result = Sources.open(out)) {
                CheckpointDequantizer.write(
                        result, Formats.F32, Backends.java(), Samples.fresh(folder.resolve("plain")), Progress.NONE);
            }
            assertThat(Samples.names(folder.resolve("plain")))
                    .containsExactlyInAnyOrderElementsOf(Samples.names(folder.resolve(architecture)));
            assertThat(Samples.values(folder.resolve("plain") + "#" + layer + ".experts.gate_up_proj"))
                    .isEqualTo((inOut ? outIn.transpose() : outIn).toFloatArray());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "mixtral, nvfp4, nearest scheme that fits is mxfp4. To write it for vLLM alone",
        "t5, int4/group=32, nearest scheme that fits is e4m3fn/row",
        "llama, int4/group=128, nearest scheme that fits is int4/group=64"
    })
    void refusesWhatWouldNotLoad(String architecture, String scheme, String advice) throws IOException {
        try (Checkpoint source = open(architecture)) {
            assertThatThrownBy(() -> COMPRESSED.plan(source, usual(source), Scheme.parse(scheme)))
                    .hasMessageContaining(advice);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "llama, e4m3fn/group=32, false, FP8 by group",
        "llama, int8/tensor, false, integers by tensor",
        "mixtral, e4m3fn/row, false, weight-only FP8 experts",
        "llama, mxfp4, true, are quantized to MXFP4",
        "llama, nvfp4, true, stay in the model's type"
    })
    void saysWhatVllmDoes(String architecture, String scheme, boolean loads, String detail) throws IOException {
        try (Checkpoint source = open(architecture)) {
            Export.Support vllm = COMPRESSED
                    .plan(source, usual(source), Scheme.parse(scheme))
                    .support()
                    .getLast();
            assertThat(vllm.loads()).isEqualTo(loads);
            assertThat(vllm.detail()).contains(detail);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "qwen2-moe, model.layers.1.mlp.experts.2.up_proj.weight",
        "llama4, model.layers.1.feed_forward.experts.gate_up_proj"
    })
    void quarkGetsExpertsInTheFormThatItImports(String architecture, String experts) throws IOException {
        try (Checkpoint source = open(architecture)) {
            Path out = write(CheckpointExporter.of("quark", true).plan(source, usual(source), FP8));
            assertThat(Samples.names(out)).contains(experts);
            assertThat(Samples.audit(Audit.standard(), out)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "gpt-oss, one by one",
        "mixtral, other names",
        "mamba, codes for values",
        "bert, lm_head",
        "roberta, lm_head",
    })
    void refusesWhatQuarkCannotImport(String architecture, String reason) throws IOException {
        try (Checkpoint source = open(architecture)) {
            assertThatThrownBy(() -> CheckpointExporter.of("quark", true).plan(source, usual(source), FP8))
                    .hasMessageContaining(reason);
        }
    }

    @Test
    void quarkGetsNoLayerWithSomeExpertsPlain() throws IOException {
        try (Checkpoint source = open("qwen2-moe")) {
            List<Entry> most = usual(source).stream()
                    .filter(entry -> !entry.name().contains(".experts.0."))
                    .toList();
            assertThatThrownBy(() -> CheckpointExporter.of("quark", false).plan(source, most, FP8))
                    .hasMessageContaining("experts plain or none");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "x.linear_attn, in_proj_qkv, in_proj_z, in_proj_a",
        "x.linear_attn, in_proj_a, in_proj_b, in_proj_z",
        "x.attention.self, query, value, dense",
        "x.attention, wq, wk, wo",
        "x.attn, to_q, to_v, to_out"
    })
    void knowsWhatServersFuse(String parent, String first, String second, String apart) {
        try (Checkpoint empty = Checkpoint.of("none", Map.of())) {
            Function<String, Optional<String>> group =
                    part -> empty.model().of(parent + "." + part + ".weight").fusedGroup();
            assertThat(group.apply(first))
                    .isPresent()
                    .isEqualTo(group.apply(second))
                    .isNotEqualTo(group.apply(apart));
        }
    }
}
