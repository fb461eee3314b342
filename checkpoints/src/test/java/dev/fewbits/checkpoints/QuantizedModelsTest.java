package dev.fewbits.checkpoints;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.backend.Backends;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds fewbits against what Quark, ModelOpt, AutoRound and comfy-kitchen unpack from the models that they wrote. */
class QuantizedModelsTest {
    @TempDir
    Path folder;

    static List<String> models() {
        return InputFiles.list(Samples.MODELS);
    }

    private static Map<String, String> recorded(String model) throws IOException {
        Map<String, String> digests = new TreeMap<>();
        new ObjectMapper()
                .readTree(Samples.MODELS.resolve(model).resolve("values.json").toFile())
                .properties()
                .forEach(
                        weight -> digests.put(weight.getKey(), weight.getValue().asText()));
        return digests;
    }

    private static String digest(Entry entry) {
        float[] values = entry.values().toFloatArray();
        ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * values.length).order(ByteOrder.LITTLE_ENDIAN);
        for (float value : values) {
            bytes.putFloat(value + 0f);
        }
        return Arrays.toString(entry.shape()) + " " + LocalHub.hash("SHA-256", "", bytes.array());
    }

    private static Map<String, String> digests(Path model, Predicate<Entry> chosen) {
        try (Checkpoint checkpoint = Sources.open(model)) {
            return checkpoint.entries().stream()
                    .filter(chosen)
                    .collect(Collectors.toMap(Entry::name, QuantizedModelsTest::digest));
        }
    }

    @ParameterizedTest
    @MethodSource("models")
    void readsTheVeryValuesOfTheToolAndFindsNoFault(String model) throws IOException {
        Path source = Samples.MODELS.resolve(model);
        assertThat(digests(source, Entry::isQuantized)).isNotEmpty().isEqualTo(recorded(model));
        assertThat(Samples.audit(Audit.standard(), source))
                .filteredOn(finding -> finding.severity() == Finding.Severity.ERROR)
                .isEmpty();
    }

    @ParameterizedTest
    @MethodSource("models")
    void aDequantizedCopyIsPlainAndHasThoseValues(String model) throws IOException {
        Path out = folder.resolve("out");
        try (Checkpoint checkpoint = Sources.open(Samples.MODELS.resolve(model))) {
            CheckpointDequantizer.write(checkpoint, Formats.F32, Backends.java(), Samples.fresh(out), Progress.NONE);
        }
        Map<String, String> expected = recorded(model);
        assertThat(digests(out, entry -> expected.containsKey(entry.name()))).isEqualTo(expected);
        assertThat(Samples.audit(Audit.standard(), out)).isEmpty();
    }

    private Path inFnuz(String model) {
        Path out = folder.resolve("fnuz");
        try (Checkpoint checkpoint = Sources.open(Samples.MODELS.resolve(model))) {
            Fp8Converter.write(checkpoint, Architecture.Fp8.FNUZ, Samples.fresh(out), Progress.NONE);
        }
        return out;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "quark-fp8-cache",
                "quark-fp8-as-vllm",
                "quark-floats",
                "modelopt-mxfp8",
                "modelopt-mixed",
                "modelopt-stacked-fp8",
                "comfy"
            })
    void convertingKeepsThoseValues(String model) throws IOException {
        assertThat(digests(inFnuz(model), Entry::isQuantized)).isEqualTo(recorded(model));
    }

    @ParameterizedTest
    @CsvSource({
        "quark-fp8-cache,self_attn.k_proj.output_scale,2",
        "quark-fp8-as-vllm,self_attn.v_scale,2",
        "quark-floats,self_attn.q_proj.input_scale,2",
        // int8 activations of FP8 weights, and FP8 activations of MXFP4 weights.
        "quark-floats,self_attn.k_proj.input_scale,1",
        "quark-floats,mlp.down_proj.input_scale,2",
        "modelopt-mixed,self_attn.k_proj.k_scale,2",
        "modelopt-stacked-fp8,feed_forward.experts.down_proj_input_scale,2"
    })
    void convertingDoublesTheScalesOfFp8ActivationsAlone(String model, String scale, float factor) {
        String name = "#model.layers.0." + scale;
        assertThat(Samples.values(inFnuz(model) + name))
                .containsExactly(factor * Samples.values(Samples.MODELS.resolve(model) + name)[0]);
    }

    @Test
    void quarksFp8SuitsAnMi300OnceItIsConverted() {
        Audit audit = Audit.standard().withArchitecture(Architecture.of("gfx942"));
        assertThat(Samples.audit(audit, Samples.MODELS.resolve("quark-fp8-cache")))
                .filteredOn("id", "format-unsupported")
                .hasSize(7);
        assertThat(Samples.audit(audit, inFnuz("quark-fp8-cache")))
                .noneMatch(finding -> finding.severity() == Finding.Severity.ERROR);
    }
}
