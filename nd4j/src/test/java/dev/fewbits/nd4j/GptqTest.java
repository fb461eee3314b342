package dev.fewbits.nd4j;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.LayerOutput;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Fixture;
import dev.fewbits.testkit.AnyScheme;
import dev.fewbits.testkit.AnyTensor;
import dev.fewbits.transforms.Sparsity;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.RealMatrix;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GptqTest {
    private static final int WIDTH = 300;
    private static final Scheme MXFP4 = Scheme.parse("mxfp4");
    private static final Tensor WEIGHTS = AnyTensor.seeded(1, 24, WIDTH);
    private static final Tensor TOKENS = correlated(1500);
    private static final Tensor CALIBRATION = TOKENS.slice(0, 0, 1200);
    private static final Tensor HELD_OUT = TOKENS.slice(0, 1200, 1500);
    private static final Gptq GPTQ = Gptq.of(Hessian.of(CALIBRATION));
    private static final RealMatrix INVERSE_HESSIAN = dampedInverse(matrix(CALIBRATION));

    private static RealMatrix dampedInverse(RealMatrix x) {
        RealMatrix h = x.transpose().multiply(x);
        return MatrixUtils.inverse(
                h.add(MatrixUtils.createRealIdentityMatrix(WIDTH).scalarMultiply(0.01 * h.getTrace() / WIDTH)));
    }

    /** Sixty directions carry most of the energy. */
    private static Tensor correlated(int tokens) {
        return Gemm.of(AnyTensor.seeded(2, tokens, 60), AnyTensor.seeded(3, WIDTH, 60))
                .withStart(AnyTensor.seeded(4, tokens, WIDTH))
                .run();
    }

    private static double outputDb(Tensor weights) {
        return LayerOutput.of(HELD_OUT, WEIGHTS).errors(HELD_OUT, weights).sqnrDb();
    }

    @Test
    void givesTheValuesThatLlmCompressorDoes() {
        List<Fixture> records = Fixture.read("llmcompressor-gptq");
        Tensor weights = floats(records.getFirst(), "weights");
        Gptq gptq = Gptq.of(Hessian.of(floats(records.getFirst(), "activations")));
        assertThat(records).hasSize(11);
        for (Fixture record : records.subList(1, records.size())) {
            Scheme scheme = Scheme.parse(record.text("scheme"));
            Scales scales = Scales.of(floats(record, "scales"));
            scales = record.has("zeros")
                    ? scales.withZeroPoints(floats(record, "zeros").cast(Formats.INT8))
                    : scales;
            QuantizedTensor ours =
                    (record.has("actorder") ? gptq.withActivationOrder() : gptq).quantize(weights, scheme, scales);
            Tensor theirs = floats(record, "result");
            // The peer factors in f32, so a weight near a tie may round the other way, and the rest of its row follows.
            long sameRows = LongStream.range(0, weights.rows())
                    .filter(row -> ErrorStats.between(theirs.slice(0, row, row + 1), ours.slice(0, row, row + 1))
                                    .mismatches()
                            == 0)
                    .count();
            assertThat(sameRows).as("%s", scheme).isGreaterThanOrEqualTo(weights.rows() - 1);
            assertThat(ErrorStats.between(theirs, scheme.quantize(weights, scales))
                            .mismatches())
                    .isGreaterThan(weights.size() / 10);
        }
    }

    private static Tensor floats(Fixture record, String key) {
        int[] codes =
                Arrays.stream(record.bits(key)).mapToInt(bits -> (int) bits).toArray();
        int rows = Integer.parseInt(record.text(key + "_rows"));
        return Tensor.ofCodes(Formats.F32, codes, rows, codes.length / rows);
    }

    /** Optimal brain quantization as it is defined: the inverse Hessian loses one input after each step. */
    @ParameterizedTest
    @ValueSource(strings = {"mxfp4", "int4/group=48/asym", "int3/block=5x200"})
    @Tag("slow")
    void scalesFollowTheWeightsAsTheyChange(String name) {
        Scheme scheme = Scheme.parse(name);
        double[][] inverse = INVERSE_HESSIAN.getData();
        double[] w =
                LongStream.range(0, WEIGHTS.size()).mapToDouble(WEIGHTS::get).toArray();
        Tensor current = Tensor.of(w, WEIGHTS.shape());
        Scales scales = null;
        for (int i = 0; i < WIDTH; i++) {
            scales = i % scheme.granularity().blockColumns() == 0
                    ? scheme.quantize(current).scales()
                    : scales;
            Tensor rounded = scheme.quantize(current, scales).dequantize();
            for (int at = i; at < w.length; at += WIDTH) {
                double error = (w[at] - rounded.get(at)) / inverse[i][i];
                for (int j = i; j < WIDTH; j++) {
                    w[at + j - i] -= error * inverse[i][j];
                }
            }
            for (int row = i + 1; row < WIDTH; row++) {
                for (int j = i + 1; j < WIDTH; j++) {
                    inverse[row][j] -= inverse[row][i] * inverse[i][j] / inverse[i][i];
                }
            }
        }
        // Only f32's rounding of the scales parts the two. One code that differed would give less than 60 dB.
        assertThat(ErrorStats.between(current, GPTQ.quantize(WEIGHTS, scheme)).sqnrDb())
                .isGreaterThan(100);
    }

    private static RealMatrix matrix(Tensor tensor) {
        RealMatrix matrix = MatrixUtils.createRealMatrix((int) tensor.rows(), WIDTH);
        for (int i = 0; i < tensor.size(); i++) {
            matrix.setEntry(i / WIDTH, i % WIDTH, tensor.get(i));
        }
        return matrix;
    }

    @Provide
    Arbitrary<Scheme> schemes() {
        return AnyScheme.any();
    }

    @Provide
    Arbitrary<Tensor> weights() {
        return AnyTensor.gaussian(40, 200);
    }

    @Property(tries = 60)
    void independentInputsGiveExactlyPlainRounding(
            @ForAll("schemes") Scheme scheme, @ForAll("weights") Tensor weights, @ForAll boolean reordered) {
        int width = (int) weights.columns();
        float[] diagonal = new float[width * width];
        for (int i = 0; i < width; i++) {
            diagonal[i * width + i] = (i + 1) % 7;
        }
        Gptq gptq = Gptq.of(Hessian.of(Tensor.of(diagonal, width, width)));
        assertSameBits(
                scheme.quantize(weights), (reordered ? gptq.withActivationOrder() : gptq).quantize(weights, scheme));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mxfp4",
                "mxfp8",
                "nvfp4",
                "mxfp4/axis=0",
                "int4/row",
                "int4/group=128/zero=float",
                "e4m3fnuz/tensor"
            })
    void lowersTheErrorOnTokensThatItHasNotSeen(String name) {
        Scheme scheme = Scheme.parse(name);
        double plain = outputDb(scheme.fakeQuantize(WEIGHTS));
        assertThat(outputDb(GPTQ.quantize(WEIGHTS, scheme).dequantize())).isGreaterThan(plain + 3);
        assertThat(outputDb(GPTQ.withActivationOrder().quantize(WEIGHTS, scheme).dequantize()))
                .isGreaterThan(plain + 3);
    }

    @Test
    void pruningWithFeedbackKeepsThePatternAndBeatsPruningAlone() {
        Scheme scheme = Scheme.parse("int4/group=50/asym");
        Tensor sparse = GPTQ.withSparsity(Sparsity.TWO_OF_FOUR)
                .quantize(WEIGHTS, scheme)
                .dequantize();
        assertSameBits(Sparsity.TWO_OF_FOUR.prune(sparse), sparse);
        assertThat(outputDb(sparse))
                .isGreaterThan(
                        outputDb(Sparsity.TWO_OF_FOUR.quantize(WEIGHTS, scheme).dequantize()) + 3);
    }

    @Test
    void threadsAndSchemesShareOneFactor() {
        Hessian hessian = Hessian.of(CALIBRATION);
        Gptq shared = Gptq.of(hessian);
        List<Scheme> schemes = Scheme.named().subList(0, 4);
        List<QuantizedTensor> results = schemes.parallelStream()
                .map(scheme -> shared.quantize(WEIGHTS, scheme))
                .toList();
        results.forEach(result -> assertSameBits(Gptq.of(hessian).quantize(WEIGHTS, result.scheme()), result));
    }

    @Test
    void batchesAddUp() {
        // Small integers, so that f32 sums do not depend on where the batches are cut. The second batch is the louder.
        Tensor tokens = Tensor.of(
                IntStream.range(0, 1200 * WIDTH)
                        .mapToDouble(
                                i -> Math.clamp(Math.rint(4 * CALIBRATION.get(i)), -15, 15) * (i < 500 * WIDTH ? 1 : 4))
                        .toArray(),
                1200,
                WIDTH);
        Hessian batches = Hessian.of(tokens.slice(0, 0, 500))
                .merge(Hessian.of(tokens.slice(0, 500, 1200).reshape(7, 100, WIDTH)));
        assertThat(batches.tokens()).isEqualTo(1200);
        assertSameBits(
                Gptq.of(Hessian.of(tokens)).quantize(WEIGHTS, MXFP4),
                Gptq.of(batches).quantize(NdArrays.toArray(WEIGHTS).dup('f'), MXFP4));
    }

    @Test
    void mistakesNameTheirCure() {
        Gptq few = Gptq.of(Hessian.of(TOKENS.slice(0, 0, 100)));
        assertThat(outputDb(few.quantize(WEIGHTS, MXFP4).dequantize()))
                .isGreaterThan(outputDb(MXFP4.fakeQuantize(WEIGHTS)));
        assertThatThrownBy(() -> few.withDamping(0).quantize(WEIGHTS, MXFP4))
                .hasMessageContainingAll("singular", "withDamping(0.01)", "more tokens");
        Tensor copied =
                TOKENS.select(1, LongStream.range(0, WIDTH).map(i -> i % 299).toArray());
        assertThatThrownBy(() -> Gptq.of(Hessian.of(copied)).withDamping(0).quantize(WEIGHTS, MXFP4))
                .hasMessageContaining("copies of others");
        assertThatThrownBy(
                        () -> Gptq.of(Hessian.of(Tensor.of(new float[WIDTH]))).quantize(WEIGHTS, MXFP4))
                .hasMessageContaining("all activations are zero");
        assertThatThrownBy(() -> GPTQ.quantize(WEIGHTS.transpose(), MXFP4))
                .hasMessageContainingAll("300 wide", "transpose");
        for (float bad : new float[] {Float.NaN, Float.POSITIVE_INFINITY}) {
            assertThatThrownBy(() -> Hessian.of(Tensor.of(new float[] {1, 2, bad, 4}, 2, 2)))
                    .hasMessageContaining(bad + " at index 2 [1, 0]");
        }
    }
}
