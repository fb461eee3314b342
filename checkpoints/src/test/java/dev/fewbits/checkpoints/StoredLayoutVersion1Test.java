package dev.fewbits.checkpoints;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.quant.Scheme;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files that users have. Every release must open them, so none of them may ever be written again or removed. */
class StoredLayoutVersion1Test {
    private static final Path FILES = Path.of("src/test/resources/fixtures/stored-layout-1");

    @ParameterizedTest
    @CsvSource({
        "fp8-tensor, e4m3fnuz/tensor",
        "fp8-row, e4m3fn/row",
        "fp8-block, e5m2/block=2x16",
        "fp8-token-3d, e5m2fnuz/token",
        "int8-column, int8/column",
        "uint8-asym, uint8/row/asym",
        "int4-asym, int4/group=32/asym",
        "int4-float-zero, int4/group=32/zero=float",
        "uint4-float-zero, uint4/group=32/zero=float/scale-format=bf16",
        "int3-f16-scales, int3/group=8/scale-format=f16",
        "biased-1d, uint4b8/group=16",
        "scalar, int4/tensor",
        "own-format, e3m4/row",
        "f16-elements, f16/row",
        "mxfp8, mxfp8",
        "mxfp6, mxfp6-e3m2",
        "mxfp4, mxfp4",
        "mxfp4-down-columns, mxfp4/axis=0",
        "mxint8, mxint8",
        "nvfp4, nvfp4",
        "nvfp4-dividing, nvfp4/tensor-scale=divide",
        "preset, torchao:int8-row",
        "group-index, uint4/group=16/asym",
    })
    void opensWithItsValuesAndIsStoredAlikeToday(String name, String scheme, @TempDir Path folder) {
        try (OpenTensor file =
                        Sources.openTensor(FILES.resolve(name + ".safetensors").toString());
                OpenTensor values =
                        Sources.openTensor(FILES.resolve(name + ".npy").toString())) {
            assertThat(file.entry().scheme()).contains(Scheme.parse(scheme));
            assertSameBits(values.entry().tensor(), file.entry().values());

            Path again = folder.resolve("again.safetensors");
            new CheckpointWriter().add("w", file.entry().quantized()).write(again);
            try (Checkpoint copy = Sources.open(again)) {
                assertThat(copy.entry("w").storedAs()).isEqualTo(file.entry().storedAs());
                assertSameBits(values.entry().tensor(), copy.entry("w").values());
            }
        }
    }

    /** Release 35cc024 wrote the folder with {@code quantize}, and the values with {@code dequantize}. */
    @Test
    void aModelOpensWhole() {
        try (Checkpoint model = Sources.open(FILES.resolve("model"));
                Checkpoint values = Sources.open(FILES.resolve("model-values.safetensors"))) {
            assertThat(model.entries())
                    .hasSize(7)
                    .filteredOn(Entry::isQuantized)
                    .hasSize(3);
            for (Entry expected : values.entries()) {
                assertSameBits(expected.values(), model.entry(expected.name()).values());
            }
        }
    }
}
