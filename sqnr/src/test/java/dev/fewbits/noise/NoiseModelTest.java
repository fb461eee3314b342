package dev.fewbits.noise;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.sqnr.Sweep;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("slow")
class NoiseModelTest {
    private static final List<Scheme> BLOCKED = schemes("""
            int8/row int4/row int8/column int4/group=32 int4/group=128/asym int4/group=32/zero=float uint4/group=8/asym
            int2/group=16 int8/group=3/asym int8/group=1000 e4m3fn/row e5m2/row e4m3fnuz/row/max=224 e4m3fn/block=16x48
            mxfp8 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8 nvfp4 mxfp4/scale=rceil mxfp4/scale=even mxfp8/scale=ceil
            mxfp4/axis=0 mxfp4/round=stochastic int8/row/round=toward-zero e4m3fn/row/round=up e3m4/group=64 bf16/row
            f16/row int4/group=64/scale-format=bf16 torchao:nvfp4 torchao:int8-row int4/row/percentile=99""");
    private static final List<Scheme> WHOLE =
            schemes("int8/tensor int4/tensor int8/tensor/asym e4m3fn/tensor e2m1/tensor");

    private static List<Scheme> schemes(String text) {
        return List.of(text.split("\\s+")).stream().map(Scheme::parse).toList();
    }

    static List<Distribution> distributions() {
        return List.of(
                Distribution.gaussian(1),
                Distribution.gaussian(0.023),
                Distribution.laplace(0.7),
                Distribution.studentT(5, 300));
    }

    @ParameterizedTest
    @MethodSource("distributions")
    void predictionsAreWithinAFifthOfADecibelOfMeasurement(Distribution data) {
        Tensor values = Draw.from(data, 1, 2048, 1080);
        NoiseModel known = NoiseModel.of(data);
        NoiseModel fitted = TailFit.of(values).orElseThrow().model();
        for (Scheme scheme : BLOCKED) {
            assertThat(new double[] {known.sqnrDb(scheme, 2048, 1080), fitted.sqnrDb(scheme, 2048, 1080)})
                    .as("%s", scheme)
                    .containsExactly(twice(Sqnr.of(values, scheme)), within(0.2));
        }
        for (Scheme scheme : WHOLE) {
            assertThat(fitted.sqnrDb(scheme, 2048, 1080))
                    .as("%s", scheme)
                    .isCloseTo(Sqnr.of(values, scheme), within(0.2));
        }
    }

    @ParameterizedTest
    @MethodSource("distributions")
    void searchedScalesArePredictedAsClosely(Distribution data) {
        Tensor values = Draw.from(data, 6, 256, 1024);
        for (Scheme scheme : schemes("mxfp4/scale=mse nvfp4/scale=mse int4/group=128/scale=mse")) {
            assertThat(NoiseModel.of(data).sqnrDb(scheme, values.shape()))
                    .as("%s", scheme)
                    .isCloseTo(Sqnr.of(values, scheme), within(0.2));
        }
    }

    private static double[] twice(double value) {
        return new double[] {value, value};
    }

    @ParameterizedTest
    @MethodSource("distributions")
    void withoutItsRangeAWholeTensorsScaleIsPredictedOnAverage(Distribution data) {
        Tensor many = Draw.from(data, 2, 4000, 256);
        for (Scheme scheme : WHOLE) {
            ErrorStats total = ErrorStats.EMPTY;
            for (int i = 0; i < many.rows(); i++) {
                Tensor one = many.slice(0, i, i + 1).reshape(16, 16);
                total = total.merge(Sweep.of(scheme).measure(one).getFirst().errors());
            }
            assertThat(NoiseModel.of(data).sqnrDb(scheme, 16, 16))
                    .as("%s", scheme)
                    .isCloseTo(total.sqnrDb(), within(0.2));
        }
    }

    @ParameterizedTest
    @MethodSource("distributions")
    void theFitFindsTheFamily(Distribution data) {
        Distribution fitted =
                TailFit.of(Draw.from(data, 3, 500, 500)).orElseThrow().distribution();
        assertThat(fitted.family()).isEqualTo(data.family());
        assertThat(fitted.deviation() / data.deviation()).isCloseTo(1, within(0.02));
        assertThat(1 / fitted.degreesOfFreedom()).isCloseTo(1 / data.degreesOfFreedom(), within(0.01));
    }

    @ParameterizedTest
    @MethodSource("distributions")
    void noMeasuredThresholdBeatsTheBestOne(Distribution data) {
        Tensor values = Draw.from(data, 4, 1000, 1000);
        for (Format format : List.of(Formats.INT4, Formats.E2M1, Format.parse("int3"))) {
            NoiseModel.Clip best = NoiseModel.of(data).bestClip(format);
            double measured = clippedAt(values, format, best.threshold());
            assertThat(best.sqnrDb()).as("%s", format).isCloseTo(measured, within(0.2));
            for (double factor : new double[] {0.5, 0.9, 1.1, 2}) {
                assertThat(clippedAt(values, format, factor * best.threshold())).isLessThan(measured);
            }
        }
    }

    private static double clippedAt(Tensor values, Format format, double threshold) {
        Scales scale = Scales.of((float) (threshold / format.max()));
        return Sqnr.between(values, Scheme.parse(format + "/tensor").quantize(values, scale));
    }

    @Test
    void extremeTensorsGetAPredictionOrNoFit() {
        for (float[] hopeless : new float[][] {{}, {0, -0f}, {1, Float.NaN}, {1, Float.NEGATIVE_INFINITY}}) {
            assertThat(TailFit.of(Tensor.of(hopeless))).isEmpty();
        }
        for (float[] odd :
                new float[][] {{3}, {2, 2}, {Float.MIN_VALUE, 0, 0}, {Float.MAX_VALUE, -Float.MAX_VALUE, 1}}) {
            NoiseModel model = TailFit.of(Tensor.of(odd)).orElseThrow().model();
            for (Scheme scheme : BLOCKED) {
                // A peer's quirks turn some of these into NaN, in the measurement too.
                if (!Double.isNaN(Sqnr.of(Tensor.of(odd), scheme))) {
                    assertThat(model.sqnrDb(scheme, odd.length))
                            .as("%s of %s", scheme, odd[0])
                            .isNotNaN();
                }
            }
        }
    }

    @Test
    void whatCannotBePredictedIsRefused() {
        NoiseModel model = NoiseModel.of(Distribution.gaussian(1));
        assertThatThrownBy(() -> Distribution.studentT(2, 1)).hasMessageContaining("over 2 degrees");
        assertThatThrownBy(() -> Distribution.laplace(0)).isInstanceOf(BadInputException.class);
        assertThatThrownBy(() -> model.sqnrDb(Scheme.parse("mxfp4"), 0, 4)).hasMessageContaining("[0, 4]");
        assertThatThrownBy(() -> model.sqnrDb(Scheme.parse("mxfp4/scale=given"), 4))
                .hasMessageContaining("scale=given");
        assertThatThrownBy(() -> model.bestClip(Formats.UINT8)).hasMessageContaining("signed");
    }

    @Test
    void intervalsCoverTheTruthAsOftenAsTheySay() {
        Scheme scheme = Scheme.parse("int4/group=32");
        Distribution data = Distribution.laplace(1);
        Tensor all = Draw.from(data, 5, 400 * 64, 64);
        Tensor quantized = scheme.fakeQuantize(all);
        double truth = Sqnr.between(all, quantized);
        int covered = 0;
        for (int row = 0; row < all.rows(); row += 64) {
            SqnrInterval interval =
                    SqnrInterval.between(all.slice(0, row, row + 64), quantized.slice(0, row, row + 64), 0.9);
            covered += interval.lowDb() <= truth && truth <= interval.highDb() ? 1 : 0;
        }
        // 360 of 400, give or take three standard deviations.
        assertThat(covered).isBetween(342, 378);
        assertThat(SqnrInterval.between(all.reshape(all.size()), quantized.reshape(all.size()), 0.9))
                .isEqualTo(SqnrInterval.between(all, quantized, 0.9));
        assertThat(SqnrInterval.between(all, all, 0.9).lowDb()).isInfinite();
        assertThatThrownBy(() -> SqnrInterval.of(List.of(ErrorStats.EMPTY), 0.9))
                .hasMessageContaining("two or more");
    }
}
