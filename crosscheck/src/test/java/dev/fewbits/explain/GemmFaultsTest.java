package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each fault of a GEMM kernel, planted by plain loops, is named, and nothing else is. */
class GemmFaultsTest {
    private static Diagnosis explain(PlainKernel kernel) {
        return Explainer.sampling().gemm(kernel.gemm, kernel.run());
    }

    private static PlainKernel kernel(String schemes) {
        return PlainKernel.of(schemes, 16, 40, 104, Formats.F32, 1);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            dead-tiles,            int8/row,               bf16
            fnuz-ocp-mixup,        e4m3fnuz/tensor,        bf16
            byte-80,               e4m3fn bf16,            f32
            e8m0-bias,             mxfp4,                  f16
            scale-skipped,         int8/row,               f32
            scale-inverted,        nvfp4,                  f32
            scale-applied-twice,   int8/tensor,            bf16
            fused-scale-shared,    int8/row,               f32
            scales-transposed,     int8/group=32,          bf16
            scales-swizzled,       nvfp4,                  f32
            scale-stride,          int8/group=16,          f32
            scale-block-size,      int8/group=32,          f16
            k-tail-dropped,        bf16,                   bf16
            k-block-dropped,       f16,                    f32
            split-k-overlap,       bf16,                   bf16
            weights-shuffled,      bf16,                   bf16
            late-scale-rounding,   int8/row,               bf16
            padding-read,          bf16,                   f32
            nibble-order,          bf16 mxfp4,             bf16
            zero-point-off-by-one, f16 uint4/group=32/asym, f16
            zero-point-wrap,       f16 uint4/group=32/asym, f16
            signedness,            f16 int4/row,           f32
            subnormals-flushed,    mxfp4,                  f32
            operand-transposed,    bf16,                   f32
            fragment-layout,       bf16,                   bf16
            truncation,            int8/row,               bf16
            double-rounding,       int8/row,               bf16
            narrow-accumulator,    f16,                    f32
            """)
    void aPlantedFaultIsTheOnlyCause(String id, String schemes, String type) {
        PlainKernel kernel = PlainKernel.of(schemes, 32, 32, 104, Format.parse(type), 2);
        PlantedGemmFaults.KNOWN.get(id).accept(kernel);
        assertThat(Named.ids(explain(kernel))).containsExactly(id);
    }

    @ParameterizedTest
    @CsvSource({"88, 96, k-tail-repeated", "40, 64, k-tail-repeated split-k-overlap"})
    void aRangeThatIsAddedTwiceMayAlsoBeTheOverlapOfTwoSlices(int from, int to, String ids) {
        PlainKernel kernel = kernel("int8/row");
        kernel.steps = IntStream.concat(Arrays.stream(kernel.steps), IntStream.range(from, to))
                .toArray();
        assertThat(Named.ids(explain(kernel))).containsExactly(ids.split(" ", -1));
    }

    @Test
    void theScaleByteZero() {
        Scheme scheme = Scheme.parse("mxfp4");
        Tensor codes = PlainOperand.gaussian("e2m1", 4, 64, new Random(1)).elements();
        int[] low = {0, 3, 0, 3, 0, 3, 0, 3};
        int[] high = {250, 250, 250, 250, 250, 250, 250, 250};
        PlainKernel kernel = new PlainKernel(
                Gemm.of(
                        QuantizedTensor.of(scheme, codes, Scales.of(Tensor.ofCodes(Formats.E8M0, low, 4, 2))),
                        QuantizedTensor.of(scheme, codes, Scales.of(Tensor.ofCodes(Formats.E8M0, high, 4, 2)))),
                Formats.F32,
                new Random(1));
        kernel.a.mapScales(scale -> scale < 0x1p-126 ? 0 : scale);
        assertThat(Named.ids(explain(kernel))).contains("e8m0-byte-zero");
    }

    @Test
    void aLostBias() {
        float[] bias = new float[40];
        Arrays.fill(bias, 3);
        PlainKernel kernel = new PlainKernel(kernel("bf16").gemm.withBias(Tensor.of(bias)), Formats.F32, new Random(1));
        assertThat(explain(kernel).verdict()).isEqualTo(Verdict.CORRECT);
        kernel.addsBias = false;
        assertThat(Named.ids(explain(kernel))).containsExactly("addend-dropped");
    }

    @Test
    void everyCauseOfAGainOfTwoIsListedWithWhatSeparatesThem() {
        PlainKernel kernel = kernel("mxfp8");
        kernel.beforeStore = value -> 2 * value;
        Diagnosis diagnosis = explain(kernel);
        assertThat(Named.ids(diagnosis)).containsExactly("fnuz-ocp-mixup", "e8m0-bias");
        assertThat(diagnosis.errors().gain()).isBetween(1.9999, 2.0001);
        assertThat(diagnosis.toString()).contains("Put the bytes 0x80 and 0x7F", "FP4 or FP6 elements", "same in B");
    }

    @Test
    void anOutputOfNaNsThatTheBytesPredictNamesThatCauseFirst() {
        PlainKernel kernel = kernel("e4m3fnuz/row");
        kernel.a.format = Formats.E4M3FN;
        assertThat(Named.ids(explain(kernel))).containsExactly("fnuz-ocp-mixup", "dead-tiles");
    }

    @ParameterizedTest
    @ValueSource(strings = {"rotated", "reversed", "shuffled"})
    void anOrderThatNoLanesGiveIsNoFragmentLayout(String kind) {
        PlainKernel kernel = PlainKernel.of("int8/row", 32, 64, 40, Formats.F32, 1);
        PlantedGemmFaults.UNKNOWN.get(kind).accept(kernel);
        assertThat(explain(kernel).verdict()).isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void twoFaultsTogether() {
        PlainKernel kernel = kernel("f16 uint4/group=32/asym");
        Arrays.setAll(kernel.b.zeros, i -> kernel.b.zeros[i] + 1);
        kernel.steps = Arrays.copyOf(kernel.steps, 99);
        Diagnosis diagnosis = explain(kernel);
        assertThat(Named.ids(diagnosis)).containsExactly("k-tail-dropped", "zero-point-off-by-one");
        assertThat(diagnosis.causes().getFirst().detail()).contains("last 5 of 104");
        assertThat(diagnosis.causes().getFirst().together()).map(Fault::id).containsExactly("zero-point-off-by-one");
    }

    @Test
    void aFaultBehindANarrowAccumulator() {
        Gemm gemm = kernel("e4m3fn/row").gemm;
        Operand a = gemm.a().slice(1, 0, 96);
        Operand b = gemm.b().slice(1, 0, 96);
        Tensor output = Gemm.of(a, b).withAccumulator(Accumulator.parse("ada")).run();
        assertThat(Explainer.sampling().gemm(gemm, output).causes())
                .singleElement()
                .satisfies(cause -> assertThat(cause.fault().id()).isEqualTo("k-tail-dropped"))
                .satisfies(cause -> assertThat(cause.evidence()).contains("all 640 elements as ada sums them"));
    }

    @Test
    void dequantizingBothOperandsToBf16IsAFaultUnlessItIsStated() {
        Gemm gemm = kernel("e4m3fn/row").gemm;
        Gemm coarse = gemm.withDequantizedFormat(Formats.BF16);
        assertThat(Explainer.sampling().gemm(gemm, coarse.run()).toString())
                .contains("double-rounding: ", "--dequantize-to bf16");
        assertThat(Explainer.sampling().gemm(coarse, coarse.run()).verdict()).isEqualTo(Verdict.CORRECT);
    }

    @Test
    void scalesThatAreNarrowedOnTheWay() {
        PlainKernel kernel = kernel("f16 int4/group=32");
        kernel.b.mapScales(scale -> PlainKernel.round(Formats.BF16, Rounding.NEAREST_EVEN, scale));
        assertThat(explain(kernel).toString()).contains("double-rounding: the scales of B are rounded to bf16");
    }

    @Test
    void splitKInBf16IsAFaultUnlessItIsStated() {
        Gemm gemm = kernel("bf16").gemm;
        Gemm coarse = gemm.withAccumulator(Accumulator.parse("f32/split=4/partial=bf16/order=pairwise"));
        assertThat(Named.ids(Explainer.sampling().gemm(gemm, coarse.run()))).containsExactly("narrow-accumulator");
        assertThat(Explainer.sampling().gemm(coarse, coarse.run()).verdict()).isEqualTo(Verdict.CORRECT);
    }

    /** The two elements of a public report: scales row-major where the kernel wants them column-major. */
    @Test
    void theSmallestTransposedScales() {
        float[] ones = new float[512];
        Arrays.fill(ones, 1);
        Tensor codes = Tensor.of(ones, 2, 256).cast(Formats.E4M3FN);
        Scales scales = Scales.of(Tensor.of(new float[] {1, 2, 4, 8}, 2, 2));
        Gemm gemm = Gemm.of(
                Operand.of(QuantizedTensor.of(Scheme.parse("e4m3fn/group=128"), codes, scales)),
                Operand.of(codes.slice(0, 0, 1)));
        assertThat(Named.ids(Explainer.sampling().gemm(gemm, Tensor.of(new float[] {640, 1280}))))
                .containsExactly("scales-transposed");
    }

    @ParameterizedTest
    @ValueSource(strings = {"noise", "gain", "one element", "one row", "rotated"})
    void anUnknownCorruptionIsUnexplained(String kind) {
        PlainKernel kernel = kernel("int8/row");
        PlantedGemmFaults.UNKNOWN.get(kind).accept(kernel);
        assertThat(explain(kernel).verdict()).isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void aNarrowSumWhoseRangeCoversTheRightValuesExplainsNothing() {
        PlainKernel kernel = PlainKernel.of("int8/row", 16, 32, 1090, Formats.F32, 1121785622019L);
        PlantedGemmFaults.UNKNOWN.get("other codes").accept(kernel);
        assertThat(explain(kernel).verdict()).isEqualTo(Verdict.UNEXPLAINED);
    }

    @Test
    void oneCoarseElementIsTooLittleToNameACause() {
        PlainKernel kernel = PlainKernel.of("e4m3fn", 1, 1, 64, Formats.BF16, 1);
        kernel.beforeStore = value -> 2 * value;
        Diagnosis diagnosis = explain(kernel);
        assertThat(diagnosis.verdict()).isEqualTo(Verdict.UNEXPLAINED);
        assertThat(diagnosis.notes()).anyMatch(note -> note.contains("fnuz-ocp-mixup"));
    }
}
