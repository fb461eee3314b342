package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.PropertyDefaults;
import net.jqwik.api.Provide;

/** What every plain scheme promises, on both backends. */
@PropertyDefaults(tries = 400)
class SchemePropertiesTest {
    /** A scheme's text in its three parts. */
    record Parts(String format, String granularity, String options) {
        Scheme scheme() {
            return Scheme.parse(format + "/" + granularity + options);
        }
    }

    /** Schemes whose range covers the whole block, so that the only error is that of rounding. */
    private static final List<String> UNCLIPPED = List.of(
            "e4m3fn",
            "e4m3fnuz",
            "e5m2",
            "e3m2",
            "e2m1",
            "e3m4",
            "int8",
            "int4",
            "int2",
            "uint4b8",
            "e4m3fnuz/max=224",
            "int8/asym",
            "uint4/asym",
            "int4/zero=float",
            "uint8/zero=float",
            "e4m3fn/scale=rceil",
            "e2m1/scale=rceil",
            "e2m3/scale=ceil",
            "int8f6/scale=rceil");

    private static final List<String> OTHERS = List.of(
            "e4m3fn/scale=floor",
            "e5m2/scale=floor",
            "e2m1/scale=even",
            "int8f6/scale=floor",
            "int8f6/scale=ceil",
            "e2m1/scale-format=e4m3fn/levels=2",
            "e2m1/scale-format=e4m3fn",
            "int4/scale-format=f16",
            "int4/asym/scale-format=bf16",
            "int4/zero=float/scale-format=bf16",
            "uint4/zero=float/scale-format=f16",
            "int8/max=127.5/apply=reciprocal",
            "e5m2fnuz/apply=reciprocal",
            "bf16",
            "f16",
            "e4m3fn/round=up",
            "int4/asym/round=down",
            "e2m1/scale=floor/round=stochastic");

    @Provide
    Arbitrary<Parts> unclipped() {
        return onEveryGranularity(UNCLIPPED);
    }

    @Provide
    Arbitrary<Parts> plain() {
        return Arbitraries.oneOf(onEveryGranularity(UNCLIPPED), onEveryGranularity(OTHERS));
    }

    private static Arbitrary<Parts> onEveryGranularity(List<String> schemes) {
        Arbitrary<String> granularities =
                Arbitraries.of("tensor", "row", "column", "group=32", "group=5", "group=4/axis=0", "block=3x16");
        return Combinators.combine(Arbitraries.of(schemes), granularities).as((scheme, granularity) -> {
            String format = scheme.split("/", 2)[0];
            return new Parts(format, granularity, scheme.substring(format.length()));
        });
    }

    @Provide
    Arbitrary<long[]> shapes() {
        return Combinators.combine(
                        Arbitraries.longs().between(1, 2),
                        Arbitraries.longs().between(1, 7),
                        Arbitraries.longs().between(1, 70))
                .as((matrices, rows, columns) -> new long[] {matrices, rows, columns});
    }

    @Property
    void theErrorIsAtMostHalfAStep(
            @ForAll("unclipped") Parts parts, @ForAll("shapes") long[] shape, @ForAll long seed) {
        float[] values = Samples.values(seed, shape);
        List<int[]> blocks = Blocks.of(parts.granularity(), shape);
        for (Backend backend : Samples.backends()) {
            QuantizedTensor quantized = backend.run(Quantize.of(Tensor.of(values, shape), parts.scheme()));
            Format format = quantized.scheme().format();
            float[] restored = Samples.dequantize(backend, quantized);
            for (int block = 0; block < blocks.size(); block++) {
                double step = quantized.scales().multipliers().get(block) * format.minPositive();
                double amax = IntStream.of(blocks.get(block))
                        .mapToDouble(i -> Math.abs(values[i]))
                        .max()
                        .orElseThrow();
                for (int i : blocks.get(block)) {
                    double gap = format instanceof FloatFormat floats
                            ? Math.max(step, Math.scalb(Math.abs(values[i]), -floats.mantissaBits()))
                            : step;
                    // The slack is for the f32 roundings of the scale, the offset, the quotient and the product.
                    if (!(Math.abs(restored[i] - values[i]) <= gap / 2 + amax * 0x1p-21)) {
                        fail("%s: %s came back as %s, with steps of %s", backend.name(), values[i], restored[i], gap);
                    }
                }
            }
        }
    }

    @Property
    void aFloatZeroPointSpansTheBlocksOwnRange(@ForAll("shapes") long[] shape, @ForAll long seed) {
        float[] values = Samples.values(seed, shape);
        for (int i = 0; i < values.length; i++) {
            values[i] += 100;
        }
        List<int[]> blocks = Blocks.of("group=32", shape);
        for (Backend backend : Samples.backends()) {
            QuantizedTensor quantized = Samples.quantize(backend, "int4/group=32/zero=float", Tensor.of(values, shape));
            for (int block = 0; block < blocks.size(); block++) {
                var range = IntStream.of(blocks.get(block))
                        .mapToDouble(i -> values[i])
                        .summaryStatistics();
                float low = (float) range.getMin();
                float scale = ((float) range.getMax() - low) / 15;
                if (scale > 0) {
                    assertThat(quantized.scales().multipliers().get(block)).isEqualTo(scale);
                }
                assertThat(quantized.scales().zeroPoints().orElseThrow().get(block))
                        .isEqualTo(low + 8 * scale);
            }
        }
    }

    @Property
    void aSecondRoundTripUnderTheSameScalesChangesNothing(
            @ForAll("unclipped") Parts parts, @ForAll("shapes") long[] shape, @ForAll long seed) {
        for (Backend backend : Samples.backends()) {
            QuantizedTensor first =
                    backend.run(Quantize.of(Tensor.of(Samples.values(seed, shape), shape), parts.scheme()));
            float[] restored = Samples.dequantize(backend, first);
            QuantizedTensor second =
                    backend.run(Quantize.of(Tensor.of(restored, shape), parts.scheme(), first.scales()));
            assertThat(Samples.dequantize(backend, second)).isEqualTo(restored);
        }
    }

    @Property
    void orderIsKeptWithinABlock(@ForAll("unclipped") Parts parts, @ForAll("shapes") long[] shape, @ForAll long seed) {
        float[] values = Samples.values(seed, shape);
        Arrays.sort(values);
        for (Backend backend : Samples.backends()) {
            float[] restored =
                    Samples.dequantize(backend, backend.run(Quantize.of(Tensor.of(values, shape), parts.scheme())));
            for (int[] block : Blocks.of(parts.granularity(), shape)) {
                assertThat(IntStream.of(block)
                                .mapToDouble(i -> restored[i] + 0.0)
                                .toArray())
                        .isSorted();
            }
        }
    }

    @Property(tries = 2000)
    void finiteInputGivesFiniteValuesAndScalesAboveZero(
            @ForAll("plain") Parts parts, @ForAll("shapes") long[] shape, @ForAll long seed) {
        float[] values = extremes(seed, Samples.size(shape));
        for (Backend backend : Samples.backends()) {
            QuantizedTensor quantized = backend.run(Quantize.of(Tensor.of(values, shape), parts.scheme()));
            float outer = quantized.scales().tensorScale().orElse(1f);
            assertThat(Arrays.stream(Samples.decoded(quantized.scales().multipliers()))
                            .map(scale -> (float) scale * outer))
                    .allMatch(scale -> scale > 0 && Double.isFinite(scale));
            assertThat(Arrays.stream(Samples.decoded(Tensor.of(Samples.dequantize(backend, quantized)))))
                    .allMatch(Double::isFinite);
        }
    }

    /** Saturating everything would also be finite: the largest value of a block must keep its sign and rough size. */
    @Property(tries = 1000)
    void extremeBlocksKeepTheirLargestValue(@ForAll("unclipped") Parts parts, @ForAll long seed) {
        long[] shape = {3, 40};
        float[] values = extremes(seed, Samples.size(shape));
        for (Backend backend : Samples.backends()) {
            float[] restored =
                    Samples.dequantize(backend, backend.run(Quantize.of(Tensor.of(values, shape), parts.scheme())));
            for (int[] block : Blocks.of(parts.granularity(), shape)) {
                int top = IntStream.of(block)
                        .reduce((a, b) -> Math.abs(values[b]) > Math.abs(values[a]) ? b : a)
                        .orElseThrow();
                if (Math.abs(values[top]) >= Float.MIN_NORMAL) {
                    assertThat((double) restored[top] / values[top])
                            .as("%s on %s", values[top], backend.name())
                            .isBetween(0.7, 1.3);
                }
            }
        }
    }

    @Property
    void nanAndInfinityAreRefusedWithTheirIndex(
            @ForAll("plain") Parts parts, @ForAll("shapes") long[] shape, @ForAll long seed) {
        Random random = new Random(seed);
        float[] values = Samples.values(seed, shape);
        int index = random.nextInt(values.length);
        values[index] = new float[] {Float.NaN, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY}[random.nextInt(3)];
        double[] wide = Samples.decoded(Tensor.of(values));
        wide[index] = -1e39;
        long[] position = {index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]};
        for (Backend backend : Samples.backends()) {
            for (Tensor source : List.of(Tensor.of(values, shape), Tensor.of(wide, shape))) {
                assertThatThrownBy(() -> backend.run(Quantize.of(source, parts.scheme())))
                        .isInstanceOf(BadInputException.class)
                        .hasMessageContainingAll(String.valueOf(source.get(index)), Arrays.toString(position));
            }
        }
    }

    @Property(tries = 40)
    void stochasticRoundingIsUnbiased(@ForAll("stochastic") String name, @ForAll long seed) {
        int rows = 2000;
        float[] row = Samples.values(seed, 16);
        float[] values = new float[rows * row.length];
        for (int i = 0; i < values.length; i++) {
            values[i] = row[i % row.length];
        }
        float[] below = Scheme.parse(name + "/round=down").fakeQuantize(row);
        float[] above = Scheme.parse(name + "/round=up").fakeQuantize(row);
        for (Backend backend : Samples.backends()) {
            String scheme = name + "/round=stochastic/seed=" + seed;
            float[] restored =
                    Samples.dequantize(backend, Samples.quantize(backend, scheme, Tensor.of(values, rows, row.length)));
            for (int each = 0; each < row.length; each++) {
                int column = each;
                double mean = IntStream.range(0, rows)
                                .mapToDouble(r -> restored[r * row.length + column])
                                .sum()
                        / rows;
                // Only clipping may bias. One draw's standard deviation is at most half the gap: allow five of the
                // mean's.
                double unbiased = Math.clamp(row[column], below[column], above[column]);
                assertThat(Math.abs(mean - unbiased))
                        .isLessThanOrEqualTo(2.5 * (above[column] - below[column]) / Math.sqrt(rows));
            }
        }
    }

    @Provide
    Arbitrary<String> stochastic() {
        return Arbitraries.of(
                "e4m3fnuz/row", "int4/row", "int4/row/asym", "uint4/row/zero=float", "mxfp8", "mxfp4", "nvfp4");
    }

    /** Values from one end of f32's range, from both, or from anywhere, with zeros and runs of equal values. */
    private static float[] extremes(long seed, int count) {
        Random random = new Random(seed);
        int[][] ranges = {{-149, -147}, {-149, -120}, {-128, -110}, {126, 128}, {100, 128}, {-149, 128}};
        int[] exponents = ranges[random.nextInt(ranges.length)];
        int signs = random.nextInt(3);
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            float significand = new float[] {0, 1, Math.nextDown(2f), random.nextFloat(1, 2)}[random.nextInt(4)];
            float magnitude = Math.scalb(significand, random.nextInt(exponents[0], exponents[1]));
            boolean negative = signs == 0 ? random.nextBoolean() : signs == 1;
            values[i] = i > 0 && random.nextInt(3) == 0 ? values[i - 1] : negative ? -magnitude : magnitude;
        }
        return values;
    }
}
