package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backend;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The presets of peers that need a GPU, against the formulas in those peers' sources. */
class ReadPresetsTest {
    private static final int GROUP = 128;

    interface Scale {
        float of(float amax);
    }

    interface Element {
        float of(float x, float scale, float amax);
    }

    record Recipe(String preset, Format format, Scale scale, Element element) {}

    private static float ceilToPowerOfTwo(float scale) {
        return Float.intBitsToFloat((Float.floatToRawIntBits(scale) + 0x7FFFFF) & 0x7F800000);
    }

    static List<Recipe> recipes() {
        Element divide = (x, scale, amax) -> x / scale;
        Element invert = (x, scale, amax) -> x * (scale == 0 ? 0 : 1 / scale);
        Format ocp = Formats.E4M3FN;
        Format fnuz = Formats.E4M3FNUZ;
        return List.of(
                new Recipe("vllm:fp8-tensor/row", ocp, amax -> amax / 448, invert),
                new Recipe("vllm:fp8-fnuz-tensor/row", fnuz, amax -> amax / 224, invert),
                new Recipe("vllm:fp8-token", ocp, amax -> Math.max(amax / 448, 1 / (448f * 512)), divide),
                new Recipe("vllm:fp8-fnuz-token", fnuz, amax -> Math.max(amax / 224, 1 / (224f * 512)), divide),
                new Recipe("vllm:fp8-group", ocp, amax -> Math.max(amax, 1e-10f) / 448, invert),
                new Recipe("vllm:fp8-fnuz-group", fnuz, amax -> Math.max(amax, 1e-10f) / 224, invert),
                new Recipe("vllm:fp8-group-ue8m0", ocp, amax -> ceilToPowerOfTwo(Math.max(amax / 448, 1e-10f)), invert),
                new Recipe(
                        "vllm:int8-token",
                        Formats.INT8,
                        amax -> amax / 127,
                        (x, scale, amax) -> x * (amax == 0 ? 0 : 127 / amax)),
                new Recipe("deepseek:fp8-group", ocp, amax -> Math.max(amax, 1e-4f) / 448, divide),
                new Recipe(
                        "deepseek:fp8-group-ue8m0",
                        ocp,
                        amax -> ceilToPowerOfTwo(Math.max(amax, 1e-4f) / 448),
                        divide));
    }

    /** Rows of every size from zero up, of few digits so that ties are common. */
    private static float[] rows(int count) {
        float[] values =
                Tensor.of(Samples.values(1, count, GROUP)).cast(Formats.BF16).toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] *= i < GROUP ? 0 : Math.scalb(1f, i / GROUP % 64 - 48);
        }
        return values;
    }

    @ParameterizedTest
    @MethodSource("recipes")
    void followsTheSource(Recipe recipe) {
        int count = 512;
        float[] values = rows(count);
        double[] scales = new double[count];
        long[] codes = new long[values.length];
        for (int row = 0; row < count; row++) {
            float amax = 0;
            for (int i = row * GROUP; i < (row + 1) * GROUP; i++) {
                amax = Math.max(amax, Math.abs(values[i]));
            }
            scales[row] = recipe.scale.of(amax);
            for (int i = row * GROUP; i < (row + 1) * GROUP; i++) {
                codes[i] = recipe.format.encode(recipe.element.of(values[i], (float) scales[row], amax));
            }
        }
        for (Backend backend : Samples.backends()) {
            QuantizedTensor actual = Samples.quantize(backend, recipe.preset, Tensor.of(values, count, GROUP));
            assertThat(Samples.decoded(actual.scales().multipliers())).isEqualTo(scales);
            assertThat(Arrays.mismatch(Samples.codes(actual.codes()), codes)).isEqualTo(-1);
        }
    }

    @Test
    void microxcalingRoundsTiesAwayUnderTheFloorRule() {
        assertThat(Scheme.parse("microxcaling:mxfp4").fakeQuantize(new float[] {7.9f, 0.25f, -1.25f, 2.5f, 5}))
                .containsExactly(6, 0.5f, -1.5f, 3, 6);
    }

    @Test
    void onlyTorchaoTakesNonFiniteInput() {
        for (Scheme preset : Scheme.named()) {
            if (!preset.toString().startsWith("torchao:")) {
                assertThatThrownBy(() -> preset.fakeQuantize(new float[] {1, Float.NaN}))
                        .hasMessageContaining("NaN at index 1");
            }
        }
    }

    @Test
    void aChangedPresetClaimsNoPeer() {
        assertThat(Scheme.parse("vllm:fp8-token").provenance().orElseThrow()).hasToString("vllm 0.35.0, read");
        assertThat(Scheme.parse("vllm:fp8-token/max=400").provenance()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "int8/row/shift=before, needs a zero point",
        "int8/row/asym/shift=before/apply=reciprocal, needs apply=divide",
        "mxfp8/threshold=1.5, needs scale=even",
        "mxfp8/scale=even/threshold=2, between 1 and 2",
        "nvfp4/work=eager, use work=source",
        "int8/row/asym/apply=ratio, use apply=reciprocal",
        "mxfp4/quirks=vllm, add quirks=none",
        "compressed-tensors:mxfp4/scale=floor, add quirks=none",
        "torchao:mxfp4/scale=mse, add quirks=none",
        "mxfp4/scale=mse/min-scale=1, mean nothing",
        "int8/row/scale=mse/percentile=99, drop percentile=",
        "int8/row/percentile=0.999, above 50",
        "int8/row/percentile=100.000001, above 50",
        "int8/row/tensor-amax=3, needs levels=2"
    })
    void anOptionThatWouldBeIgnoredIsRefused(String scheme, String cure) {
        assertThatThrownBy(() -> Scheme.parse(scheme)).hasMessageContaining(cure);
    }
}
