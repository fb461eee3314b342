package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.LAYOUTS;
import static dev.fewbits.checkpoints.Samples.assertRefused;
import static dev.fewbits.checkpoints.Samples.edited;
import static dev.fewbits.checkpoints.Samples.floats;
import static dev.fewbits.checkpoints.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.checkpoints.internal.layouts.ConfigPattern;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ForeignLayoutsTest {
    private static final String GPTQ = "'quant_method':'gptq','bits':4,'group_size':8,";

    @TempDir
    Path folder;

    static List<String> fixtures() {
        return InputFiles.list(LAYOUTS);
    }

    @ParameterizedTest
    @MethodSource("fixtures")
    void readsWhatTheLibraryItselfUnpacks(String fixture) {
        // compressed-tensors gives these in bf16, which holds all but NVFP4's exactly.
        Format type = fixture.equals("ct-nvfp4") ? Formats.BF16 : Formats.F32;
        try (OpenTensor layer = Sources.openTensor(LAYOUTS.resolve(fixture).toString());
                OpenTensor expected = Sources.openTensor(
                        LAYOUTS.resolve(fixture).resolve("values.npy").toString())) {
            assertThat(layer.entry().name()).isEqualTo("layer.weight");
            ErrorSums errors = Backends.java()
                    .run(new Compare(
                            expected.entry().tensor(),
                            layer.entry().quantized(Tensor.HEAP).dequantize(type)));
            assertThat(errors.signal()).isPositive();
            assertThat(errors.mismatches()).isZero();
        }
        assertThat(Samples.audit(Audit.standard(), LAYOUTS.resolve(fixture)))
                .noneMatch(finding -> finding.severity() == Finding.Severity.ERROR);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ct-pack4       | 'ignore'              | 'transform_config':{'config_groups':{'u':{'type':'hadamard'}}},'ignore' | transform_config
            ct-pack4       | 'ignore'              | 'sparsity_config':{'format':'sparse-24-bitmask'},'ignore' | sparse-24-bitmask
            ct-pack4       | pack-quantized        | marlin-24             | marlin-24
            ct-pack4       | compressed-tensors    | bitsandbytes          | bitsandbytes
            ct-pack4       | 'group_size': 32      | 'group_size': 16      | needs [32, 4]
            ct-pack4       | 'num_bits': 4         | 'num_bits': 8         | weight_packed
            ct-pack4       | 'symmetric': true     | 'symmetric': false    | weight_zero_point' is missing
            ct-pack4       | 'symmetric'           | 'actorder':'group','symmetric' | weight_g_idx' is missing
            ct-pack4-asym  | 'symmetric': false    | 'symmetric': true     | not zero
            ct-pack4       | quantization_config   | other                 | config.json
            ct-fp8-block   | quantization_config   | other                 | never guessed
            awq            | gemm                  | gemv                  | gemv
            gptq2-v2       | gptq_v2               | marlin                | marlin
            gptq2-v2       | 'bits'                | 'rotation':'hadamard','bits' | rotation 'hadamard'
            modelopt-nvfp4 | NVFP4                 | NVFP4_AWQ             | NVFP4_AWQ
            """)
    void refusesByNameWhatItWouldMisread(String fixture, String old, String replacement, String cause)
            throws IOException {
        assertRefused(edited(fixture, folder, old, replacement), cause);
    }

    @Test
    void emptyTransformsAndDenseSparsityChangeNothing() throws IOException {
        Path model = edited(
                "ct-pack4",
                folder,
                "'ignore'",
                "'transform_config':{},'sparsity_config':{'format':'dense','sparsity_structure':'2:4'},'ignore'");
        assertThat(Samples.values(model.toString())).isEqualTo(Samples.values(LAYOUTS + "/ct-pack4/values.npy"));
    }

    @Test
    void refusesALayerWithAnUnknownPart() throws IOException {
        assertRefused(
                Samples.folder(
                        folder.resolve("m"),
                        "'quant_method':'fp8'",
                        Map.of(
                                "l.weight",
                                row(Formats.E4M3FN, 0x38),
                                "l.weight_scale",
                                floats(2),
                                "l.pre_quant_scale",
                                floats(3))),
                "l.pre_quant_scale");
    }

    @Test
    void takesTheBlockSizeFromTheConfig() throws IOException {
        int[] ones = new int[576];
        Arrays.fill(ones, 0x38);
        Map<String, Tensor> tensors = Map.of(
                "l.weight",
                Tensor.ofCodes(Formats.E4M3FN, ones, 576, 1),
                "l.weight_scale_inv",
                floats(1, 2, 3, 4, 5).reshape(5, 1));
        float[] values = Samples.values(
                Samples.folder(folder.resolve("m"), "'quant_method':'fp8','weight_block_size':[128,128]", tensors)
                        .toString());
        assertThat(IntStream.range(0, 576)).allMatch(row -> values[row] == (float) (1 + row / 128));
        assertRefused(Samples.folder(folder.resolve("m"), "", tensors), "weight_block_size");
    }

    @Test
    void aGlobalScaleDividesInOneFamilyAndMultipliesInTheOther() throws IOException {
        Tensor sixes = row(Formats.UINT8, 0x77, 0x77, 0x77, 0x77, 0x77, 0x77, 0x77, 0x77);
        Tensor scale = row(Formats.E4M3FN, 0x7E);
        assertThat(Samples.values(Samples.folder(
                                folder.resolve("a"),
                                "",
                                Map.of(
                                        "l.weight_packed",
                                        sixes,
                                        "l.weight_scale",
                                        scale,
                                        "l.weight_global_scale",
                                        floats(3584)))
                        .toString()))
                .containsOnly(0.75f);
        assertThat(Samples.values(Samples.folder(
                                folder.resolve("b"),
                                "",
                                Map.of("l.weight", sixes, "l.weight_scale", scale, "l.weight_scale_2", floats(3584)))
                        .toString()))
                .containsOnly(9_633_792f);
    }

    @Test
    void anMxScaleByteOf127IsOne() throws IOException {
        Tensor blocks = Tensor.ofCodes(
                Formats.UINT8, IntStream.range(0, 16).map(_ -> 0x72).toArray(), 1, 1, 16);
        Path model = Samples.folder(
                folder.resolve("m"),
                "",
                Map.of("mlp1_weight.blocks", blocks, "mlp1_weight.scales", row(Formats.UINT8, 127)));
        assertThat(Samples.values(model + "#mlp1_weight")).hasSize(32).startsWith(1, 6, 1, 6);
    }

    @ParameterizedTest
    @CsvSource({
        "gptq,true,88888888,0,error",
        "gptq_v2,true,77777777,0,error",
        "gptq,true,77777777,0,",
        "gptq_v2,true,88888888,0,",
        "gptq,false,88888888,-0.5,"
    })
    void symmetricZeroPointsOutrankTheGptqLabel(
            String label, boolean symmetric, String zeros, float expected, String severity) throws IOException {
        Path model = Samples.folder(
                folder.resolve("m"),
                GPTQ + "'checkpoint_format':'" + label + "','sym':" + symmetric,
                Map.of(
                        "l.qweight",
                                row(
                                        Formats.INT32,
                                        IntStream.range(0, 8)
                                                .map(_ -> 0x88888888)
                                                .toArray()),
                        "l.qzeros", row(Formats.INT32, Integer.parseUnsignedInt(zeros, 16)),
                        "l.scales",
                                row(
                                        Formats.F16,
                                        IntStream.range(0, 8).map(_ -> 0x3800).toArray())));
        assertThat(Samples.values(model.toString())).hasSize(64).containsOnly(expected);
        assertThat(Samples.audit(Audit.standard(), model))
                .map(finding -> finding.id() + " " + finding.severity())
                .isEqualTo(severity == null ? List.of() : List.of("gptq-label " + severity));
    }

    @Test
    void choosesEachLayersGroupByNameThenPatternThenClass() throws IOException {
        String group =
                "'%s':{'targets':['%s'],'weights':{'num_bits':8,'type':'int','strategy':'group','group_size':%d}}";
        String groups = String.join(
                ",",
                group.formatted("a", "Linear", 3),
                group.formatted("b", "re:.*proj", 4),
                group.formatted("c", "x.proj", 5));
        Map<String, Tensor> tensors = new HashMap<>();
        for (String module : List.of("x.proj", "y.proj", "z")) {
            tensors.put(module + ".weight", row(Formats.INT8, 1, 1, 1, 1, 1, 1));
            tensors.put(module + ".weight_scale", floats(1, 2));
        }
        Path model = Samples.folder(
                folder.resolve("m"), "'quant_method':'compressed-tensors','config_groups':{" + groups + "}", tensors);
        assertThat(Samples.values(model + "#x.proj.weight")).containsExactly(1, 1, 1, 1, 1, 2);
        assertThat(Samples.values(model + "#y.proj.weight")).containsExactly(1, 1, 1, 1, 2, 2);
        assertThat(Samples.values(model + "#z.weight")).containsExactly(1, 1, 1, 2, 2, 2);
    }

    @Test
    void readsTheOlderPackingAndAGroupIndex() throws IOException {
        // Ten 3-bit codes to a word: 0 to 7, 0, 1, which stand for 4 less.
        int word = 0b001_000_111_110_101_100_011_010_001_000;
        String settings =
                "'quant_method':'compressed-tensors','config_groups':{'g':{'targets':['Linear'],'weights':{'num_bits':3,'group_size':16}}}";
        Path model = Samples.folder(
                folder.resolve("m"),
                settings,
                Map.of(
                        "l.weight_packed", row(Formats.INT32, word, word, word, word & 63),
                        "l.weight_shape", row(Formats.INT32, 1, 32),
                        "l.weight_g_idx",
                                row(
                                        Formats.INT32,
                                        IntStream.range(0, 32)
                                                .map(column -> column % 2)
                                                .toArray()),
                        "l.weight_scale", floats(1, 10)));
        assertThat(Samples.values(model.toString()))
                .startsWith(-4, -30, -2, -10, 0, 10, 2, 30, -4, -30, -4, -30)
                .endsWith(-4, -30);
    }

    @Test
    void givesUpOnAPatternThatNeverEnds() {
        assertThatThrownBy(() -> new ConfigPattern("(.*a){20}b").matches("a".repeat(60)))
                .hasMessageContaining("takes too long");
    }

    @Test
    void aConfigMayWriteWholeNumbersAsPythonTakesThem() throws IOException {
        float[] expected = Samples.values(LAYOUTS + "/awq/values.npy");
        for (String bits : List.of("4.0", "'4'")) {
            assertThat(Samples.values(edited(
                                    "awq",
                                    folder,
                                    "'bits': 4, 'group_size': 32",
                                    "'bits': " + bits + ", 'group_size': 32.0")
                            .toString()))
                    .isEqualTo(expected);
        }
        assertRefused(edited("awq", folder, "'group_size': 32", "'group_size': 32.5"), "no whole number as group_size");
        assertRefused(LAYOUTS.resolve("awq/config.json"), "name its folder");
    }
}
