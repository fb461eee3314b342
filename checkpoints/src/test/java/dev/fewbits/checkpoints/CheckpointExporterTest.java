package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.normal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.internal.layouts.CompressedTensorsExport;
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

    private Path export(CheckpointExporter export, Map<String, Tensor> model, String name) {
        try (Checkpoint source = Checkpoint.of("model", model)) {
            List<Entry> chosen = source.entries().stream()
                    .filter(entry -> export.objection(entry)
                            .or(() -> CheckpointExporter.sensitiveRole(entry))
                            .isEmpty())
                    .toList();
            export.write(source, chosen, Backends.java(), Samples.fresh(folder.resolve(name)), Progress.NONE);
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
        assertReadsBack(CheckpointExporter.compressedTensors(Scheme.parse(scheme), false), "folder");
    }

    @Test
    void soDoDynamicActivationsBlockFp8AndASingleFile() {
        assertReadsBack(CheckpointExporter.compressedTensors(Scheme.parse("int8/row"), true), "w8a8");
        assertReadsBack(CheckpointExporter.blockFp8(Scheme.parse("e4m3fn/block=8x48")), "block.safetensors");
    }

    private void assertReadsBack(CheckpointExporter export, String name) {
        Path out = export(export, MODEL, name);
        assertThat(Samples.names(out)).containsExactlyInAnyOrderElementsOf(MODEL.keySet());
        assertThat(Samples.values(out + "#a.o_proj.weight"))
                .isEqualTo(export.scheme()
                        .fakeQuantize(MODEL.get("a.o_proj.weight"))
                        .toFloatArray());
        assertThat(Samples.values(out + "#embed_tokens.weight"))
                .isEqualTo(MODEL.get("embed_tokens.weight").toFloatArray());
        assertThat(Samples.audit(Audit.standard(), out)).isEmpty();
    }

    @Test
    void fusedProjectionsAreQuantizedAsOneMatrix() {
        CheckpointExporter export = CheckpointExporter.compressedTensors(Scheme.parse("nvfp4"), false);
        Tensor both = export.scheme()
                .fakeQuantize(Tensor.concat(0, List.of(MODEL.get("a.q_proj.weight"), MODEL.get("a.k_proj.weight"))));
        Path out = export(export, MODEL, "m");
        assertThat(Samples.values(out + "#a.q_proj.weight"))
                .isEqualTo(both.slice(0, 0, 12).toFloatArray());
        assertThat(Samples.values(out + "#a.k_proj.weight"))
                .isEqualTo(both.slice(0, 12, 17).toFloatArray());
    }

    @Test
    void packsTheWordsThatCompressedTensorsPacks() {
        try (OpenTensor layer = Sources.openTensor(Samples.LAYOUTS + "/ct-pack4-asym")) {
            QuantizedTensor theirs = layer.entry().quantized(Tensor.HEAP);
            List<Tensor> parts = new CompressedTensorsExport(theirs.scheme(), false).parts(theirs, Tensor.HEAP);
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
    void rowsThatEndInsideAWordSurvive() {
        Scheme scheme = Scheme.parse("int4/row");
        Path out =
                export(CheckpointExporter.compressedTensors(scheme, false), Map.of("l.weight", normal(1, 3, 13)), "m");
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
        assertThatThrownBy(() -> CheckpointExporter.compressedTensors(Scheme.parse(scheme), false))
                .hasMessageContaining("cannot hold");
        assertThatThrownBy(() -> CheckpointExporter.blockFp8(Scheme.parse(scheme)))
                .hasMessageContaining("cannot hold");
    }
}
