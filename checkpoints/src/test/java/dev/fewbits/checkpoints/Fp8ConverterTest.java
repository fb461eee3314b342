package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.floats;
import static dev.fewbits.checkpoints.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Compare;
import dev.fewbits.chips.Architecture.Fp8;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class Fp8ConverterTest {
    private static final String FP8 = "'quant_method':'fp8'";

    @TempDir
    Path folder;

    private Fp8Converter.Result convert(Path source, Fp8 flavour, String out) {
        try (Checkpoint checkpoint = Sources.open(source)) {
            return Fp8Converter.writeAcceptingLoss(
                    checkpoint, flavour, Samples.fresh(folder.resolve(out)), Progress.NONE);
        }
    }

    @Test
    void keepsBytesRemapsSpecialsAndDoublesEveryScale() throws IOException {
        Path model = Samples.folder(
                folder.resolve("m"),
                FP8,
                Map.of(
                        "l.weight",
                        row(Formats.E4M3FN, 0x38, 0x7E, 0x80, 0x7F),
                        "l.weight_scale",
                        floats(1),
                        "l.input_scale",
                        floats(3),
                        "l.bias",
                        floats(5),
                        "attn.k_scale",
                        floats(7).cast(Formats.BF16),
                        "attn.v_scale",
                        floats(9),
                        "logit_scale",
                        floats(11)));
        assertThat(convert(model, Fp8.FNUZ, "out")).isEqualTo(new Fp8Converter.Result(1, 4, 4, 1, 1, List.of()));
        String out = folder.resolve("out") + "#";
        assertThat(Samples.codes(out + "l.weight", Formats.E4M3FNUZ)).containsExactly(0x38, 0x7E, 0x00, 0x80);
        assertThat(Samples.values(out + "l.weight")).containsExactly(1, 448, 0, Float.NaN);
        assertThat(Stream.of("l.weight_scale", "l.input_scale", "attn.k_scale", "attn.v_scale", "l.bias", "logit_scale")
                        .map(name -> Samples.values(out + name)[0]))
                .containsExactly(2f, 6f, 14f, 18f, 5f, 11f);
        assertThat(folder.resolve("out/config.json")).hasSameTextualContentAs(model.resolve("config.json"));
        assertThatThrownBy(() -> convert(folder.resolve("out"), Fp8.FNUZ, "twice"))
                .hasMessageContaining("already fnuz");
        assertThat(folder.resolve("twice")).doesNotExist();
    }

    @ParameterizedTest
    @CsvSource({"e4m3fn,FNUZ,0", "e4m3fnuz,OCP,2", "e5m2,FNUZ,2", "e5m2fnuz,OCP,8"})
    void everyCodeKeepsItsValueOrIsReported(String format, Fp8 flavour, int lostCodes) throws IOException {
        // 257 is prime to 8 and to 256, so every code meets every place in a word, and the data spans chunks.
        int[] codes = IntStream.range(0, 257 * 1031).map(i -> i % 257 % 256).toArray();
        Path model = Samples.folder(
                folder.resolve("m"),
                FP8,
                Map.of("l.weight", row(Format.parse(format), codes), "l.weight_scale", floats(0.3f)));
        Fp8Converter.Result result = convert(model, flavour, "out");
        float[] before = Samples.values(model.toString());
        float[] after = Samples.values(folder.resolve("out").toString());
        int[] changed = IntStream.range(0, codes.length)
                .filter(i -> Float.compare(before[i] + 0f, after[i] + 0f) != 0)
                .toArray();
        assertThat(changed).hasSize(lostCodes * 1031);
        assertThat(result.losses())
                .map(loss -> List.of(loss.count(), loss.index()))
                .isEqualTo(lostCodes == 0 ? List.of() : List.of(List.of((long) changed.length, (long) changed[0])));
    }

    @Test
    void writesNothingWhereAValueCannotBeKeptAndListsEveryLoss() throws IOException {
        Tensor top = row(Formats.E4M3FNUZ, 1, 0x7F);
        Path model = Samples.folder(
                folder.resolve("m"),
                FP8,
                Map.of("a.weight", top, "a.weight_scale", floats(1), "b.weight", top, "b.weight_scale", floats(1)));
        Path earlier = Files.writeString(folder.resolve("out.safetensors"), "earlier");
        try (Checkpoint checkpoint = Sources.open(model)) {
            assertThatThrownBy(() ->
                            Fp8Converter.write(checkpoint, Fp8.OCP, new Destination(earlier, true), Progress.NONE))
                    .isInstanceOfSatisfying(
                            Fp8Converter.LossException.class,
                            refusal -> assertThat(refusal.result().losses())
                                    .containsExactly(
                                            new Fp8Converter.Loss("a.weight", 1, 1, 240, 224),
                                            new Fp8Converter.Loss("b.weight", 1, 1, 240, 224)));
        }
        assertThat(earlier).hasContent("earlier");
        assertThat(InputFiles.list(folder)).containsExactly("m", "out.safetensors");
    }

    @Test
    void reportsScalesThatCannotBeDoubledOrHalved() throws IOException {
        Path high = Samples.folder(
                folder.resolve("a"),
                FP8,
                Map.of(
                        "l.weight",
                        row(Formats.E4M3FN, 1),
                        "l.weight_scale",
                        floats(40960).cast(Formats.F16)));
        assertThat(convert(high, Fp8.FNUZ, "x").losses())
                .containsExactly(new Fp8Converter.Loss("l.weight_scale", 1, 0, 40960, 32752));
        Path low = Samples.folder(
                folder.resolve("b"),
                FP8,
                Map.of("l.weight", row(Formats.E4M3FNUZ, 1), "l.weight_scale", row(Formats.E8M0, 0)));
        assertThat(convert(low, Fp8.OCP, "y").losses())
                .containsExactly(new Fp8Converter.Loss("l.weight_scale", 1, 0, 0x1p-127, 0x1p-126));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ct-fp8-block", "ct-fp8-channel", "ct-mxfp8"})
    void shardedCheckpointsGoThereAndBack(String fixture) {
        convert(Samples.LAYOUTS.resolve(fixture), Fp8.FNUZ, "there");
        convert(folder.resolve("there"), Fp8.OCP, "back.safetensors");
        for (String out : List.of("there", "back.safetensors")) {
            assertSameValues(
                    folder.resolve(out).toString(),
                    Samples.LAYOUTS.resolve(fixture).toString());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"mxfp8", "e5m2/row/max=100", "e4m3fn/group=16/scale-format=e4m3fn/levels=2/tensor-scale=divide"})
    void theStoredLayoutConvertsAndLeavesOtherSchemesAlone(String scheme) {
        Path file = folder.resolve("q.safetensors");
        Tensor values = Samples.normal(1, 4, 64);
        new CheckpointWriter()
                .add("w", Scheme.parse(scheme).quantize(values))
                .add("v", Scheme.parse("nvfp4").quantize(values))
                .write(Samples.fresh(file));
        assertThat(convert(file, Fp8.FNUZ, "out").tensors()).isOne();
        assertSameValues(folder.resolve("out") + "#w", file + "#w");
        assertSameValues(folder.resolve("out") + "#v", file + "#v");
    }

    @Test
    void refusesCodesWithoutAScaleAndModelsWithoutFp8() throws IOException {
        Path bare = Samples.folder(folder.resolve("m"), "", Map.of("w", row(Formats.E4M3FN, 1)));
        assertThatThrownBy(() -> convert(bare, Fp8.FNUZ, "out")).hasMessageContaining("no scale");
        assertThatThrownBy(() -> convert(Samples.LAYOUTS.resolve("ct-nvfp4"), Fp8.FNUZ, "out"))
                .hasMessageContaining("no FP8 weights");
    }

    private static void assertSameValues(String actual, String expected) {
        assertThat(Backends.java()
                        .run(new Compare(Tensor.of(Samples.values(expected)), Tensor.of(Samples.values(actual))))
                        .mismatches())
                .isZero();
    }
}
