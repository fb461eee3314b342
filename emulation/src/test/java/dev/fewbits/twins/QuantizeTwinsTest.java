package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.incubator.vector.FloatVector;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** The vector kernels give the scalar twin's bits, at every vector width and thread count. */
@Tag("widths")
class QuantizeTwinsTest {
    /** Between them these use every option and every width of code. */
    private static final List<String> SPELLED_OUT = List.of(
            "e4m3fnuz/row/max=224",
            "e5m2fnuz/tensor",
            "e5m2/row/overflow=nonfinite",
            "e4m3fn/row/max=230/apply=reciprocal",
            "e4m3fn/group=128/min-amax=1e-4/scale=rceil",
            "e4m3fn/row/scale-format=bf16/min-scale=0.001",
            "e3m4/row/work=source",
            "e3m0/row",
            "e2m2nan/row/scale-format=f16",
            "e5m6/row",
            "f16/row",
            "bf16/group=32/scale=floor",
            "mxfp8/overflow=nonfinite",
            "mxfp8/scale=ceil",
            "mxfp4/scale=even",
            "mxfp6-e2m3/scale=rceil",
            "mxint8/scale=even",
            "torchao:mxfp8/scale=rceil",
            "torchao:mxfp4/scale=ceil",
            "nvfp4/levels=1",
            "nvfp4/apply=reciprocal",
            "nvfp4/tensor-scale=divide",
            "nvfp4/tensor-scale=divide/apply=reciprocal/tensor-amax=3",
            "nvfp4/scale=mse",
            "mxfp4/scale=mse",
            "mxfp8/scale=even/threshold=1.3/percentile=90",
            "e4m3fn/row/work=eager/apply=reciprocal",
            "e4m3fn/row/apply=ratio/min-scale=0.001",
            "uint4/row/asym/scale=mse",
            "int4/row/asym/work=eager/percentile=99",
            "int8/row/asym/shift=before",
            "int4/row/zero=float/shift=before/work=eager",
            "int2/row",
            "int3/row/asym",
            "int4/row",
            "int4/row/zero=float",
            "uint4/row/zero=float/scale-format=bf16",
            "uint4/row/asym/scale-format=f16/min-amax=1e-5",
            "uint4b8/row",
            "int5/row/max=16",
            "int7/row/apply=reciprocal",
            "int8/row",
            "int8/row/asym/work=source",
            "uint8/row/asym/apply=reciprocal",
            "uint8b128/row",
            "e5m2fnuz/row/overflow=nonfinite",
            "e2m1/row/work=eager/quirks=compressed-tensors",
            "nf4/group=64",
            "nf4/row/scale=mse",
            "nf4/group=32/scale=rceil",
            "codebook:1:-0.25:-1:0.5:0.125/row/apply=divide",
            IntStream.range(0, 200)
                    .mapToObj(i -> ":" + (i * 77 % 200 - 90) / 64f)
                    .collect(Collectors.joining("", "codebook", "/row")));

    private static List<Scheme> bases() {
        return Stream.concat(Scheme.named().stream(), SPELLED_OUT.stream().map(Scheme::parse))
                .toList();
    }

    @Provide
    Arbitrary<Scheme> schemes() {
        Arbitrary<Integer> sides = Arbitraries.of(1, 2, 3, 7, 8, 16, 24, 32, 50, 128, 3000);
        Arbitrary<Granularity> granularities = Arbitraries.oneOf(
                Arbitraries.of(Granularity.TENSOR, Granularity.ROW, Granularity.COLUMN),
                sides.map(Granularity::group),
                sides.map(side -> Granularity.group(side).transposed()),
                Combinators.combine(sides, sides).as(Granularity::block));
        Arbitrary<String> roundings = Arbitraries.oneOf(
                        Arbitraries.just(Rounding.NEAREST_EVEN), Arbitraries.of(Rounding.class))
                .map(mode -> "round=" + mode + (mode == Rounding.STOCHASTIC ? "/seed=7" : ""));
        return Combinators.combine(Arbitraries.of(bases()), granularities, roundings)
                .as((base, granularity, rounding) -> base.with(granularity).with(rounding));
    }

    @Provide
    Arbitrary<Tensor> sources() {
        Arbitrary<long[]> shapes = Arbitraries.of(
                new long[] {},
                new long[] {0, 5},
                new long[] {3, 0},
                new long[] {1},
                new long[] {4099},
                new long[] {70, 3},
                new long[] {13, 207},
                new long[] {33, 64},
                new long[] {2, 2100},
                new long[] {3, 9, 40},
                new long[] {5, 4, 3, 3});
        return Combinators.combine(
                        Arbitraries.of(Samples.class),
                        Arbitraries.longs(),
                        Arbitraries.<Format>of(Formats.F32, Formats.BF16, Formats.F16, Formats.F64),
                        shapes)
                .as(Samples::tensor);
    }

    @Example
    void runsAtTheWidthThatTheBuildAskedFor() {
        int actual = FloatVector.SPECIES_PREFERRED.vectorBitSize();
        assertThat(actual).isBetween(128, Integer.getInteger("fewbits.test.vectorBits", 2048));
        assertThat(Backends.java().name()).isEqualTo("vector");
    }

    @Example
    void everyBaseSchemeAgreesOnEveryKindOfData() {
        for (Scheme scheme : bases()) {
            for (Samples kind : Samples.values()) {
                checkEveryOperation(
                        kind.tensor(1, kind == Samples.COARSE ? Formats.BF16 : Formats.F32, 9, 160), scheme);
            }
        }
    }

    @Example
    void nonFiniteValuesAmongOthersAgree() {
        Tensor reference = Samples.BROKEN.tensor(1, Formats.F32, 70, 131);
        Tensor test = Samples.BROKEN.tensor(2, Formats.BF16, 70, 131);
        assertThat(Twins.agree(new Compare(reference, test)).orElseThrow().nonFiniteMismatches())
                .isPositive();
        assertThat(Twins.agree(new Compare(reference, reference)).orElseThrow().mismatches())
                .isZero();
        Tensor overflowing = Tensor.of(new float[] {Float.MAX_VALUE, Float.NaN, 1});
        Tensor opposite = Tensor.of(new float[] {-Float.MAX_VALUE, 2, 3});
        assertThat(Twins.agree(new Compare(overflowing, opposite)).orElseThrow().mismatches())
                .isEqualTo(3);
        for (String scheme : List.of("mxfp8", "mxfp8-e5m2", "e4m3fnuz/group=32/scale=floor")) {
            checkEveryOperation(Samples.normal(3, 70, 131), Scheme.parse(scheme + "/overflow=nonfinite"));
        }
    }

    @Property(tries = 400)
    void anySchemeAgreesOnAnyTensor(@ForAll("schemes") Scheme scheme, @ForAll("sources") Tensor source) {
        checkEveryOperation(source, scheme);
    }

    private static void checkEveryOperation(Tensor source, Scheme scheme) {
        Quantize quantize = Quantize.of(source, scheme);
        Twins.agree(quantize).ifPresent(quantized -> {
            ErrorSums fused = Twins.agree(new Measure(quantize)).orElseThrow();
            ErrorSums afterwards =
                    Twins.agree(new CompareQuantized(source, quantized)).orElseThrow();
            assertThat(afterwards)
                    .usingRecursiveComparison()
                    .ignoringFields("clipped")
                    .isEqualTo(fused);
            Twins.agree(new Compare(
                    source, Twins.agree(new Dequantize(quantized, Formats.F32)).orElseThrow()));
            Twins.agree(new Dequantize(quantized, source.format()));
        });
    }

    @Property(tries = 100)
    void givenScalesAgree(@ForAll("schemes") Scheme scheme, @ForAll("sources") Tensor source) {
        Scales ofOtherData = scheme.quantize(Samples.normal(5, source.shape())).scales();
        if (source.size() > 0) {
            Twins.agree(Quantize.of(source, scheme, ofOtherData));
            Twins.agree(new Measure(Quantize.of(source, scheme, ofOtherData)));
        }
    }

    @Example
    void aGroupIndexPicksEachColumnsScale() {
        Scheme scheme = Scheme.parse("uint4/group=32/asym");
        Tensor source = Samples.normal(3, 5, 2240);
        int[] groups = new SplittableRandom(4).ints(2240, 0, 70).toArray();
        Scales scales = scheme.quantize(source).scales().withGroupIndex(groups);
        QuantizedTensor quantized =
                Twins.agree(Quantize.of(source, scheme, scales)).orElseThrow();
        Tensor values = Twins.agree(new Dequantize(quantized, Formats.F32)).orElseThrow();
        for (int i = 0; i < source.size(); i++) {
            int block = i / 2240 * 70 + groups[i % 2240];
            double centred =
                    quantized.codes().get(i) - scales.zeroPoints().orElseThrow().get(block);
            assertThat(values.get(i))
                    .isEqualTo((float) (centred * scales.multipliers().get(block)));
        }
    }

    @Example
    void aSweepGivesEachSchemeItsOwnSums() {
        List<Scheme> schemes = Stream.of(
                        "mxfp8", "nvfp4", "int8/row", "e4m3fn/tensor", "int4/column/asym", "e4m3fn/block=128x128")
                .map(Scheme::parse)
                .toList();
        MeasureAll sweep = new MeasureAll(Samples.NORMAL.tensor(2, Formats.BF16, 141, 2101), schemes);
        assertThat(Backends.vector(3).run(sweep).sums())
                .isEqualTo(sweep.parts().stream().map(Backends.vector(1)::run).toList());
        assertThatThrownBy(() -> Backends.vector(3).run(new MeasureAll(Tensor.of(new float[] {1, Float.NaN}), schemes)))
                .hasMessageContaining("mxfp8: the value NaN at index 1");
    }

    /** Each kind of memory gets a loop of its own. */
    @Example
    void everyKindOfMemoryIsReadAndWrittenAlike() {
        Tensor source = Samples.NORMAL.tensor(3, Formats.BF16, 5, 64);
        Scheme scheme = Scheme.parse("mxfp4");
        QuantizedTensor expected = Backends.scalar(1).run(Quantize.of(source, scheme));
        for (MemorySegment memory : List.of(
                MemorySegment.ofArray(new byte[700]),
                MemorySegment.ofArray(new char[350]),
                MemorySegment.ofArray(new short[350]),
                MemorySegment.ofArray(new int[175]),
                MemorySegment.ofArray(new float[175]),
                MemorySegment.ofArray(new double[90]),
                Arena.ofAuto().allocate(700))) {
            MemorySegment unaligned =
                    memory.asSlice(3, 640).copyFrom(source.data()).asReadOnly();
            assertThat(Backends.vector(1)
                            .run(Quantize.of(Tensor.of(Formats.BF16, unaligned, 5, 64), scheme))
                            .sameBits(expected))
                    .as("%s", memory)
                    .isTrue();
            for (String target : List.of("e2m1", "e4m3fn", "f16")) {
                Cast cast = Cast.of(source, Format.parse(target));
                Tensor codes = Backends.vector(1).run(cast, (bytes, alignment) -> memory.asSlice(5, bytes));
                assertThat(codes.sameBits(Backends.scalar(1).run(cast))).isTrue();
                assertThat(Twins.agree(Cast.of(codes, Formats.F32))).isPresent();
            }
        }
    }

    /** A source of any width is decoded in the loop that encodes it. */
    @Example
    void everySourceFormatAgrees() {
        for (String source : List.of("e4m3fnuz", "e5m2", "e2m1", "e3m2", "e5m6", "tf32")) {
            for (String scheme : List.of("mxfp4", "int8/group=2/asym", "e4m3fn/row", "f16/group=1")) {
                checkEveryOperation(Samples.normal(1, 3, 64).cast(Format.parse(source)), Scheme.parse(scheme));
            }
        }
    }

    /** Large enough for several tasks, and for threads to share a block. */
    @Example
    void resultsDoNotDependOnTheThreadCount() {
        Tensor source = Samples.NORMAL.tensor(2, Formats.BF16, 141, 2101);
        for (String text : List.of(
                "nvfp4",
                "int4/column/asym",
                "mxfp4/tensor/scale=mse",
                "int8/column/percentile=99",
                "e4m3fn/tensor",
                "mxfp4/axis=0",
                "int3/group=3/round=stochastic")) {
            Quantize quantize = Quantize.of(source, Scheme.parse(text));
            QuantizedTensor quantized = Twins.agree(quantize).orElseThrow();
            ErrorSums fused = Twins.agree(new Measure(quantize), Backends.vector(1), Backends.vector(5))
                    .orElseThrow();
            assertThat(Backends.vector(3).run(new CompareQuantized(source, quantized)))
                    .usingRecursiveComparison()
                    .ignoringFields("clipped")
                    .isEqualTo(fused);
        }
    }
}
