package dev.fewbits.transforms;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Formats;
import dev.fewbits.noise.Draw;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.LayerOutput;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class TransformsTest {
    private static final Tensor WEIGHTS = Draw.gaussian(1, 48, 128);
    private static final Tensor ACTIVATIONS = withLoudChannels(Draw.gaussian(2, 300, 128));

    private static Tensor withLoudChannels(Tensor tensor) {
        float[] values = tensor.toFloatArray();
        for (int i = 5; i < values.length; i += 64) {
            values[i] *= 50;
        }
        return Tensor.of(values, tensor.shape());
    }

    @Property(tries = 60)
    void hadamardIsSylvestersMatrixOnEveryBlock(
            @ForAll @IntRange(max = 7) int log2, @ForAll @IntRange(min = 1, max = 300) int width, @ForAll long seed) {
        Tensor values = Draw.gaussian(seed, 3, width).cast(Formats.BF16);
        double[] expected = new double[3 * width];
        for (int row = 0; row < expected.length; row += width) {
            for (int start = 0, size = 1 << log2; start < width; start += size) {
                while (start + size > width) {
                    size /= 2;
                }
                for (int i = 0; i < size * size; i++) {
                    int in = start + i / size;
                    double sign = Math.pow(
                            -1, Integer.bitCount((i / size) & (i % size)) + (Draws.at(seed, in) < 0.5 ? 1 : 0));
                    expected[row + start + i % size] += sign * values.get(row + in) / Math.sqrt(size);
                }
            }
        }
        Hadamard hadamard = Hadamard.of(1 << log2).withSeed(seed);
        assertThat(Sqnr.between(Tensor.of(expected, 3, width), hadamard.rotate(values)))
                .isGreaterThan(130);
        assertThat(Sqnr.between(values, hadamard.unrotate(hadamard.rotate(values))))
                .isGreaterThan(125);
    }

    @Test
    void unseededHadamardHasNoSigns() {
        assertThat(Hadamard.of(4).rotate(Tensor.of(new float[] {1, 2, 3, 4})).toFloatArray())
                .containsExactly(5, -1, -2, 0);
        assertThat(Hadamard.of(4).rotate(Tensor.of(new float[0], 3, 0)).shape()).containsExactly(3, 0);
    }

    @Test
    void transformsKeepTheProductAndTameLoudChannels() {
        LayerOutput layer = LayerOutput.of(ACTIVATIONS, WEIGHTS);
        Scheme int8 = Scheme.parse("int8/row");
        for (LayerTransform transform :
                List.of(Hadamard.of(64).withSeed(1), SmoothQuant.calibrate(ACTIVATIONS, WEIGHTS, 0.5))) {
            Tensor x = transform.activations(ACTIVATIONS);
            Tensor w = transform.weights(WEIGHTS);
            assertThat(layer.errors(x, w).sqnrDb()).isGreaterThan(120);
            assertThat(layer.errors(int8.fakeQuantize(x), int8.fakeQuantize(w)).sqnrDb())
                    .isGreaterThan(layer.errors(int8, int8).sqnrDb() + 5);
        }
    }

    @Test
    void smoothingFollowsItsFormulaAndLeavesDeadChannelsAlone() {
        Tensor x = Tensor.of(new float[] {-16, 0, 3, 1, 0, 1}, 2, 3);
        Tensor w = Tensor.of(new float[] {0.25f, 7, 0}, 1, 3);
        assertThat(SmoothQuant.calibrate(x, w, 0.5).factors()).containsExactly(8, 1, 1);
        assertThat(SmoothQuant.calibrate(x, w, 1).factors()).containsExactly(16, 1, 1);
    }

    @Test
    void pruningKeepsTheLargestOfEachRun() {
        Tensor w = Tensor.of(new float[] {1, -3, 2, 0.5f, 1, 1, 1, 1, 9, 8, Float.NaN}, 1, 11);
        assertThat(Sparsity.TWO_OF_FOUR.prune(w).toFloatArray())
                .containsExactly(0, -3, 2, 0, 1, 1, 0, 0, 9, 0, Float.NaN);
        Tensor x = Tensor.of(new float[] {1, 1, 1, -10}, 1, 4);
        assertThat(Sparsity.TWO_OF_FOUR.prune(x, w.slice(1, 0, 4)).toFloatArray())
                .containsExactly(0, -3, 0, 0.5f);
    }

    @Test
    void prunedWeightsStayZeroUnderAScheme() {
        float[] pruned = Sparsity.TWO_OF_FOUR.prune(WEIGHTS).toFloatArray();
        for (String scheme : List.of("mxfp4", "int4/group=32/asym", "e4m3fnuz/row/round=up", "nvfp4")) {
            Tensor values =
                    Sparsity.TWO_OF_FOUR.quantize(WEIGHTS, Scheme.parse(scheme)).dequantize();
            assertThat(Sqnr.between(pruned, values.toFloatArray())).isGreaterThan(15);
            for (int i = 0; i < pruned.length; i++) {
                assertThat(pruned[i] != 0 || values.get(i) == 0)
                        .as("%s at %d", scheme, i)
                        .isTrue();
            }
        }
        assertThat(Sparsity.TWO_OF_FOUR.bitsPerWeight(Scheme.parse("mxfp4"), 8, 64))
                .isEqualTo(3.25);
    }

    @Test
    void layerOutputIsTheErrorOfTheProduct() {
        Scheme scheme = Scheme.parse("mxfp4");
        Tensor x = ACTIVATIONS.slice(0, 0, 20);
        Tensor quantized = scheme.fakeQuantize(WEIGHTS);
        double[] exact = new double[20 * 48];
        double[] noisy = new double[exact.length];
        for (int i = 0; i < exact.length * 128; i++) {
            int out = i / 128;
            exact[out] += x.get(out / 48 * 128 + i % 128) * WEIGHTS.get(i % WEIGHTS.size());
            noisy[out] += x.get(out / 48 * 128 + i % 128) * quantized.get(i % WEIGHTS.size());
        }
        assertThat(LayerOutput.of(x.reshape(4, 5, 128), WEIGHTS).errors(scheme).sqnrDb())
                .isCloseTo(Sqnr.between(Tensor.of(exact, 960), Tensor.of(noisy, 960)), within(1e-4));
    }

    @Test
    void mistakesNameTheirCure() {
        assertThatThrownBy(() -> Hadamard.of(48)).hasMessageContaining("power of two");
        assertThatThrownBy(() -> LayerOutput.of(ACTIVATIONS, WEIGHTS.transpose()))
                .hasMessageContainingAll("128 wide", "48 inputs", "transpose");
        assertThatThrownBy(() -> SmoothQuant.calibrate(ACTIVATIONS.slice(1, 0, 9), WEIGHTS, 0.5))
                .hasMessageContainingAll("9 wide", "capture this layer's input");
        assertThatThrownBy(() -> SmoothQuant.calibrate(ACTIVATIONS, WEIGHTS, 2))
                .hasMessageContaining("between 0 and 1");
        Tensor broken = Tensor.of(new float[] {1, 2, 3, Float.NaN}, 2, 2);
        assertThatThrownBy(() -> SmoothQuant.calibrate(broken, broken, 0.5))
                .hasMessageContaining("NaN at index 3 [1, 1]");
        assertThatThrownBy(() -> Sparsity.TWO_OF_FOUR.quantize(WEIGHTS, Scheme.parse("int4/row/zero=float")))
                .hasMessageContaining("/asym");
    }
}
