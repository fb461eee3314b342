package dev.fewbits.evidence;

import static dev.fewbits.evidence.Samples.codes;
import static dev.fewbits.evidence.Samples.decoded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.ExactFormat;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults that other projects have had in casts and scales: each report's example, and its kind in other formats. */
@ParameterizedClass
@ValueSource(strings = {"scalar", "java"})
record KnownFaultsTest(String backendName) {
    /** Examples are repeated this often, to fill the widest vector and leave a scalar tail. */
    private static final int COPIES = 67;

    // ROCm/AMDMIGraphX#2717
    @Test
    void ocpBytesKeepTheirValuesAsFnuzUnderTwiceTheScale() {
        Tensor ocp = Tensor.ofCodes(Formats.E4M3FN, IntStream.range(0, 256).toArray(), 256);
        double[] halved = Arrays.stream(decoded(ocp)).map(value -> value / 2).toArray();
        long[] fnuz = codes(backend().run(Cast.ieee(Tensor.of(halved, 256), Formats.E4M3FNUZ)));
        for (int code = 0; code < 256; code++) {
            assertThat(fnuz[code]).isEqualTo(code == 0x80 ? 0 : (code & 0x7F) == 0x7F ? 0x80 : code);
        }
        Tensor unscaled = backend().run(Cast.ieee(ocp, Formats.E4M3FNUZ));
        assertThat(Arrays.stream(decoded(unscaled)).filter(Double::isNaN)).hasSize(14 + 2);
    }

    // sgl-project/sglang#28455
    @ParameterizedTest
    @CsvSource({"e4m3fnuz, 0", "e5m2fnuz, 0", "e4m3b11fnuz, 0", "e2m1fnuz, 0", "e4m3fn, 128", "e2m1, 8", "int8, 0"})
    void aTinyNegativeIsNeverNaN(String format, long zero) {
        for (Rounding rounding :
                List.of(Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY, Rounding.TOWARD_ZERO, Rounding.UP)) {
            Tensor tiny = repeated(-1e-9f, -0f, -Float.MIN_VALUE);
            assertThat(codes(backend().run(new Cast(tiny, Format.parse(format), rounding, Overflow.SATURATE, 0))))
                    .containsOnly(zero);
            long[] scaled = codes(
                    quantize(format + "/row/round=" + rounding, 1, -1e-12f, -0f).codes());
            assertThat(IntStream.range(0, scaled.length).filter(i -> i % 3 > 0).mapToLong(i -> scaled[i]))
                    .containsOnly(zero);
        }
    }

    // triton-lang/triton#10745
    @ParameterizedTest
    @CsvSource({"e4m3fnuz, 128", "e5m2fnuz, 128", "e3m2fnuz, 32", "e4m3fn, 255", "e5m2, 125"})
    void wideningKeepsNaN(String format, int nan) {
        Tensor nans = Tensor.ofCodes(
                Format.parse(format),
                IntStream.generate(() -> nan).limit(COPIES).toArray(),
                COPIES);
        for (Format wide : List.of(Formats.F16, Formats.BF16, Formats.F32, Formats.F64)) {
            assertThat(Arrays.stream(decoded(backend().run(Cast.of(nans, wide)))))
                    .allMatch(value -> value.isNaN());
        }
        QuantizedTensor scaled = QuantizedTensor.of(Scheme.parse(format + "/tensor"), nans, Scales.of(2));
        assertThat(Samples.dequantize(backend(), scaled)).containsOnly(Float.NaN);
    }

    // vllm-project/vllm#46176
    @Test
    void theFnuzLimitIsANamedOption() {
        assertThat(codes(quantize("e4m3fnuz/row/max=224", 1, 0.5f, 0.3f).codes()))
                .startsWith(0x7E, 0x76, 0x70);
        assertThat(codes(quantize("e4m3fnuz/row", 1, 0.5f, 0.3f).codes())).startsWith(0x7F, 0x77, 0x71);
    }

    // sgl-project/sglang#30900
    @ParameterizedTest
    @CsvSource({"e4m3fn, 448", "e4m3fnuz, 240", "e5m2, 57344", "e5m2fnuz, 57344", "e2m1, 6", "int8, 127", "int4, 7"})
    void eachFormatScalesToItsOwnLimit(String format, float limit) {
        for (String granularity : List.of("/tensor", "/row", "/group=128", "/block=128x128")) {
            assertThat(decoded(quantize(format + granularity, -limit).scales().multipliers()))
                    .containsOnly(1);
        }
    }

    // jax-ml/ml_dtypes#400
    @Test
    void overflowIsAChoice() {
        Tensor values = repeated(448, 464, 465, 1000, -1000, Float.POSITIVE_INFINITY);
        assertThat(codes(backend().run(Cast.ieee(values, Formats.E4M3FN))))
                .startsWith(0x7E, 0x7E, 0x7F, 0x7F, 0xFF, 0x7F);
        assertThat(codes(backend().run(Cast.of(values, Formats.E4M3FN))))
                .startsWith(0x7E, 0x7E, 0x7E, 0x7E, 0xFE, 0x7E);
    }

    // ROCm/aiter#974
    @Test
    void fp4TiesGoToEven() {
        assertThat(decoded(quantizeWith("mxfp4", 0.5f, -0.625f).codes())).containsOnly(-1);
        assertThat(decoded(quantizeWith("mxfp4", 2, 0.5f).codes())).containsOnly(0);
        assertThat(decoded(quantizeWith("mxfp4", 2, Float.intBitsToFloat(0x3F000003))
                        .codes()))
                .containsOnly(0.5);
    }

    // vllm-project/vllm#45361 and ROCm/aiter#5151
    @Test
    void storesRoundAndDoNotTruncate() {
        assertThat(decoded(quantize("int8/row", 127, 2.7f, -2.7f, 0.6f).codes()))
                .startsWith(127, 3, -3, 1);
        assertThat(decoded(backend().run(Cast.of(repeated(0x1.018p0f), Formats.BF16))))
                .containsOnly(1.0078125);
        QuantizedTensor one = quantizeWith("int8/tensor", 0x1.018p0f, 1);
        assertThat(decoded(backend().run(new Dequantize(one, Formats.BF16)))).containsOnly(1.0078125);
    }

    /** The kind behind the last three: any wrong decision at a tie, beside one, or at the end of the range. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "e4m3fn",
                "e4m3fnuz",
                "e5m2",
                "e5m2fnuz",
                "e3m4",
                "e3m2",
                "e2m3",
                "e2m1",
                "e8m0",
                "int8",
                "uint4b8"
            })
    void tensorCastsDecideEveryTieAsTheOracleDoes(String format) {
        ExactFormat exact = ExactFormat.named(format);
        double[] rungs = exact.rungs();
        float[] singles = new float[3 * (rungs.length - 1)];
        double[] doubles = new double[singles.length];
        for (int i = 0; i < singles.length; i++) {
            double tie = (rungs[i / 3] + rungs[i / 3 + 1]) / 2;
            singles[i] = (float) tie + (i % 3 - 1) * Math.ulp((float) tie);
            doubles[i] = tie + (i % 3 - 1) * Math.ulp(tie);
        }
        boolean hasNaN = exact.encode(Double.NaN, Rounding.UP, Overflow.SATURATE, 0) != ExactFormat.REFUSED;
        for (Tensor source : List.of(Tensor.of(singles), Tensor.of(doubles, doubles.length))) {
            for (Rounding rounding : Rounding.values()) {
                for (Overflow overflow : hasNaN ? List.of(Overflow.values()) : List.of(Overflow.SATURATE)) {
                    long[] expected = IntStream.range(0, singles.length)
                            .mapToLong(i -> exact.encode(source.get(i), rounding, overflow, Draws.at(9, i)))
                            .toArray();
                    assertThat(codes(backend().run(new Cast(source, Format.parse(format), rounding, overflow, 9))))
                            .as("%s, %s, %s", source, rounding, overflow)
                            .isEqualTo(expected);
                }
            }
        }
    }

    // pytorch/ao#4762
    @ParameterizedTest
    @ValueSource(
            strings = {
                "e4m3fn/row",
                "e5m2fnuz/row",
                "int8/row",
                "int4/row/asym",
                "int4/row/zero=float",
                "mxfp8",
                "mxint8",
                "mxfp4/scale=rceil",
                "nvfp4"
            })
    void aZeroBlockStaysZeroAndLeavesTheOthersAlone(String scheme) {
        float[] row = Samples.values(1, COPIES);
        float[] expected = new float[2 * COPIES];
        System.arraycopy(roundTrip(scheme, Tensor.of(row)), 0, expected, COPIES, COPIES);
        Tensor both = Tensor.concat(0, List.of(Tensor.of(new float[COPIES], 1, COPIES), Tensor.of(row, 1, COPIES)));
        assertThat(roundTrip(scheme, both)).isEqualTo(expected);
        assertThat(roundTrip(scheme, repeated(0))).isEqualTo(new float[COPIES]);
    }

    // microsoft/microxcaling#4
    @Test
    void theFloorRuleClipsTheTopOfABlock() {
        assertThat(roundTrip("mxfp8", repeated(960, 957))).containsOnly(896);
        assertThat(roundTrip("mxfp8/scale=rceil", repeated(960, 957))).containsOnly(960);
    }

    // ROCm/ATOM#1601 and vllm-project/compressed-tensors#538
    @ParameterizedTest
    @CsvSource({
        "mxfp4, 6.5, 127",
        "mxfp4, 7, 127",
        "mxfp4/scale=even, 6.5, 127",
        "mxfp4/scale=even, 7, 128",
        "mxfp4/scale=rceil, 6.5, 128",
        "mxfp4/scale=rceil, 7, 128",
        "mxfp4, 6, 127",
        "mxfp6-e2m3, 7.5, 127",
        "mxfp6-e3m2, 28, 127",
        "mxfp8, 448, 127",
        "mxfp8-e5m2, 57344, 127",
        "mxint8, 1.984375, 127"
    })
    void scaleBytesFollowTheNamedRuleWithOneExponentOffset(String scheme, float amax, long scaleByte) {
        assertThat(codes(quantize(scheme, amax).scales().multipliers())).containsOnly(scaleByte);
    }

    // modular/modular#6600
    @Test
    void theNvfp4TensorScaleIsAMultiplier() {
        QuantizedTensor quantized = quantize("nvfp4", 0.75f);
        assertThat(quantized.scales().tensorScale()).contains(1f / 3584);
        assertThat(decoded(quantized.scales().multipliers())).containsOnly(448);
        assertThat(decoded(quantized.codes())).containsOnly(6);
        assertThat(Samples.dequantize(backend(), quantized)).containsOnly(6 * (448 * (1f / 3584)));
    }

    // pytorch/ao#2939
    @ParameterizedTest
    @CsvSource({
        "mxfp4, 1, 6, 72",
        "nvfp4, 1, 6, 72",
        "int4/row, -1, 7, 7F",
        "uint4b8/row, -1, 7, F7",
        "uint4/row/asym, 1, 15, F1",
        "mxfp6-e2m3, 0.125, 7.5, C1177C"
    })
    void theFirstElementTakesTheLowBits(String scheme, float first, float second, String bytes) {
        byte[] packed = quantize(scheme, first, second).codes().data().toArray(ValueLayout.JAVA_BYTE);
        assertThat(HexFormat.of().withUpperCase().formatHex(packed)).matches("(" + bytes + "){33,}.{0,4}");
    }

    // vllm-project/vllm#38966
    @Test
    void aStoredZeroPointIsTheZeroPointItself() {
        Tensor eights = Tensor.ofCodes(
                Formats.UINT4, IntStream.generate(() -> 8).limit(COPIES).toArray(), COPIES);
        Scales scales = Scales.of(0.5f).withZeroPoints(Tensor.of(new float[] {8}));
        assertThat(Samples.dequantize(backend(), QuantizedTensor.of(Scheme.parse("uint4/row/asym"), eights, scales)))
                .containsOnly(0);
        assertThat(decoded(quantize("uint4/row/asym", -4, 3.5f)
                        .scales()
                        .zeroPoints()
                        .orElseThrow()))
                .containsOnly(8);
    }

    // sgl-project/sglang#29275
    @Test
    void scalesAreRowMajor() {
        Tensor ones = Tensor.ofCodes(
                Formats.E4M3FN, IntStream.generate(() -> 0x38).limit(512).toArray(), 2, 256);
        Scales scales = Scales.of(Tensor.of(new float[] {1, 2, 4, 8}, 2, 2));
        float[] values =
                Samples.dequantize(backend(), QuantizedTensor.of(Scheme.parse("e4m3fn/group=128"), ones, scales));
        for (int i = 0; i < values.length; i++) {
            assertThat(values[i]).isEqualTo((float) (1 << (i / 128)));
        }
    }

    // ROCm/composable_kernel#3722
    @Test
    void sizesDoNotWrapAt32Bits() {
        assertThat(Tensor.byteSize(Formats.E4M3FN, 8_400_000, 512)).isEqualTo(4_300_800_000L);
        assertThat(Tensor.byteSize(Formats.E3M2, 4_300_800_000L)).isEqualTo(3_225_600_000L);
        assertThat(Scheme.parse("int8/group=1").grid(8_400_000, 512).blockOf(8_399_999, 511))
                .isEqualTo(4_300_799_999L);
        assertThat(Scheme.parse("mxfp4").bitsPerWeight(8_400_000, 512)).isEqualTo(4.25);
    }

    private Backend backend() {
        return Backends.named(backendName);
    }

    private static Tensor repeated(float... example) {
        float[] values = new float[example.length * COPIES];
        for (int i = 0; i < values.length; i++) {
            values[i] = example[i % example.length];
        }
        return Tensor.of(values);
    }

    private QuantizedTensor quantize(String scheme, float... example) {
        return Samples.quantize(backend(), scheme, repeated(example));
    }

    private QuantizedTensor quantizeWith(String name, float scale, float value) {
        Scheme scheme = Scheme.parse(name);
        float[] scales = new float[Samples.size(scheme.grid(COPIES).shape())];
        Arrays.fill(scales, scale);
        return backend().run(Quantize.of(repeated(value), scheme, Scales.of(Tensor.of(scales))));
    }

    private float[] roundTrip(String scheme, Tensor source) {
        return Samples.dequantize(backend(), Samples.quantize(backend(), scheme, source));
    }
}
