package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.floats;
import static dev.fewbits.checkpoints.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backends;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Layouts whose writers do not run here, with values worked out from their loaders' source. */
class OtherLayoutsTest {
    private static final Tensor ONE_AND_TWO = row(Formats.E4M3FN, 0x38, 0x40);

    @TempDir
    Path folder;

    private static Tensor filled(Format format, int code, long... shape) {
        return Tensor.ofCodes(
                format, IntStream.generate(() -> code).limit(Shapes.size(shape)).toArray(), shape);
    }

    private Path converted(Path source) {
        Path out = folder.resolve("fnuz");
        try (Checkpoint checkpoint = Sources.open(source)) {
            Fp8Converter.write(checkpoint, Architecture.Fp8.FNUZ, Samples.fresh(out), Progress.NONE);
        }
        return out;
    }

    private Path dequantized(Path source) {
        Path out = folder.resolve("plain");
        try (Checkpoint checkpoint = Sources.open(source)) {
            CheckpointDequantizer.write(checkpoint, Formats.F32, Backends.java(), Samples.fresh(out), Progress.NONE);
        }
        assertThat(Samples.audit(Audit.standard(), out)).isEmpty();
        return out;
    }

    @Test
    void deepSeeksExpertsAreFp4UnderItsFp8Config() throws IOException {
        Path model = Samples.folder(
                folder.resolve("m"),
                "'quant_method':'fp8','weight_block_size':[128,128],'expert_dtype':'fp4'",
                Map.of(
                        "experts.0.w1.weight",
                        filled(Formats.INT8, 0xF2, 1, 32),
                        "experts.0.w1.scale",
                        row(Formats.E8M0, 127, 129),
                        "wq.weight",
                        ONE_AND_TWO,
                        "wq.scale",
                        row(Formats.E8M0, 126)));
        for (Path source : List.of(model, converted(model))) {
            assertThat(Samples.values(source + "#experts.0.w1.weight"))
                    .hasSize(64)
                    .startsWith(1, -6)
                    .endsWith(4, -24);
            assertThat(Samples.values(source + "#wq.weight")).containsExactly(0.5f, 1);
            assertThat(Samples.audit(Audit.standard(), source)).isEmpty();
        }
    }

    @Test
    void mistralsOwnFilesHaveTheirSettingsInParams() throws IOException {
        Path model = Files.createDirectory(folder.resolve("m"));
        new CheckpointWriter()
                .add("attention.wq.weight", ONE_AND_TWO)
                .add("attention.wq.qscale_weight", floats(3))
                .add("attention.wq.qscale_act", floats(5))
                .add("attention.kv_fake_quantizer.qscale_act", floats(7))
                .write(model.resolve("consolidated.safetensors"));
        Files.writeString(
                model.resolve("params.json"), "{\"dim\": 2, \"quantization\": {\"qformat_weight\": \"fp8_e4m3\"}}");
        Path fnuz = converted(model);
        for (Path source : List.of(model, fnuz, dequantized(model))) {
            assertThat(Samples.values(source + "#attention.wq.weight")).containsExactly(3, 6);
        }
        assertThat(Samples.values(fnuz + "#attention.wq.qscale_act")).containsExactly(10);
        assertThat(Samples.values(fnuz + "#attention.kv_fake_quantizer.qscale_act"))
                .containsExactly(14);
        assertThat(folder.resolve("plain/params.json"))
                .content()
                .contains("dim")
                .doesNotContain("quantization");
    }

    @Test
    void comfysOlderFilesHaveOneMarker() throws IOException {
        Path model = Samples.folder(
                folder.resolve("m"),
                "",
                Map.of(
                        "net.scaled_fp8",
                        filled(Formats.E4M3FN, 0, 2),
                        "net.l.weight",
                        ONE_AND_TWO,
                        "net.l.scale_weight",
                        floats(3),
                        "net.l.scale_input",
                        floats(5)));
        Path fnuz = converted(model);
        assertThat(Samples.values(fnuz.toString())).containsExactly(3, 6);
        assertThat(Samples.values(fnuz + "#net.l.scale_input")).containsExactly(10);
        assertThat(Samples.names(dequantized(model))).containsExactly("net.l.weight");
    }

    @Test
    void comfysHeaderNamesLayersWithoutTheirPrefix() {
        Path file = folder.resolve("m.safetensors");
        new CheckpointWriter()
                .metadata("_quantization_metadata", "{\"layers\": {\"l\": {\"format\": \"nvfp4\"}}}")
                .add("net.l.weight", filled(Formats.UINT8, 0x27, 16, 8))
                .add("net.l.weight_scale", filled(Formats.E4M3FN, 0x40, 128, 4))
                .add("net.l.weight_scale_2", floats(3))
                .add("net.bare.weight", ONE_AND_TWO)
                .write(file);
        assertThat(Samples.values(dequantized(file) + "#net.l.weight"))
                .hasSize(256)
                .startsWith(6, 36);
        assertThat(Samples.values(file + "#net.bare.weight")).containsExactly(1, 2);
    }

    @Test
    void eachStackedExpertMayHaveItsOwnTensorScale() throws IOException {
        Path nvfp4 = Samples.folder(
                folder.resolve("a"),
                "'quant_algo':'NVFP4'",
                Map.of(
                        "experts.w",
                        filled(Formats.UINT8, 0x72, 2, 1, 8),
                        "experts.w_weight_scale",
                        filled(Formats.E4M3FN, 0x40, 2, 1, 1),
                        "experts.w_weight_scale_2",
                        floats(1, 10)));
        assertThat(Samples.values(nvfp4.toString()))
                .hasSize(32)
                .startsWith(2, 12)
                .endsWith(20, 120);
        Path fp8 = Samples.folder(
                folder.resolve("b"),
                "'quant_algo':'FP8'",
                Map.of("experts.w", filled(Formats.E4M3FN, 0x40, 2, 1, 3), "experts.w_weight_scale", floats(1, 10)));
        assertThat(Samples.values(fp8.toString())).containsExactly(2, 2, 2, 20, 20, 20);
    }

    @Test
    void quarksMxfp8HasAByteOfScaleForEachGroup() throws IOException {
        Path model = Samples.folder(
                folder.resolve("m"),
                "'quant_method':'quark','global_quant_config':{'weight':{'dtype':'fp8_e4m3','qscheme':'per_group','ch_axis':-1,'group_size':32,'scale_format':'e8m0'}}",
                Map.of(
                        "l.weight",
                        filled(Formats.E4M3FN, 0x40, 1, 64),
                        "l.weight_scale",
                        row(Formats.UINT8, 127, 125)));
        assertThat(Samples.values(converted(model).toString()))
                .hasSize(64)
                .startsWith(2)
                .endsWith(0.5f);
    }

    @Test
    void quarksAwqIsSignedWithoutZeroPoints() throws IOException {
        Path model = Samples.folder(
                folder.resolve("m"),
                "'quant_method':'awq','bits':4,'group_size':1,'zero_point':false,'pack_method':'order'",
                Map.of(
                        "l.qweight",
                        row(Formats.INT32, 0x8FEC7321),
                        "l.qzeros",
                        row(Formats.INT32, 0),
                        "l.scales",
                        filled(Formats.F16, 0x3C00, 1, 8)));
        assertThat(Samples.values(model.toString())).containsExactly(1, 2, 3, 7, -4, -2, -1, -8);
    }
}
