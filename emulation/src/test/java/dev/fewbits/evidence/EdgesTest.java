package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** The edge cases of docs/reference/schemes.md and docs/reference/gemm.md on the scalar twin, each with a value worked out by hand. */
class EdgesTest {
    private static final float MAX = Float.MAX_VALUE;
    private static final float INFINITY = Float.POSITIVE_INFINITY;

    private final Backend twin = Backends.scalar(1);

    private static Tensor row(float... values) {
        return Tensor.of(values);
    }

    private static Quantize unscaled(String format, Tensor source) {
        return Quantize.of(source, Scheme.parse(format + "/tensor/scale=given"), Scales.of(1));
    }

    private Scales scales(String scheme, Tensor source) {
        return Samples.quantize(twin, scheme, source).scales();
    }

    private double scale(String scheme, Tensor source) {
        return scales(scheme, source).multipliers().get(0);
    }

    private double zeroPoint(String scheme, float... values) {
        return scales(scheme, row(values)).zeroPoints().orElseThrow().get(0);
    }

    private float[] roundTrip(String scheme, float... values) {
        return Samples.dequantize(twin, Samples.quantize(twin, scheme, row(values)));
    }

    @Test
    void aValueClipsFromHalfAStepBeyondTheRange() {
        assertClipsOutside("e2m1", Scales.of(1), -7, 7);
        assertClipsOutside("e4m3fn", Scales.of(1), -464, 464);
        assertClipsOutside("int4", Scales.of(1), -8.5f, 7.5f);
        assertClipsOutside("uint4/asym", Scales.of(1).withZeroPoints(row(3).cast(Formats.UINT4)), -3.5f, 12.5f);
    }

    private void assertClipsOutside(String element, Scales given, float low, float high) {
        Scheme scheme = Scheme.parse(element.replaceFirst("/|$", "/tensor/scale=given$0"));
        Tensor inside = row(low, 0, high);
        Tensor outside = row(Math.nextDown(low), 0, Math.nextUp(high));
        assertThat(twin.run(new Measure(Quantize.of(inside, scheme, given))).clipped())
                .isZero();
        assertThat(twin.run(new Measure(Quantize.of(outside, scheme, given))).clipped())
                .isEqualTo(2);
    }

    @Test
    void errorsAreSummedOverExactValues() {
        assertThat(twin.run(new Measure(unscaled("int4", row(0.25f, 2.5f, 9)))))
                .isEqualTo(new ErrorSums(3, 87.3125, 4.3125, -2.75, 2, 2, 3, 0, 1, 1));
        double odd = 0x1p24 + 1;
        for (Format wide : new Format[] {Formats.F64, Format.parse("int32")}) {
            Tensor reference = Tensor.of(new double[] {odd}, 1).cast(wide);
            assertThat(twin.run(new Compare(reference, row(0x1p24f))))
                    .isEqualTo(new ErrorSums(1, odd * odd, 1, -1, 1, 0, 1, 0, 0, 0));
        }
    }

    @Test
    void eachElementIsRoundedByTheDrawOfItsIndex() {
        float[] halves = new float[2 * 2100];
        Arrays.fill(halves, 0.5f);
        double[] expected = new double[halves.length];
        Arrays.setAll(expected, i -> Draws.at(5, i) < 0.5 ? 1 : 0);
        Scheme scheme = Scheme.parse("int8/tensor/scale=given/round=stochastic/seed=5");
        QuantizedTensor rounded = twin.run(Quantize.of(Tensor.of(halves, 2, 2100), scheme, Scales.of(1)));
        assertThat(Samples.decoded(rounded.codes())).isEqualTo(expected);
    }

    @Test
    void onlyOverflowingOnPurposeGivesInfinity() {
        Scheme overflowing = Scheme.parse("e5m2/tensor/scale=given/overflow=nonfinite");
        assertThat(Samples.dequantize(twin, twin.run(Quantize.of(row(1e6f, -1e6f), overflowing, Scales.of(1)))))
                .containsExactly(INFINITY, -INFINITY);
        QuantizedTensor vast =
                QuantizedTensor.of(Scheme.parse("int8/tensor"), row(4, -4).cast(Formats.INT8), Scales.of(0x1p127f));
        assertThat(Samples.dequantize(twin, vast)).containsExactly(MAX, -MAX);
    }

    @Test
    void aFloatZeroPointSpansTheValuesThemselves() {
        for (String scheme : new String[] {"int4/row/zero=float", "int4/row/zero=float/shift=before"}) {
            assertThat(roundTrip(scheme, 1, 16, 8.25f)).containsExactly(1, 16, 8);
            assertThat(roundTrip(scheme, -31, -1, -8.5f)).containsExactly(-31, -1, -9);
            assertThat(zeroPoint(scheme, 1, 16)).isEqualTo(9);
            assertThat(zeroPoint(scheme, 5, 5)).isEqualTo(5);
        }
    }

    /** −128 + 0.50000006 is −127.5 in f32, a tie, though 0.50000006 alone is none. */
    @Test
    void shiftingBeforeRoundingCanMoveTheZeroPoint() {
        assertThat(zeroPoint("int8/row/asym", -Math.nextUp(0.5f), 254.5f)).isEqualTo(-127);
        assertThat(zeroPoint("int8/row/asym/shift=before", -Math.nextUp(0.5f), 254.5f))
                .isEqualTo(-128);
    }

    @Test
    void aRangeBeyondF32HasAFiniteScaleAndZeroPoint() {
        float end = 15 * 0x1p124f;
        assertThat(scale("uint4/row/asym", row(-end, end))).isEqualTo(0x1p125);
        assertThat(zeroPoint("int4/row/zero=float", -end, end)).isEqualTo(0x1p124);
        assertThat(scale("e4m3fn/row/max=0.5/work=source", row(60000).cast(Formats.F16)))
                .isEqualTo(120000);
    }

    @Test
    void scalesStopAtTheirFloorsAndCeilings() {
        Tensor tiny = row(Float.MIN_VALUE);
        Tensor tinyHalf = row(0x1p-24f).cast(Formats.F16);
        assertThat(scale("e4m3fn/row", row(0))).isEqualTo(1);
        assertThat(scale("e4m3fn/row/min-scale=0.25", row(0))).isEqualTo(0.25);
        assertThat(scale("e4m3fn/row", tiny)).isEqualTo(0x1p-149);
        assertThat(scale("e4m3fn/row/apply=reciprocal/work=source", tinyHalf)).isEqualTo(0x1p-126);
        assertThat(scale("e4m3fn/row/apply=reciprocal/work=eager", tinyHalf)).isEqualTo(0x1p-14);
        assertThat(scales("nvfp4", tiny).tensorScale()).contains(0x1p-140f);
        assertThat(scales("nvfp4/max=0.5", row(MAX)).tensorScale()).contains(MAX / 448);
    }

    @Test
    void anIntegerElementDoublesItsScaleWhereItWouldRoundToTwo() {
        assertThat(scale("mxint8/scale=even", row(Math.nextDown(2 - 0x1p-7f)))).isEqualTo(1);
        assertThat(scale("mxint8/scale=even", row(2 - 0x1p-7f))).isEqualTo(2);
    }

    private double dot(String accumulator, Format format, float start, Tensor a, Tensor b) {
        Gemm gemm = Gemm.of(twin.run(Cast.ieee(a, format)), twin.run(Cast.ieee(b, format)))
                .withStart(Tensor.of(new float[] {start}, 1, 1))
                .withAccumulator(Accumulator.parse(accumulator));
        return twin.run(gemm).get(0);
    }

    @Test
    void cdna3OverflowsEachProductAndDropsATinyAccumulator() {
        assertThat(dot("cdna3", Formats.BF16, 0, row(0x1p64f, -0x1p63f), row(0x1p64f, 0x1p64f)))
                .isEqualTo(INFINITY);
        assertThat(dot("cdna3", Formats.E4M3FNUZ, -0x1p-25f, row(1), row(1))).isEqualTo(1 - 0x1p-24);
        assertThat(dot("cdna3", Formats.E4M3FNUZ, -0x1p-26f, row(1), row(1))).isEqualTo(1);
    }

    @Test
    void aChipsUnderflowIsPositiveZero() {
        for (String chip : new String[] {"cdna3", "hopper"}) {
            assertThat(Double.doubleToRawLongBits(dot(chip, Formats.BF16, 0, row(0x1p-76f), row(-0x1p-76f))))
                    .as(chip)
                    .isZero();
        }
    }

    /** The first group sums to zero, yet its scales put the cut at 2^(16 − 35), above the second group's 2^−20. */
    @Test
    void blackwellAlignsToAGroupWhoseProductsCancel() {
        float[] a = new float[64];
        float[] b = new float[64];
        for (int k = 0; k < 16; k++) {
            a[k] = 1;
            b[k] = k % 2 == 0 ? 1 : -1;
        }
        a[16] = 0x1p-1f;
        b[16] = 0x1p-1f;
        assertThat(inGroups(a, b, 256)).isZero();
        assertThat(inGroups(a, b, 128)).isEqualTo(0x1p-20);
    }

    private double inGroups(float[] a, float[] b, float firstScale) {
        Scheme scheme = Scheme.parse("e2m1/group=16/scale-format=e4m3fn/scale=given");
        Scales scales = Scales.of(row(firstScale, 0x1p-9f, 1, 1).cast(Formats.E4M3FN));
        Gemm gemm = Gemm.of(
                QuantizedTensor.of(scheme, row(a).cast(Formats.E2M1), scales),
                QuantizedTensor.of(scheme, row(b).cast(Formats.E2M1), scales));
        return twin.run(gemm.withAccumulator(Accumulator.parse("blackwell"))).get(0);
    }

    @Test
    void anExactSumKeepsItsStartItsInfinityAndItsZero() {
        assertThat(dot("exact/split=2", Formats.F32, 1, row(2, 3), row(5, 7))).isEqualTo(32);
        assertThat(dot("exact", Formats.F32, 0, row(INFINITY, 3), row(1, 1))).isEqualTo(INFINITY);
        assertThat(dot("exact", Formats.F32, 0, row(3, -3), row(1, 1))).isZero();
    }

    /** (15 × (1 + 2^−23))² has 54 bits. The start and the bias take away all but its last term. */
    @Test
    void anExactSumKeepsBitsThatADoubleWouldLose() {
        QuantizedTensor operand = QuantizedTensor.of(
                Scheme.parse("e4m3fn/tensor"), row(15).cast(Formats.E4M3FN), Scales.of(Math.nextUp(1f)));
        Gemm gemm = Gemm.of(operand, operand)
                .withAccumulator(Accumulator.EXACT)
                .withStart(Tensor.of(new float[] {-225}, 1, 1))
                .withBias(row(-225 * 0x1p-22f));
        assertThat(twin.run(gemm).get(0)).isEqualTo(225 * 0x1p-46);
    }

    @Test
    void aPairwiseJoinTakesEachPartialSumOnce() {
        Tensor powers = row(1, 2, 4, 8, 16, 32, 64, 128);
        assertThat(dot("f32/split=8/order=pairwise", Formats.F32, 0, powers, row(1, 1, 1, 1, 1, 1, 1, 1)))
                .isEqualTo(255);
    }

    @Test
    void theLowestInt32IsNoOverflow() {
        float[] a = new float[1 << 18];
        float[] b = new float[a.length];
        Arrays.fill(a, -128);
        Arrays.fill(b, 64);
        Gemm gemm = Gemm.of(row(a).cast(Formats.INT8), row(b).cast(Formats.INT8));
        assertThat(twin.run(gemm.withAccumulator(Accumulator.parse("cdna3"))).get(0))
                .isEqualTo(-0x1p31);
    }

    @Test
    void aProductOfSeveralTasksHasEveryElementInItsPlace() {
        int side = 130;
        double[] counting = new double[side];
        Arrays.setAll(counting, i -> i + 1);
        double[] table = new double[side * side];
        Arrays.setAll(table, i -> counting[i / side] * counting[i % side]);
        Tensor column = Tensor.of(counting, side, 1).cast(Formats.F32);
        assertThat(Samples.decoded(twin.run(Gemm.of(column, column)))).isEqualTo(table);
    }
}
