package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.normal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.internal.writers.CompressedTensorsWriter;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CheckpointExporterTest {
    private static final Map<String, Tensor> MODEL = new TreeMap<>(Map.of(
            "a.q_proj.weight",
            normal(1, 12, 64),
            "a.k_proj.weight",
            normal(2, 5, 64),
            "a.o_proj.weight",
            normal(3, 9, 96),
            "a.o_proj.bias",
            normal(3, 9),
            "embed_tokens.weight",
            normal(4, 3, 64)));

    @TempDir
    Path folder;

    private static final CheckpointExporter COMPRESSED = CheckpointExporter.of("compressed-tensors", false);

    private Path export(CheckpointExporter exporter, Scheme scheme, Map<String, Tensor> model, String name) {
        try (Checkpoint source = Checkpoint.of("model", model)) {
            List<Entry> wanted = source.entries().stream()
                    .filter(entry -> source.model().of(entry.name()).role() == Role.LINEAR)
                    .toList();
            Export export = exporter.plan(source, wanted, scheme);
            assertThat(export.write(Backends.java(), Samples.fresh(folder.resolve(name)), Progress.NONE))
                    .isEqualTo(export.bytes());
        }
        return folder.resolve(name);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "e4m3fn/tensor",
                "e4m3fn/row",
                "e4m3fn/block=8x48",
                "int8/row",
                "int2/group=32/asym",
                "int3/group=32",
                "int5/row/asym",
                "int6/tensor",
                "int7/group=32/asym",
                "int8/tensor/asym",
                "int4/group=32",
                "int4/group=32/asym",
                "uint4/row/asym/scale-format=bf16",
                "uint4b8/row",
                "mxfp8",
                "mxfp4/scale=even",
                "nvfp4"
            })
    void compressedTensorsReadsBackWithTheSchemesValues(String scheme) {
        assertReadsBack(COMPRESSED, Scheme.parse(scheme), "folder");
    }

    @Test
    void soDoDynamicActivationsBlockFp8AndASingleFile() {
        assertReadsBack(CheckpointExporter.of("compressed-tensors", true), Scheme.parse("int8/row"), "w8a8");
        assertReadsBack(
                CheckpointExporter.of("block-fp8", false), Scheme.parse("e4m3fn/block=8x48"), "block.safetensors");
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn/tensor", "e4m3fn/row", "e4m3fn/block=1x32", "mxfp4"})
    void quarkReadsBackWithTheSchemesValues(String scheme) {
        assertReadsBack(CheckpointExporter.of("quark", false), Scheme.parse(scheme), "weights");
        assertReadsBack(CheckpointExporter.of("quark", true), Scheme.parse(scheme), "both");
    }

    private void assertReadsBack(CheckpointExporter exporter, Scheme scheme, String name) {
        Path out = export(exporter, scheme, MODEL, name);
        assertThat(Samples.names(out)).containsExactlyInAnyOrderElementsOf(MODEL.keySet());
        assertThat(Samples.values(out + "#a.o_proj.weight"))
                .isEqualTo(exporter.stored(scheme)
                        .fakeQuantize(MODEL.get("a.o_proj.weight"))
                        .toFloatArray());
        assertThat(Samples.values(out + "#embed_tokens.weight"))
                .isEqualTo(MODEL.get("embed_tokens.weight").toFloatArray());
        assertThat(Samples.audit(Audit.standard(), out)).isEmpty();
    }

    @Test
    void fusedProjectionsAreQuantizedAsOneMatrix() {
        Scheme scheme = Scheme.parse("nvfp4");
        Tensor both = COMPRESSED
                .stored(scheme)
                .fakeQuantize(Tensor.concat(0, List.of(MODEL.get("a.q_proj.weight"), MODEL.get("a.k_proj.weight"))));
        Path out = export(COMPRESSED, scheme, MODEL, "m");
        assertThat(Samples.values(out + "#a.q_proj.weight"))
                .isEqualTo(both.slice(0, 0, 12).toFloatArray());
        assertThat(Samples.values(out + "#a.k_proj.weight"))
                .isEqualTo(both.slice(0, 12, 17).toFloatArray());
    }

    @Test
    void packsTheWordsThatCompressedTensorsPacks() {
        try (OpenTensor layer = Sources.openTensor(Samples.LAYOUTS + "/ct-pack4-asym")) {
            QuantizedTensor theirs = layer.entry().quantized(Tensor.HEAP);
            List<Tensor> parts = new CompressedTensorsWriter(false).parts(theirs, Tensor.HEAP);
            assertThat(parts).hasSize(4);
            for (int i = 0; i < parts.size(); i++) {
                assertThat(parts.get(i)
                                .data()
                                .mismatch(layer.entry().parts().get(i).data()))
                        .isEqualTo(-1);
            }
        }
    }

    @Test
    void codesFromElsewhereAreWrittenAsTheyAre() {
        // Codes that no rounding of the source would give, as GPTQ's are.
        QuantizedTensor codes = Scheme.parse("int3/group=32/asym").quantize(normal(77, 9, 96));
        try (Checkpoint source = Checkpoint.of("model", MODEL)) {
            COMPRESSED
                    .planQuantized(source, Map.of("a.o_proj.weight", codes))
                    .write(Backends.java(), Samples.fresh(folder.resolve("m")), Progress.NONE);
            assertThatThrownBy(() -> COMPRESSED.planQuantized(source, Map.of("a.q_proj.weight", codes)))
                    .hasMessageContainingAll("[9, 96]", "[12, 64]");
            QuantizedTensor multiplied = Scheme.parse("nvfp4").quantize(normal(77, 9, 96));
            assertThatThrownBy(() -> COMPRESSED.planQuantized(source, Map.of("a.o_proj.weight", multiplied)))
                    .hasMessageContaining("whose values differ");
        }
        assertThat(Samples.values(folder.resolve("m") + "#a.o_proj.weight"))
                .isEqualTo(codes.dequantize().toFloatArray());
    }

    @Test
    void fusedCodesUnderDifferentTensorScalesAreRefused() {
        Scheme scheme = COMPRESSED.stored(Scheme.parse("nvfp4"));
        try (Checkpoint source = Checkpoint.of("model", MODEL)) {
            Export export = COMPRESSED.planQuantized(
                    source,
                    Map.of(
                            "a.q_proj.weight",
                            scheme.quantize(normal(1, 12, 64)),
                            "a.k_proj.weight",
                            scheme.quantize(normal(2, 5, 64))));
            assertThatThrownBy(() -> export.write(Backends.java(), Samples.fresh(folder.resolve("m")), Progress.NONE))
                    .hasMessageContaining("one tensor scale");
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void rowsThatEndInsideAWordSurvive() {
        Scheme scheme = Scheme.parse("int4/row");
        Path out = export(COMPRESSED, scheme, Map.of("l.weight", normal(1, 3, 13)), "m");
        assertThat(Samples.values(out.toString()))
                .isEqualTo(scheme.fakeQuantize(normal(1, 3, 13)).toFloatArray());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "e4m3fnuz/row",
                "int8/column",
                "int4/group=32/zero=float",
                "mxfp4/axis=0",
                "mxfp4/group=16",
                "mxint8",
                "mxfp6-e2m3",
                "e2m1/row"
            })
    void refusesWhatTheLayoutsCannotHold(String scheme) {
        assertThatThrownBy(() -> COMPRESSED.stored(Scheme.parse(scheme))).hasMessageContaining("cannot hold");
        assertThatThrownBy(() -> CheckpointExporter.of("block-fp8", false).stored(Scheme.parse(scheme)))
                .hasMessageContaining("cannot hold");
    }
}
