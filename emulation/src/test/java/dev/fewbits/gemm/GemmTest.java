package dev.fewbits.gemm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.twins.Samples;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GemmTest {
    private static Tensor filled(float value, Format format, long... shape) {
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        Arrays.fill(values, value);
        return Tensor.of(values, shape).cast(format);
    }

    private static Gemm sumOf(String accumulator, float... terms) {
        return Gemm.of(Tensor.of(terms), filled(1, Formats.F32, terms.length))
                .withAccumulator(Accumulator.parse(accumulator));
    }

    private static void assertGives(Gemm gemm, float... expected) {
        for (Backend backend : List.of(Backends.scalar(), Backends.java())) {
            assertThat(backend.run(gemm).toFloatArray())
                    .as("%s on %s", gemm, backend)
                    .containsExactly(expected);
        }
    }

    private static void assertRefused(ThrowingCallable call, String... parts) {
        assertThatThrownBy(call).isInstanceOf(BadInputException.class).hasMessageContainingAll(parts);
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn/exact", "e4m3fn/f32", "e4m3fn/hopper", "e5m2fnuz/cdna3", "int8/integer"})
    void blockScalesAreRowMajor(String formatAndAccumulator) {
        String[] parts = formatAndAccumulator.split("/", -1);
        Scheme scheme = Scheme.parse(parts[0] + "/group=128/scale=given");
        QuantizedTensor a = QuantizedTensor.of(
                scheme, filled(1, scheme.format(), 2, 256), Scales.of(Tensor.of(new float[] {1, 2, 4, 8}, 2, 2)));
        QuantizedTensor b =
                QuantizedTensor.of(scheme, filled(1, scheme.format(), 1, 256), Scales.of(filled(1, Formats.F32, 2)));
        assertGives(Gemm.of(a, b).withAccumulator(Accumulator.parse(parts[1])), 384, 1536);
    }

    @ParameterizedTest
    @CsvSource({
        "f32/split=3, 258",
        "f32/split=3/partial=bf16, 256",
        "f32/split=3/partial=bf16/order=descending, 258",
        "f32/split=3/partial=bf16/order=pairwise, 256",
        "exact/split=2/partial=bf16, 256",
        "f32/split=3/partial=f16, 258"
    })
    void splitKAddsInTheStatedOrderAndType(String accumulator, float expected) {
        assertGives(sumOf(accumulator, 256, 1, 1), expected);
        assertThat(Accumulator.parse(accumulator)).hasToString(accumulator);
    }

    @Test
    void pairwiseDiffersFromBothRunningOrders() {
        assertGives(sumOf("f32/split=4/partial=bf16/order=pairwise", 256, 1, 1, 1), 258);
        assertGives(sumOf("f32/split=4/partial=bf16", 256, 1, 1, 1), 256);
        assertGives(sumOf("f32/split=4/partial=bf16/order=descending", 256, 1, 1, 1), 260);
    }

    @Test
    void exactSurvivesCancellationAndRoundsOnce() {
        assertGives(sumOf("f32", 1e30f, 1, -1e30f), 0);
        assertGives(sumOf("exact", 1e30f, 1, -1e30f), 1);
        assertGives(sumOf("exact", 1, 0x1p-24f, 0x1p-100f), Math.nextUp(1f));
        assertGives(sumOf("exact", 1, 0x1p-24f, -0x1p-100f), 1);
        assertGives(sumOf("exact", 1, 0x1p-8f, 0x1p-60f).withOutput(Formats.BF16), 1 + 0x1p-7f);
        assertGives(sumOf("exact", 3e38f, 3e38f, -3e38f), 3e38f);
        assertGives(sumOf("exact", Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY), Float.NaN);
    }

    @Test
    void outputIsRoundedNotTruncatedAndOverflowsToInfinity() {
        assertGives(sumOf("f32", 0x1.018p0f).withOutput(Formats.BF16), 1.0078125f);
        assertGives(sumOf("f32", 70000).withOutput(Formats.F16), Float.POSITIVE_INFINITY);
    }

    @Test
    void promotionRestartsTheAccumulator() {
        assertGives(sumOf("f32", 0x1p24f, 0, 1, 1), 0x1p24f);
        assertGives(sumOf("f32/promote=2", 0x1p24f, 0, 1, 1), 0x1p24f + 2);
    }

    @Test
    void withoutKTheResultIsTheStartPlusTheBias() {
        QuantizedTensor empty = Scheme.parse("mxfp8").quantize(Tensor.of(new float[0], 2, 0));
        Gemm gemm = Gemm.of(empty, empty)
                .withStart(Tensor.of(new float[] {1, 2, 3, 4}, 2, 2))
                .withBias(Tensor.of(new float[] {10, 20}));
        for (String accumulator : List.of("exact", "f32/split=2", "hopper", "blackwell")) {
            assertGives(gemm.withAccumulator(Accumulator.parse(accumulator)), 11, 22, 13, 24);
        }
    }

    @Test
    void integerSumsNeverWrap() {
        Tensor lowest = filled(-128, Formats.INT8, 1, 1 << 17);
        Gemm gemm = Gemm.of(lowest, lowest);
        assertGives(gemm, 0x1p31f);
        assertRefused(() -> gemm.withOutput(Formats.INT32).run(), "does not fit int32");
        assertRefused(
                () -> gemm.withAccumulator(Accumulator.parse("cdna3")).run(),
                "overflow the int32 accumulator of cdna3");
        assertGives(gemm.withAccumulator(Accumulator.parse("cdna3/split=2")), 0x1p31f);
        Tensor odd = filled(127, Formats.INT8, 1, 100_001);
        Tensor start = Tensor.ofCodes(Formats.INT32, new int[] {100_000_001}, 1, 1);
        assertThat(Gemm.of(odd, odd)
                        .withStart(start)
                        .withOutput(Formats.INT32)
                        .run()
                        .get(0))
                .isEqualTo(127.0 * 127 * 100_001 + 100_000_001);
    }

    @ParameterizedTest
    @ValueSource(strings = {"uint4/group=32/asym", "uint8b128/group=32", "int4/group=32/zero=float"})
    void weightOnlyWithAGroupIndexMultipliesByTheDequantizedWeight(String text) {
        Scheme scheme = Scheme.parse(text);
        Tensor w = Samples.normal(1, 8, 96);
        QuantizedTensor weight = scheme.quantize(
                w,
                scheme.quantize(w)
                        .scales()
                        .withGroupIndex(new SplittableRandom(2).ints(96, 0, 3).toArray()));
        Tensor x = Samples.NORMAL.tensor(3, Formats.BF16, 5, 96);
        assertGives(Gemm.of(x, weight), Gemm.of(x, weight.dequantize()).run().toFloatArray());
        Accumulator hopper = Accumulator.parse("hopper");
        assertGives(
                Gemm.of(x, weight).withDequantizedFormat(Formats.BF16).withAccumulator(hopper),
                Gemm.of(x, weight.dequantize(Formats.BF16))
                        .withAccumulator(hopper)
                        .run()
                        .toFloatArray());
        assertRefused(
                () -> Gemm.of(x, weight).withScaleOrder(ScaleOrder.A_THEN_B).run(), "group index", "dequantize");
    }

    @Test
    void aBatchIsItsMatricesInTurn() {
        Scheme blocks = Scheme.parse("e4m3fn/block=2x16");
        QuantizedTensor a = blocks.quantize(Samples.normal(1, 2, 3, 5, 40));
        QuantizedTensor b = blocks.quantize(Samples.normal(2, 2, 3, 7, 40));
        QuantizedTensor shared = blocks.quantize(Samples.normal(3, 7, 40));
        Tensor start = Samples.normal(4, 2, 3, 5, 7);
        Tensor batched = Gemm.of(a, b).withStart(start).run();
        assertThat(batched.shape()).containsExactly(2, 3, 5, 7);
        QuantizedTensor lastA = blocks.quantize(Samples.normal(1, 30, 40).slice(0, 25, 30));
        QuantizedTensor lastB = blocks.quantize(Samples.normal(2, 42, 40).slice(0, 35, 42));
        assertGives(
                Gemm.of(lastA, lastB).withStart(start.reshape(30, 7).slice(0, 25, 30)),
                batched.reshape(30, 7).slice(0, 25, 30).toFloatArray());
        assertGives(
                Gemm.of(lastA, shared),
                Gemm.of(a, shared).run().reshape(30, 7).slice(0, 25, 30).toFloatArray());
        assertGives(
                Gemm.of(shared, lastB),
                Gemm.of(shared, b).run().reshape(42, 7).slice(0, 35, 42).toFloatArray());
    }

    @Test
    void groupsHaveTheirOwnRowsAndScales() {
        Scheme perTensor = Scheme.parse("e4m3fnuz/tensor");
        List<Gemm> groups = List.of(3, 0, 20).stream()
                .map(rows -> Gemm.of(
                        perTensor.quantize(Samples.normal(rows, rows, 48)),
                        perTensor.quantize(Samples.normal(rows + 1, 8, 48))))
                .toList();
        GroupedGemm grouped = new GroupedGemm(groups).map(each -> each.withAccumulator(Accumulator.parse("cdna3")));
        assertThat(grouped.run()
                        .sameBits(Tensor.concat(
                                0, grouped.groups().stream().map(Gemm::run).toList())))
                .isTrue();
        assertThat(grouped.shape()).containsExactly(23, 8);
        assertRefused(
                () -> GroupedGemm.of(
                        Operand.of(Samples.normal(1, 5, 4)), new long[] {2, 2}, Operand.of(Samples.normal(1, 2, 3, 4))),
                "[2, 2]",
                "f32[5, 4]");
    }

    @Test
    void aPerTensorWeightOf128By128IsNotABlock() {
        QuantizedTensor x = Scheme.parse("e4m3fn/tensor").quantize(Samples.normal(1, 4, 128));
        QuantizedTensor w = Scheme.parse("e4m3fn/tensor").quantize(Samples.normal(2, 128, 128));
        float[] expected = Gemm.of(x.codes(), w.codes()).run().toFloatArray();
        for (int i = 0; i < expected.length; i++) {
            expected[i] = expected[i]
                    * (float) x.scales().multipliers().get(0)
                    * (float) w.scales().multipliers().get(0);
        }
        assertGives(Gemm.of(x, w), expected);
        assertThat(w.slice(0, 3, 50).scheme()).hasToString("e4m3fn/tensor");
    }

    @Test
    void mistakesAreNamedWithBothSides() {
        Tensor ocp = filled(1, Formats.E4M3FN, 2, 32);
        assertRefused(() -> Gemm.of(ocp, filled(1, Formats.E5M2, 32, 5)), "32 in A", "5 in B", "transpose B");
        assertRefused(() -> Gemm.of(Samples.normal(1, 2, 1, 4), Samples.normal(1, 3, 1, 4)), "[2]", "[3]");
        assertRefused(() -> Gemm.of(ocp, ocp).withBias(Samples.normal(1, 3)), "[3]", "[2]");
        assertRefused(
                () -> QuantizedTensor.of(Scheme.parse("e4m3fn/group=16"), ocp, Scales.of(Samples.normal(1, 4))),
                "[4]",
                "[2, 2]");
        Gemm mixed = Gemm.of(ocp, filled(1, Formats.E5M2FNUZ, 2, 32));
        assertRefused(
                () -> mixed.withAccumulator(Accumulator.parse("cdna3")).run(), "cdna3", "A in e4m3fn", "B in e5m2fnuz");
        assertRefused(() -> mixed.withAccumulator(Accumulator.INTEGER).run(), "e4m3fn", "e5m2fnuz");
        assertRefused(
                () -> Gemm.of(ocp, ocp)
                        .withAccumulator(Accumulator.parse("hopper/promote=48"))
                        .run(),
                "48",
                "32 products");
        assertRefused(
                () -> Gemm.of(ocp, ocp).withScaleOrder(ScaleOrder.INSTRUCTION).run(), "no instruction of f32");
        Tensor tenth = Tensor.of(new double[] {0.1}, 1);
        assertGives(Gemm.of(tenth, tenth), 0.1f * 0.1f);
        assertRefused(
                () -> Gemm.of(tenth, tenth).withAccumulator(Accumulator.EXACT).run(), "cast it to f32");
        assertRefused(() -> Operand.of(Tensor.of(new double[] {1e300}, 1)), "do not fit f32");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "fp32",
                "f32/promote",
                "f32/promote=0",
                "f32/partial=bf16",
                "f32/split=2/partial=int8",
                "hopper/promote=32/promote=64",
                "gfx12500"
            })
    void aMisspelledAccumulatorIsRefused(String text) {
        assertRefused(() -> Accumulator.parse(text), "'" + text + "'");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx950", "gfx1250", "cdna4", "sm_120"})
    void aChipWithoutAModelIsNeverApproximated(String name) {
        assertThatThrownBy(() -> Accumulator.parse(name + "/promote=128"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining(name);
    }

    @Test
    void onlyADeviceHasANativeAccumulator() {
        assertThat(Backends.java().refusal(sumOf("native", 1))).isPresent();
        assertThatThrownBy(() -> sumOf("native", 1).run()).isInstanceOf(UnavailableException.class);
        assertThat(Accumulator.parse("GFX942:xnack-/promote=64")).hasToString("cdna3/promote=64");
    }
}
