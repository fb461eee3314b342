package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.normal;
import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.internal.dequantize.PlainValues;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StoredLayoutTest {
    @TempDir
    Path folder;

    private QuantizedTensor assertSurvives(QuantizedTensor tensor) {
        Path file = folder.resolve("q.safetensors");
        Destination destination = new Destination(file, true);
        new CheckpointWriter().add("w", tensor).write(destination);
        try (OpenTensor open = Sources.openTensor(file.toString())) {
            assertSameBits(tensor, open.entry().quantized(Tensor.HEAP));
        }
        return tensor;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "e4m3fnuz/tensor",
                "e5m2/block=2x16",
                "int8/column",
                "int4/group=32/asym",
                "uint3/row/zero=float/scale-format=bf16",
                "mxfp6-e3m2",
                "nf4/group=64",
                "codebook:0.5:-2:0:1:-0.25/group=16",
                "mxfp4/axis=0",
                "mxint8",
                "nvfp4",
                "nvfp4/tensor-scale=divide",
                "e3m4/row",
                "torchao:int8-row"
            })
    void everyKindOfSchemeSurvivesInEveryRank(String scheme) {
        for (long[] shape : new long[][] {{5, 67}, {2, 3, 33}, {7}, {}, {0, 4}, {4, 0}}) {
            assertSurvives(Scheme.parse(scheme).quantize(normal(1, shape)));
        }
    }

    @Test
    void aGroupIndexSurvives() {
        QuantizedTensor plain = Scheme.parse("int4/group=2").quantize(normal(1, 3, 4));
        assertSurvives(QuantizedTensor.of(
                plain.scheme(), plain.codes(), plain.scales().withGroupIndex(new int[] {1, 0, 0, 1})));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            e4m3fnuz/tensor    | {w=F8_E4M3FNUZ[3, 33], w_scale=F32[1, 1]}
            int8/row           | {w=I8[3, 33], w_scale=F32[3, 1]}
            int4/group=32/asym | {w=U8[3, 17], w_scale=F32[3, 2], w_zero_point=I8[3, 2]}
            mxfp6-e2m3         | {w=U8[3, 25], w_scale=F8_E8M0[3, 2]}
            nvfp4              | {w=U8[3, 17], w_scale=F8_E4M3[3, 3], w_tensor_scale=F32[1]}
            """)
    void storesTheDocumentedTensors(String scheme, String expected) {
        assertSurvives(Scheme.parse(scheme).quantize(normal(1, 3, 33)));
        try (Checkpoint checkpoint = Sources.open(folder.resolve("q.safetensors"))) {
            assertThat(checkpoint.entry("w").storedAs()).hasToString(expected);
            assertThat(checkpoint.metadata())
                    .isEqualTo(Map.of(
                            "format",
                            "pt",
                            "fewbits.layout_version",
                            "1",
                            "fewbits.scheme.w",
                            scheme,
                            "fewbits.shape.w",
                            "[3, 33]"));
        }
    }

    @Test
    void putsTheEvenElementInTheLowNibble() throws IOException {
        assertSurvives(Scheme.parse("mxfp4").quantize(Samples.floats(1, 6)));
        assertThat(Files.readAllBytes(folder.resolve("q.safetensors"))).endsWith((byte) 0x72, (byte) 127);
    }

    @ParameterizedTest
    @ValueSource(strings = {"w_scale", "w_tensor_scale", "w_group_index"})
    void neverTakesAnotherTensorsName(String taken) {
        QuantizedTensor w = Scheme.parse("nvfp4").quantize(normal(1, 2, 16));
        assertThatThrownBy(() -> new CheckpointWriter().add(taken, normal(1, 2)).add("w", w))
                .hasMessageContainingAll(taken, "exclude 'w'");
        assertThatThrownBy(() -> new CheckpointWriter().add("w", w).add(taken, normal(1, 2)))
                .hasMessageContainingAll(taken, "exclude 'w'");
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn/block=6x8", "int4/column", "mxfp4/axis=0", "nvfp4"})
    void dequantizingInSlabsChangesNothing(String scheme) throws IOException {
        for (long[] shape : new long[][] {{70, 23}, {5, 7, 23}}) {
            QuantizedTensor tensor = assertSurvives(Scheme.parse(scheme).quantize(normal(1, shape)));
            ByteArrayOutputStream slabs = new ByteArrayOutputStream();
            try (OpenTensor open =
                    Sources.openTensor(folder.resolve("q.safetensors").toString())) {
                new PlainValues(Formats.F32, Backends.java(), 200)
                        .write(open.entry().weight(), (_, slab) -> slabs.writeBytes(slab.toArray(JAVA_BYTE)));
            }
            assertThat(slabs.toByteArray()).isEqualTo(tensor.dequantize().data().toArray(JAVA_BYTE));
        }
    }
}
