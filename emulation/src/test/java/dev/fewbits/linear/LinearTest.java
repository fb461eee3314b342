package dev.fewbits.linear;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.twins.Samples;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinearTest {
    private static final Tensor X = Samples.normal(1, 40, 96);
    private static final Tensor W = Samples.normal(2, 48, 96);
    private static final Tensor DY = Samples.normal(3, 40, 48);

    private static void assertSame(Tensor actual, Tensor expected) {
        assertThat(actual.toString()).isEqualTo(expected.toString());
        assertThat(actual.toFloatArray()).containsExactly(expected.toFloatArray());
    }

    @ParameterizedTest
    @CsvSource({
        "e4m3fnuz/row/max=224, e4m3fnuz/row, e5m2fnuz/row, cdna3",
        "e4m3fn/group=32, e4m3fn/block=32x32, e5m2/group=32, hopper",
        "mxfp8, mxfp8, mxfp8-e5m2, blackwell",
        "nvfp4, nvfp4, nvfp4, f32",
        "int8/token, int8/row, int8/token, integer"
    })
    void eachGemmQuantizesAlongTheAxisThatItSums(String activations, String weights, String gradients, String sums) {
        Scheme x = Scheme.parse(activations);
        Scheme w = Scheme.parse(weights);
        Scheme dy = Scheme.parse(gradients);
        Accumulator accumulator = Accumulator.parse(sums);
        Tensor bias = Samples.normal(4, 48);
        ForwardPass pass = QuantizedLinear.of(W, LinearRecipe.dynamic(x, w).withAccumulator(accumulator))
                .withBias(bias)
                .train(X.reshape(4, 10, 96));
        Gradients found = pass.backward(DY.reshape(4, 10, 48));
        assertSame(
                pass.output(),
                Gemm.of(x.quantize(X), w.quantize(W))
                        .withAccumulator(accumulator)
                        .withBias(bias)
                        .run()
                        .reshape(4, 10, 48));
        assertSame(
                found.input(),
                Gemm.of(dy.quantize(DY), w.quantize(W.transpose()))
                        .withAccumulator(accumulator)
                        .run()
                        .reshape(4, 10, 96));
        assertSame(
                found.weight(),
                Gemm.of(dy.quantize(DY.transpose()), x.quantize(X.transpose()))
                        .withAccumulator(accumulator)
                        .run());
        double firstColumn = 0;
        for (int row = 0; row < 40; row++) {
            firstColumn += DY.get(row * 48L);
        }
        assertThat(found.bias().get(0)).isEqualTo((float) firstColumn);
    }

    @Test
    void aStatedSchemeQuantizesTheGradientsAndNothingElse() {
        Scheme fp8 = Scheme.parse("e4m3fn/row");
        Scheme stated = Scheme.parse("e2m1/row");
        ForwardPass pass = QuantizedLinear.of(W, LinearRecipe.dynamic(fp8).withGradients(stated))
                .train(X);
        Gradients found = pass.backward(DY);

        assertSame(pass.output(), Gemm.of(fp8.quantize(X), fp8.quantize(W)).run());
        assertSame(
                found.input(),
                Gemm.of(stated.quantize(DY), fp8.quantize(W.transpose())).run());
        assertSame(
                found.weight(),
                Gemm.of(stated.quantize(DY.transpose()), fp8.quantize(X.transpose()))
                        .run());
    }

    @Test
    void aWeightOnlyLayerDifferentiatesTheValuesThatItUsed() {
        Scheme scheme = Scheme.parse("int4/group=32/zero=float");
        Tensor values = scheme.fakeQuantize(W);
        Tensor x = X.cast(Formats.BF16);
        for (QuantizedLinear layer : new QuantizedLinear[] {
            QuantizedLinear.of(W, LinearRecipe.weightOnly(scheme)), QuantizedLinear.of(scheme.quantize(W))
        }) {
            ForwardPass pass = layer.train(x);
            assertSame(
                    pass.output(), Gemm.of(x, values).withOutput(Formats.BF16).run());
            assertSame(
                    pass.backward(DY).input(),
                    Gemm.of(DY, values.transpose()).withOutput(Formats.BF16).run());
            assertSame(
                    pass.backward(DY).weight(),
                    Gemm.of(DY.transpose(), x.transpose()).run());
            assertThat(layer.weight()).isSameAs(layer.weight());
        }
    }

    @Test
    void eachExpertSeesOnlyItsOwnRows() {
        LinearRecipe recipe = LinearRecipe.dynamic(Scheme.parse("mxfp8"));
        Tensor weights = Samples.normal(5, 3, 48, 96);
        ForwardPass pass = GroupedLinear.of(weights, recipe).train(X, 7, 0, 33);
        Gradients found = pass.backward(DY);
        ForwardPass last = QuantizedLinear.of(weights.slice(0, 2, 3).reshape(48, 96), recipe)
                .train(X.slice(0, 7, 40));
        Gradients alone = last.backward(DY.slice(0, 7, 40));
        assertSame(pass.output().slice(0, 7, 40), last.output());
        assertSame(found.input().slice(0, 7, 40), alone.input());
        assertSame(found.weight().slice(0, 2, 3), alone.weight().reshape(1, 48, 96));
        assertThat(found.weight().slice(0, 1, 2).toFloatArray()).containsOnly(0);
        assertThat(found.bias().shape()).containsExactly(3, 48);
    }

    @Test
    void delayedScalingUsesTheLargestAmaxInItsHistory() {
        DelayedScaling scaling = new DelayedScaling(Scheme.parse("e4m3fn/tensor"), 2, 1);
        float[] amaxes = {0, 448, 4480, 112, 224, 1};
        float[] scales = {1, 2, 2, 20, 20, 1};
        for (int step = 0; step < amaxes.length; step++) {
            QuantizedTensor quantized = scaling.quantize(Tensor.of(new float[] {-amaxes[step], 0}));
            assertThat(quantized.scales().multipliers().get(0))
                    .as("step %d", step)
                    .isEqualTo(scales[step]);
            assertThat(quantized.dequantize().get(0)).isGreaterThanOrEqualTo(-448 * scales[step]);
            assertThatThrownBy(() -> scaling.quantize(Tensor.of(new float[] {1e9f, Float.NaN})))
                    .isInstanceOf(BadInputException.class);
        }
    }

    @Test
    void aDelayedLayerClipsASuddenlyLargerInputOnce() {
        LinearRecipe recipe =
                LinearRecipe.dynamic(Scheme.parse("e4m3fn/tensor")).withDelayedScaling(4);
        QuantizedLinear layer = QuantizedLinear.of(Tensor.of(new float[] {448}, 1, 1), recipe);
        assertThat(layer.forward(Tensor.of(new float[] {448})).get(0)).isEqualTo(448 * 448);
        ForwardPass clipped = layer.train(Tensor.of(new float[] {896}));
        assertThat(clipped.output().get(0)).isEqualTo(448 * 448);
        assertThat(clipped.backward(Tensor.of(new float[] {57344})).weight().get(0))
                .isEqualTo(57344 * 448);
        assertThat(layer.forward(Tensor.of(new float[] {896})).get(0)).isEqualTo(896 * 448);
    }

    @Test
    void mistakesAreNamed() {
        QuantizedLinear layer = QuantizedLinear.of(W, LinearRecipe.int8Dynamic());
        assertThatThrownBy(() -> layer.forward(DY)).hasMessageContainingAll("f32[40, 48]", "96");
        assertThatThrownBy(() -> layer.train(X).backward(X)).hasMessageContainingAll("f32[40, 96]", "f32[40, 48]");
        assertThatThrownBy(() -> LinearRecipe.fp8Blocks(Formats.E4M3FN).withDelayedScaling(16))
                .hasMessageContaining("/tensor");
        assertThatThrownBy(() -> GroupedLinear.of(W.reshape(2, 24, 96), LinearRecipe.int8Dynamic())
                        .forward(X, 39))
                .hasMessageContainingAll("[39]", "2 groups");
    }
}
