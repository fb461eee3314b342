package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.ExactFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The plain schemes against {@link PlainFormulas}, on every granularity, with ragged edges, on both backends. */
@Tag("slow")
class PlainSchemesTest {
    private static final List<String> GRANULARITIES = List.of(
            "tensor", "row", "token", "column", "group=32", "group=7", "group=16/axis=0", "block=4x16", "block=3x5");
    private static final List<long[]> SHAPES =
            List.of(new long[] {71}, new long[] {18, 37}, new long[] {2, 5, 67}, new long[] {2, 2, 3, 1});
    private static final List<String> MX_RULES = List.of("/scale=floor", "/scale=ceil", "/scale=even", "/scale=rceil");
    private static final List<String> MX_ELEMENTS = List.of("e4m3fn", "e5m2", "e3m2", "e2m3", "e2m1", "int8f6");

    static List<Arguments> schemes() {
        List<Arguments> all = new ArrayList<>();
        Stream.of("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e3m4", "e2m3", "e2m1", "int8", "int4", "int3", "uint4b8")
                .forEach(format -> all.add(Arguments.of(format, "")));
        Stream.of("int8", "uint8", "int4", "uint4", "uint2", "int5")
                .forEach(format -> all.add(Arguments.of(format, "/asym")));
        for (String mode : List.of("nearest-away", "toward-zero", "up", "down", "stochastic/seed=5")) {
            Stream.of("e4m3fnuz", "int4").forEach(format -> all.add(Arguments.of(format, "/round=" + mode)));
        }
        all.add(Arguments.of("e2m1", "/scale-format=e4m3fn/levels=2"));
        all.addAll(mxSchemes());
        return all;
    }

    static List<Arguments> mxSchemes() {
        return MX_ELEMENTS.stream()
                .flatMap(format -> MX_RULES.stream().map(rule -> Arguments.of(format, rule)))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("schemes")
    void followsTheFormulas(String format, String options) {
        ExactFormat element = ExactFormat.named(format);
        List<Format> sources = List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.F64, Formats.F32);
        int seed = 0;
        for (String granularity : GRANULARITIES) {
            for (long[] shape : SHAPES) {
                Tensor source = Tensor.of(Samples.values(seed, shape), shape).cast(sources.get(seed % sources.size()));
                check(format, granularity, options, element, source);
                seed++;
            }
        }
    }

    /** Several tasks, rows longer than a tile, and for the first three a block that threads share. */
    @ParameterizedTest
    @CsvSource({
        "e4m3fn, tensor, ''",
        "uint4, column, /asym",
        "int8, block=200x3000, ''",
        "int4, row, ''",
        "e2m1, group=32/axis=0, /scale=floor",
        "e2m1, group=16, /scale-format=e4m3fn/levels=2"
    })
    void largeTensorsFollowTheFormulas(String format, String granularity, String options) {
        long[] shape = {131, 2112};
        check(format, granularity, options, ExactFormat.named(format), Tensor.of(Samples.values(1, shape), shape));
    }

    @ParameterizedTest
    @MethodSource("mxSchemes")
    void mxScalesStepExactlyAtTheirThresholds(String format, String rule) {
        float[] thresholds = {1, 1.5f, 1.75f, 1.875f, 1.9375f, 1.984375f, 1.9921875f};
        List<Float> maxima = new ArrayList<>();
        for (int exponent = -140; exponent <= 126; exponent += exponent < -105 ? 1 : 7) {
            for (float threshold : thresholds) {
                float amax = Math.scalb(threshold, exponent);
                maxima.addAll(List.of(Math.nextDown(amax), amax, -Math.nextUp(amax)));
            }
        }
        float[] values = new float[maxima.size() * 2];
        for (int i = 0; i < maxima.size(); i++) {
            values[2 * i] = maxima.get(i) * -0.3f;
            values[2 * i + 1] = maxima.get(i);
        }
        check(format, "group=32", rule, ExactFormat.named(format), Tensor.of(values, maxima.size(), 2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fnuz", "e2m1", "int8", "int4"})
    void givenScalesAreUsedAsTheyAre(String format) {
        ExactFormat element = ExactFormat.named(format);
        long[] shape = {2, 5, 67};
        float[] values = Samples.values(1, shape);
        for (String granularity : GRANULARITIES) {
            Scheme scheme = Scheme.parse(format + "/" + granularity + "/scale=given");
            List<int[]> blocks = Blocks.of(granularity, shape);
            float[] scales = new float[blocks.size()];
            double[] expected = new double[values.length];
            for (int block = 0; block < scales.length; block++) {
                scales[block] = 0.03f * (1 + block % 17);
                for (int i : blocks.get(block)) {
                    expected[i] = element.nearest(values[i] / scales[block]);
                }
            }
            Scales given = Scales.of(Tensor.of(scales, scheme.grid(shape).shape()));
            for (Backend backend : Samples.backends()) {
                QuantizedTensor quantized = backend.run(Quantize.of(Tensor.of(values, shape), scheme, given));
                assertThat(Samples.decoded(quantized.codes()))
                        .as("%s on %s", scheme, backend.name())
                        .isEqualTo(expected);
                assertThat(quantized.scales().multipliers().toFloatArray()).isEqualTo(scales);
            }
        }
    }

    private static void check(String format, String granularity, String options, ExactFormat element, Tensor source) {
        float[] values = new float[(int) source.size()];
        float tensorAmax = 0;
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) source.get(i);
            tensorAmax = Math.max(tensorAmax, Math.abs(values[i]));
        }
        List<int[]> blocks = Blocks.of(granularity, source.shape());
        double[] scales = new double[blocks.size()];
        double[] zeros = new double[blocks.size()];
        long[] codes = new long[values.length];
        float[] restored = new float[values.length];
        for (int b = 0; b < scales.length; b++) {
            int[] members = blocks.get(b);
            float[] own = new float[members.length];
            for (int i = 0; i < own.length; i++) {
                own[i] = values[members[i]];
            }
            PlainFormulas.Block block = PlainFormulas.block(options, element, own, tensorAmax);
            scales[b] = block.scale();
            zeros[b] = block.zero();
            for (int i : members) {
                int code = PlainFormulas.code(
                        options, element, block.toElement().applyAsDouble(values[i]), Draws.at(5, i));
                codes[i] = code;
                restored[i] = (float) block.toValue().applyAsDouble(element.decode(code));
            }
        }
        for (Backend backend : Samples.backends()) {
            QuantizedTensor actual = Samples.quantize(backend, format + "/" + granularity + options, source);
            String where = actual + " from " + source.format() + " on " + backend.name();
            assertThat(Samples.decoded(actual.scales().multipliers()))
                    .as("scales of %s", where)
                    .isEqualTo(scales);
            assertThat(Samples.codes(actual.codes())).as("codes of %s", where).isEqualTo(codes);
            assertThat(Samples.dequantize(backend, actual))
                    .as("values of %s", where)
                    .isEqualTo(restored);
            if (options.equals("/asym")) {
                assertThat(Samples.decoded(actual.scales().zeroPoints().orElseThrow()))
                        .as(where)
                        .containsExactly(zeros, within(0.0));
            }
            if (options.endsWith("levels=2")) {
                assertThat(actual.scales().tensorScale())
                        .as(where)
                        .contains(PlainFormulas.tensorScale(element, tensorAmax));
            }
        }
    }
}
