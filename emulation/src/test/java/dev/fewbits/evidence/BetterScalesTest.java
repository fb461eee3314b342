package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code scale=mse} and {@code percentile=}. */
class BetterScalesTest {
    private static final long[] SHAPE = {2, 9, 200};

    private static double error(float[] values, float[] restored, int[] block) {
        double sum = 0;
        for (int i : block) {
            sum += ((double) restored[i] - values[i]) * ((double) restored[i] - values[i]);
        }
        return sum;
    }

    @ParameterizedTest
    @CsvSource({
        "mxfp4, group=32, floor ceil even rceil",
        "mxfp8, group=32, floor ceil even rceil",
        "mxfp6-e2m3, block=4x24, floor ceil even rceil",
        "mxint8, group=32, floor ceil even rceil",
        "nvfp4, group=16, amax",
        "nvfp4/tensor-scale=divide, group=16, amax",
        "int4, row, amax",
        "uint4/asym/scale-format=f16, group=64, amax",
        "int3/zero=float, column, amax",
        "e4m3fnuz, tensor, amax"
    })
    void noBlockIsWorseThanUnderAFixedRule(String base, String granularity, String rules) {
        List<int[]> blocks = Blocks.of(granularity, SHAPE);
        Scheme searching = Scheme.parse(base + "/" + granularity + "/scale=mse");
        assertThat(Scheme.parse(searching.definition())).isEqualTo(searching);
        int better = 0;
        for (String rule : rules.split(" ", -1)) {
            for (float size : new float[] {1, 0x1p-135f, 0x1p122f}) {
                float[] values = Samples.values(3, SHAPE);
                for (int i = 0; i < values.length; i++) {
                    values[i] = Math.clamp(values[i] * size, -Float.MAX_VALUE, Float.MAX_VALUE);
                }
                float[] searched = searching.fakeQuantize(values, SHAPE);
                float[] fixed = searching.with("scale=" + rule).fakeQuantize(values, SHAPE);
                for (int[] block : blocks) {
                    assertThat(error(values, searched, block)).isLessThanOrEqualTo(error(values, fixed, block));
                    better += error(values, searched, block) < error(values, fixed, block) ? 1 : 0;
                }
            }
        }
        assertThat(better).isPositive();
    }

    private static float[] normal(int size) {
        Random random = new Random(1);
        float[] values = new float[size];
        for (int i = 0; i < size; i++) {
            values[i] = (float) random.nextGaussian();
        }
        return values;
    }

    @ParameterizedTest
    @CsvSource({"mxfp4, 32, 100, 150", "mxfp8, 32, 100, 150", "nvfp4, 16, 1, 126"})
    void onNormalDataNoStoredScaleAtAllIsBetter(String name, int group, int firstCode, int lastCode) {
        float[] values = normal(100 * group);
        Scheme scheme = Scheme.parse(name + "/scale=mse");
        QuantizedTensor searched = scheme.quantize(Tensor.of(values));
        float[] restored = searched.dequantize().toFloatArray();
        List<int[]> blocks = Blocks.of("group=" + group, values.length);
        for (int code = firstCode; code <= lastCode; code++) {
            int[] codes = new int[blocks.size()];
            Arrays.fill(codes, code);
            Scales same = Scales.of(Tensor.ofCodes(Formats.UINT8, codes, codes.length));
            same = searched.scales().tensorScale().map(same::withTensorScale).orElse(same);
            float[] other =
                    scheme.quantize(Tensor.of(values), same).dequantize().toFloatArray();
            for (int[] block : blocks) {
                assertThat(error(values, restored, block)).isLessThanOrEqualTo(error(values, other, block));
            }
        }
    }

    /** The best uniform quantizer with 16 levels for a unit normal has steps of 0.335 (Max, 1960). */
    @Test
    void findsTheKnownBestStepForNormalData() {
        QuantizedTensor quantized = Scheme.parse("int4/tensor/scale=mse").quantize(Tensor.of(normal(100_000)));
        assertThat(quantized.scales().multipliers().get(0)).isBetween(0.325, 0.35);
    }

    private static float percentile(double[] values, double percent) {
        Arrays.sort(values);
        double position = percent / 100 * (values.length - 1);
        int below = (int) position;
        return (float) (values[below] + (values[(int) Math.ceil(position)] - values[below]) * (position - below));
    }

    @ParameterizedTest
    @ValueSource(strings = {"tensor", "row", "column", "group=7", "block=4x24"})
    void aPercentileStandsInForTheExtremes(String granularity) {
        long[] shape = {2, 9, 2100};
        float[] values = Samples.values(4, shape);
        Tensor source = Tensor.of(values, shape);
        Tensor symmetric = Scheme.parse("int8/percentile=93.7/" + granularity)
                .quantize(source)
                .scales()
                .multipliers();
        Tensor affine = Scheme.parse("uint8/zero=float/percentile=75/" + granularity)
                .quantize(source)
                .scales()
                .multipliers();
        List<int[]> blocks = Blocks.of(granularity, shape);
        for (int block = 0; block < blocks.size(); block++) {
            double[] own =
                    IntStream.of(blocks.get(block)).mapToDouble(i -> values[i]).toArray();
            double[] magnitudes = Arrays.stream(own).map(Math::abs).toArray();
            assertThat((float) symmetric.get(block)).isEqualTo(percentile(magnitudes, 93.7) / 127);
            assertThat((float) affine.get(block)).isEqualTo((percentile(own, 75) - percentile(own, 25)) / 255);
        }
    }

    @Test
    void aSparseBlockKeepsItsRange() {
        float[] values = new float[1000];
        values[7] = 254;
        assertThat(Scheme.parse("int8/row/percentile=99").fakeQuantize(values)).isEqualTo(values);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"int8/row/percentile=90", "int8/row/asym/percentile=90", "mxfp4/scale=mse", "nvfp4/tensor-amax=1"
            })
    void clippingDoesNotHideAnInfinity(String scheme) {
        float[] values = normal(100);
        values[42] = Float.NEGATIVE_INFINITY;
        assertThatThrownBy(() -> Scheme.parse(scheme).fakeQuantize(values)).hasMessageContaining("index 42");
    }
}
