package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code tensor-scale=divide}: value = element × (block scale / tensor scale). */
class TensorDivisorTest {
    private static final String SCHEME = "nvfp4/tensor-scale=divide";

    private static QuantizedTensor six() {
        Scales scales = Scales.of(448).withTensorScale(3584);
        return QuantizedTensor.of(Scheme.parse(SCHEME), Tensor.ofCodes(Formats.E2M1, new int[] {7}, 1, 1), scales);
    }

    @Test
    void dividesWhenDecodingAndMultiplying() {
        assertThat(six().dequantize().toFloatArray()).containsExactly(0.75f);
        for (ScaleOrder order : new ScaleOrder[] {ScaleOrder.A_THEN_B, ScaleOrder.DEQUANTIZE}) {
            Tensor square = Backends.scalar().run(Gemm.of(six(), six()).withScaleOrder(order));
            assertThat(square.toFloatArray()).containsExactly(0.5625f);
        }
    }

    @Test
    void followsTheFormula() {
        float[] values = Samples.values(1, 9, 80);
        float divisor = 2688 / amax(values, 0, values.length);
        float[] expected = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            float wanted = amax(values, i - i % 16, 16) / 6 * divisor;
            float scale = (float) Formats.E4M3FN.round(Math.max(wanted, 0x1p-9)) / divisor;
            expected[i] = (float) Formats.E2M1.round(values[i] / scale) * scale;
        }
        for (Backend backend : Samples.backends()) {
            QuantizedTensor quantized = Samples.quantize(backend, SCHEME, Tensor.of(values, 9, 80));
            assertThat(quantized.scales().tensorScale()).contains(divisor);
            assertThat(Samples.dequantize(backend, quantized)).containsExactly(expected);
        }
    }

    private static float amax(float[] values, int from, int count) {
        float amax = 0;
        for (int i = from; i < from + count; i++) {
            amax = Math.max(amax, Math.abs(values[i]));
        }
        return amax;
    }

    @ParameterizedTest
    @ValueSource(floats = {0, Float.MIN_VALUE, Float.MIN_NORMAL, 1e-35f, Float.MAX_VALUE})
    void staysFiniteAtTheEndsOfF32(float extreme) {
        float[] values = new float[128];
        values[3] = extreme;
        for (String scheme : new String[] {SCHEME, SCHEME + "/apply=reciprocal", SCHEME + "/max=0.5"}) {
            QuantizedTensor scalar = Samples.quantize(Backends.scalar(), scheme, Tensor.of(values));
            assertThat(scalar.sameBits(Samples.quantize(Backends.java(), scheme, Tensor.of(values))))
                    .isTrue();
            float[] decoded = scalar.dequantize().toFloatArray();
            assertThat(decoded[3]).isBetween(0f, Math.min(2 * extreme, Float.MAX_VALUE));
            assertThat(decoded[20]).isZero();
        }
    }

    @Test
    void needsATensorScale() {
        assertThatThrownBy(() -> Scheme.parse("mxfp4/tensor-scale=divide")).hasMessageContaining("needs levels=2");
    }
}
