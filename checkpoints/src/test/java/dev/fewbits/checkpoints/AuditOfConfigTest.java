package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.floats;
import static dev.fewbits.checkpoints.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An audit holds the config against the tensors. Each test spoils a sound model in one way. */
class AuditOfConfigTest {
    private static final String LAYER = "model.layers.0.";
    private static final String OUT = LAYER + "self_attn.o_proj";
    private static final String FP8 = "'quant_method':'fp8','activation_scheme':'static'";

    @TempDir
    Path folder;

    private List<String> errors(Audit audit, Path model) {
        return Samples.audit(audit, model).stream()
                .filter(finding -> finding.severity() == Finding.Severity.ERROR)
                .map(finding -> finding.id() + " " + finding.tensor())
                .toList();
    }

    private List<String> errors(String settings, Map<String, Tensor> tensors) throws IOException {
        return errors(Audit.standard(), Samples.folder(folder.resolve("m"), settings, tensors));
    }

    /** The errors in a fixture after a change to its tensors and to its quantization settings. */
    private List<String> errors(String fixture, Consumer<Map<String, Tensor>> change, String old, String replacement)
            throws IOException {
        Path source = Samples.MODELS.resolve(fixture);
        try (Checkpoint checkpoint = Sources.open(source)) {
            Map<String, Tensor> tensors = new HashMap<>();
            checkpoint.contents().tensors().forEach((name, stored) -> tensors.put(name, stored.tensor()));
            change.accept(tensors);
            Path model = Samples.folder(folder.resolve("m"), "", tensors);
            String config = Files.readString(source.resolve("config.json"));
            assertThat(config).contains(old.replace('\'', '"'));
            Files.writeString(
                    model.resolve("config.json"),
                    config.replace(old.replace('\'', '"'), replacement.replace('\'', '"')));
            return errors(Audit.standard(), model);
        }
    }

    private List<String> errorsAfter(String fixture, Consumer<Map<String, Tensor>> change) throws IOException {
        return errors(fixture, change, "", "");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            quark-mxfp4       | 'exclude': [                | 'exclude': ['*.o_pro?',
            quark-fp8-as-vllm | 'ignored_layers': [         | 'ignored_layers': ['model.layers.0.self_attn.o_proj',
            quark-int4-as-awq | 'modules_to_not_convert': [ | 'modules_to_not_convert': ['o_proj',
            modelopt-mxfp8    | 'ignore': [                 | 'ignore': ['model.layers.0.self_attn.o*',
            """)
    void aQuantizedLayerInTheSkipList(String fixture, String old, String replacement) throws IOException {
        assertThat(errors(fixture, _ -> {}, old, replacement))
                .containsExactly("quantized-but-skipped " + OUT + ".weight");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"quark-mxfp4", "quark-fp8-as-vllm", "quark-int4-as-awq", "modelopt-mixed", "auto-round-awq"})
    void aPlainLayerThatIsDeclaredQuantized(String fixture) throws IOException {
        assertThat(errorsAfter(fixture, tensors -> {
                    tensors.keySet().removeIf(name -> name.startsWith(OUT));
                    tensors.put(OUT + ".weight", Samples.normal(1, 64, 32));
                }))
                .containsExactly("plain-but-declared " + OUT + ".weight");
    }

    @Test
    void whatLoadersLeavePlainUnaskedIsNoFault() throws IOException {
        Map<String, Tensor> tensors = new HashMap<>();
        Stream.of("lm_head", "model.embed_tokens", LAYER + "mlp.gate", LAYER + "eh_proj", "visual.blocks.0.attn.q_proj")
                .forEach(module -> tensors.put(module + ".weight", Samples.normal(1, 2, 2)));
        assertThat(errors(FP8, tensors)).isEmpty();
        String all =
                "'quant_method':'compressed-tensors','config_groups':{'g':{'targets':['Linear'],'weights':{'num_bits':8}}}";
        assertThat(errors(all, tensors))
                .containsExactlyInAnyOrder(
                        "plain-but-declared lm_head.weight", "plain-but-declared visual.blocks.0.attn.q_proj.weight");
        assertThat(errors(all + ",'ignore':['lm_head','re:visual.*']", tensors)).isEmpty();
        assertThat(errors(all + ",'format':'dense'", tensors)).isEmpty();
    }

    @Test
    void plainStackedExpertsMustBeListed() throws IOException {
        Map<String, Tensor> experts = Map.of(LAYER + "mlp.experts.down_proj", Samples.normal(1, 2, 4, 8));
        assertThat(errors(FP8, experts)).containsExactly("plain-but-declared " + LAYER + "mlp.experts.down_proj");
        assertThat(errors(FP8 + ",'ignored_layers':['" + LAYER + "mlp.experts']", experts))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "quark-fp8-cache,input_scale",
        "quark-nvfp4,input_scale_2",
        "quark-fp8-as-vllm,input_scale",
        "modelopt-stacked-nvfp4,input_scale"
    })
    void aMissingOrSubnormalInputScale(String fixture, String part) throws IOException {
        String scale = OUT + "." + part;
        assertThat(errorsAfter(fixture, tensors -> tensors.remove(scale)))
                .containsExactly("missing-input-scale " + OUT + ".weight");
        assertThat(errorsAfter(fixture, tensors -> tensors.put(scale, floats(1e-40f))))
                .containsExactly("subnormal-scale " + scale);
    }

    @ParameterizedTest
    @CsvSource({"quark-fp8-cache,v_proj.output_scale", "quark-fp8-as-vllm,v_scale", "modelopt-mixed,v_proj.v_scale"})
    void aDeclaredCacheWithoutItsScale(String fixture, String scale) throws IOException {
        assertThat(errorsAfter(fixture, tensors -> tensors.remove(LAYER + "self_attn." + scale)))
                .singleElement()
                .asString()
                .startsWith("missing-cache-scale");
    }

    @Test
    void aCacheScaleThatOneBlockLacks() throws IOException {
        Map<String, Tensor> tensors = new HashMap<>(Map.of("h.0.attn.kv_scale", floats(1)));
        for (String module : List.of("h.0.attn.k_proj", "h.1.attn.k_proj", "h.2.mamba.in_proj")) {
            tensors.putAll(Map.of(module + ".weight", row(Formats.E4M3FN, 1), module + ".weight_scale", floats(1)));
        }
        assertThat(errors("'quant_method':'fp8','kv_cache_scheme':'static'", tensors))
                .containsExactly("missing-cache-scale h.1.attn.kv_scale");
    }

    @Test
    void codesStoredAsBf16BesideTheirScale() throws IOException {
        String weight = OUT + ".weight";
        assertThat(errorsAfter(
                        "quark-fp8-cache",
                        tensors -> tensors.put(weight, tensors.get(weight).cast(Formats.BF16))))
                .containsExactly("widened-codes " + weight);
        Map<String, Tensor> codes =
                Map.of("l.weight", Tensor.of(new float[] {448, 0.5f}, 1, 2), "l.weight_scale", floats(2));
        assertThat(errors("", codes)).containsExactly("widened-codes l.weight");
        Samples.assertRefused(folder.resolve("m"), "still beside it");
        assertThat(errors("", Map.of("l.weight", Samples.normal(1, 2, 2), "l.weight_scale", floats(2))))
                .isEmpty();
    }

    @Test
    void aScaleUnderWhichValuesOverflow() throws IOException {
        String settings = "'quant_method':'fp8'";
        assertThat(errors(
                        settings,
                        Map.of("l.weight", row(Formats.E4M3FN, 0x38, 0x40), "l.weight_scale", row(Formats.E8M0, 254))))
                .containsExactly("scale-overflow l.weight");
        assertThat(errors(
                        settings,
                        Map.of("l.weight", row(Formats.E4M3FN, 0x38, 0x3F), "l.weight_scale", row(Formats.E8M0, 254))))
                .isEmpty();
        Consumer<Map<String, Tensor>> large = tensors -> tensors.put(OUT + ".weight_scale", floats(147));
        assertThat(errorsAfter("quark-fp8-cache", large)).isEmpty();
        assertThat(errors("quark-fp8-cache", large, "'dtype': 'float32'", "'dtype': 'float16'"))
                .containsExactly("scale-overflow " + OUT + ".weight");
    }

    @Test
    void aShardOfZeros() throws IOException {
        Path model = Files.createDirectory(folder.resolve("m"));
        Tensor zeros = Tensor.of(new float[4], 2, 2);
        new CheckpointWriter()
                .add("a.weight", Samples.normal(1, 2, 2))
                .add("b.weight", zeros)
                .write(model.resolve("1.safetensors"));
        assertThat(errors(Audit.standard(), model)).isEmpty();
        new CheckpointWriter()
                .add("c.weight", zeros)
                .add("c.bias", floats(0, 0))
                .write(model.resolve("2.safetensors"));
        assertThat(errors(Audit.standard(), model)).containsExactly("zero-shard c.weight");
    }

    @ParameterizedTest
    @CsvSource({"attn.in_proj_qkv,attn.in_proj_z", "attn.to_q,attn.to_v", "experts.3.w1,experts.3.w3"})
    void unequalNvfp4ScalesInAnyFusedGroup(String first, String second) throws IOException {
        Map<String, Tensor> tensors = new HashMap<>();
        Map.of(first, 1f, second, 2f)
                .forEach((module, scale) -> tensors.putAll(Map.of(
                        module + ".weight",
                        row(Formats.UINT8, 1),
                        module + ".weight_scale",
                        row(Formats.E4M3FN, 1),
                        module + ".weight_scale_2",
                        floats(scale))));
        assertThat(errors("'quant_algo':'NVFP4'", tensors))
                .singleElement()
                .asString()
                .startsWith("fused-scales");
    }

    /** The experts have 48 hidden units, and blocks of 16 run along their inputs. */
    @ParameterizedTest
    @CsvSource({"true,3,", "false,3,", "true,2,down_proj", "false,2,down_proj"})
    void aSplitOfStackedExpertsInEitherOrderOfAxes(boolean inOut, int ranks, String cut) {
        Scheme scheme = Scheme.parse("e4m3fn/group=16");
        CheckpointWriter writer = new CheckpointWriter();
        Map.of("gate_up_proj", Samples.normal(1, 2, 96, 64), "down_proj", Samples.normal(2, 2, 64, 48))
                .forEach((name, values) -> writer.add(
                        "mlp.experts." + name, inOut ? scheme.quantize(values).transpose() : scheme.quantize(values)));
        Path file = folder.resolve("q.safetensors");
        writer.write(file);
        assertThat(errors(Audit.standard().withTensorParallel(ranks), file))
                .isEqualTo(cut == null ? List.of() : List.of("split-cuts-block mlp.experts." + cut));
    }
}
