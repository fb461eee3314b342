package dev.fewbits.cli;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GemmCommandTest {
    private static final Tensor X = Run.normal(5, 96);
    private static final Tensor W = Run.normal(7, 96);
    private static final QuantizedTensor ROWS = Scheme.parse("e4m3fn/row").quantize(X);
    private static final QuantizedTensor INT4 =
            Scheme.parse("uint4/group=32/asym").quantize(W);

    private Path in;
    private Path out;

    @BeforeEach
    void writeOperands(@TempDir Path folder) {
        out = folder.resolve("c.safetensors");
        in = Run.save(
                folder.resolve("in.safetensors"),
                Map.of(
                        "x", X,
                        "w", W,
                        "wt", W.transpose(),
                        "start", Run.normal(5, 7),
                        "bias", Run.normal(1, 7),
                        "x8", ROWS.codes(),
                        "sx", ROWS.scales().multipliers().reshape(5),
                        "w4", Tensor.of(Formats.UINT8, INT4.codes().data(), 7, 48),
                        "sw", INT4.scales().multipliers(),
                        "zw", INT4.scales().zeroPoints().orElseThrow()));
    }

    /** The arguments, with {@code #NAME} standing for that tensor of the input file. */
    private Object[] gemm(String arguments) {
        return Stream.concat(
                        Stream.of("gemm", "-o", out, "--force"),
                        Stream.of(arguments.split(" ", -1)).map(word -> word.startsWith("#") ? in + word : word))
                .toArray();
    }

    private void assertWrites(String arguments, Gemm expected) throws IOException {
        JsonNode json = Run.json(Status.DONE, gemm(arguments));
        assertThat(json.get("accumulator").asText())
                .isEqualTo(expected.accumulator().toString());
        try (OpenTensor c = Sources.openTensor(out + "#c")) {
            assertSameBits(expected.run(), c.entry().tensor());
        }
    }

    @Test
    void takesEveryKindOfOperand() throws IOException {
        QuantizedTensor mx = Scheme.parse("mxfp4").quantize(W);
        assertWrites(
                "#x #w --c #start --bias #bias --dtype bf16",
                Gemm.of(X, W)
                        .withStart(Run.normal(5, 7))
                        .withBias(Run.normal(1, 7))
                        .withOutput(Formats.BF16));
        assertWrites("#x #w --a-scheme e4m3fn/row --b-scheme mxfp4", Gemm.of(ROWS, mx));
        assertWrites("#x #wt --b-transposed --b-scheme mxfp4/axis=0", Gemm.of(X, mx));
        assertWrites(
                "#x8 #w4 --a-scheme e4m3fn/row --a-scale #sx --b-scheme uint4/group=32/asym --b-scale #sw --b-zero-point #zw",
                Gemm.of(ROWS, INT4));
        assertWrites(
                "#x8 #x8 --accumulate hopper/promote=64",
                Gemm.of(ROWS.codes(), ROWS.codes()).withAccumulator(Accumulator.parse("hopper/promote=64")));
        assertWrites("#x #x8 --b-scheme e4m3fn/tensor --b-scale 1", Gemm.of(X, ROWS.codes()));
        Path stored = in.resolveSibling("stored.safetensors");
        Run.json(Status.DONE, "quantize", in + "#w", "--scheme", "mxfp4", "-o", stored);
        assertWrites("#x " + stored + " --backend scalar", Gemm.of(X, mx));
    }

    @Test
    void writesTheBoundOnRequest() throws IOException {
        assertThat(Run.json(Status.DONE, gemm("#x #w --bound"))
                        .get("bound_is_tight")
                        .asBoolean())
                .isTrue();
        try (OpenTensor c = Sources.openTensor(out + "#c");
                OpenTensor exact = Sources.openTensor(out + "#exact");
                OpenTensor bound = Sources.openTensor(out + "#bound")) {
            assertThat(Math.abs(
                            c.entry().tensor().get(3) - exact.entry().tensor().get(3)))
                    .isPositive()
                    .isLessThan(bound.entry().tensor().get(3));
        }
    }

    @Test
    void refusesWithBothSidesAndWritesNothing() {
        Run.of(gemm("#x #wt")).isRefused("96 in A", "7 in B");
        Run.of(gemm("#x8 #x --accumulate cdna3")).isRefused("cdna3", "e4m3fn", "f32");
        Run.of(gemm("#x8 #w --a-scheme e4m3fn/row --a-scale #sw")).isRefused("operand A", "[7, 3]", "[5, 1]");
        Run.of(gemm("#x8 #w --a-scheme e4m3fnuz/row --a-scale #sx")).isRefused("e4m3fn,", "e4m3fnuz");
        Run.of(gemm("#x8 #w --a-scale #sx")).isRefused("--a-scheme");
        Run.of(gemm("#x #w4 --b-scheme nvfp4 --b-scale #sw")).isRefused("--b-tensor-scale");
        Run.of(gemm("#x #w --c #bias")).isRefused("[1, 7]", "[5, 7]");
        Run unmodelled = Run.of(gemm("#x8 #x8 --accumulate gfx950"));
        assertThat(unmodelled.status()).isEqualTo(Status.UNAVAILABLE);
        assertThat(unmodelled.err()).contains("gfx950");
        assertThat(out).doesNotExist();
        Run.of("gemm", in + "#x", in + "#w", "-o", in, "--force").isRefused("would replace the source");
    }
}
