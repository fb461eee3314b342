package dev.fewbits.sqnr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.linear.ForwardPass;
import dev.fewbits.linear.LinearRecipe;
import dev.fewbits.linear.QuantizedLinear;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The figures that torchao measured on an MI300X, and the thresholds of its tests, over several seeds. */
@Tag("slow")
class PublishedResultsTest {
    private static final List<Long> SEEDS = List.of(10L, 20L, 30L);

    /** PyTorch's default for a layer with {@code k} inputs. */
    private static Tensor initialized(long seed, int k, long... shape) {
        return Draw.from(seed, random -> random.nextDouble(-1, 1) / Math.sqrt(k), shape);
    }

    private static LinearRecipe recipe(String activations, String weights) {
        return activations == null
                ? LinearRecipe.weightOnly(Scheme.parse(weights))
                : LinearRecipe.dynamic(Scheme.parse(activations), Scheme.parse(weights));
    }

    /** The SQNR at the end of layers of the given widths, with a ReLU between them. */
    private static double throughLayers(LinearRecipe recipe, Format format, long seed, int m, int... widths) {
        Tensor plain = Draw.normal(seed, m, widths[0]).cast(format);
        Tensor quantized = plain;
        for (int i = 1; i < widths.length; i++) {
            Tensor weight = initialized(seed + i, widths[i - 1], widths[i], widths[i - 1])
                    .cast(format);
            Tensor bias = initialized(seed - i, widths[i - 1], widths[i]).cast(format);
            plain = Gemm.of(i == 1 ? plain : relu(plain), weight)
                    .withBias(bias)
                    .withOutput(format)
                    .run();
            quantized = QuantizedLinear.of(weight, recipe).withBias(bias).forward(i == 1 ? quantized : relu(quantized));
        }
        return Sqnr.between(plain, quantized);
    }

    private static Tensor relu(Tensor tensor) {
        float[] values = tensor.toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] = Math.max(values[i], 0);
        }
        return Tensor.of(values, tensor.shape()).cast(tensor.format());
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5})
    void theMi300xMeasurements(long seed) {
        LinearRecipe fp8 = recipe("e4m3fnuz/row", "e4m3fnuz/row").withAccumulator(Accumulator.parse("cdna3"));
        assertThat(throughLayers(fp8, Formats.BF16, 10 * seed, 128, 128, 128)).isCloseTo(28.9, within(0.5));
        LinearRecipe int4 = recipe(null, "int4/group=32/zero=float");
        assertThat(throughLayers(int4, Formats.BF16, 10 * seed, 128, 128, 128)).isCloseTo(24.4, within(0.5));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            # activations,     weights,                    formats,   M,   widths,      at least
            ,                  e4m3fn/row,                 bf16,      128, 128 128,     16.5
            e4m3fn/tensor,     e4m3fn/tensor,              bf16,      128, 128 128,     16.5
            ,                  int8/row,                   bf16,      128, 128 128,     16.5
            int8/token,        int8/row,                   bf16,      128, 128 128,     16.5
            ,                  int8/row,                   f32 bf16,  32,  64 32 32,    40
            int8/token,        int8/row,                   f32 bf16,  32,  64 32 32,    35
            ,                  int8/group=32,              f32,       128, 512 32,      45
            int8/token,        int8/row,                   f32 bf16,  128, 128 256 128, 20
            int8/token/asym,   int8/tensor,                bf16,      4096, 256 64 256, 20
            e4m3fn/tensor,     e4m3fn/tensor,              f32 bf16,  128, 128 256 128, 20
            e4m3fn/row,        e4m3fn/row,                 f32 bf16,  128, 128 256 128, 20
            ,                  e4m3fn/group=64,            f32 bf16,  128, 128 256 128, 20
            e4m3fn/group=128,  e4m3fn/block=128x128,       bf16,      4096, 512 256 512, 20
            ,                  int4/group=32/zero=float,   bf16,      256, 256 16 16,   15
            ,                  int4/group=64/zero=float,   bf16,      256, 256 16 16,   15
            ,                  int4/group=32/zero=float,   bf16,      256, 256 8 8,     15
            ,                  int4/group=64/zero=float,   bf16,      256, 256 8 8,     15
            ,                  int4/group=128/zero=float,  bf16,      128, 128 256,     20
            ,                  int4/group=128/zero=float,  bf16,      128, 128 512,     20
            mxfp8/scale=rceil, mxfp8/scale=rceil,          bf16,      128, 32 128,      25
            mxfp4/scale=rceil, mxfp4/scale=rceil,          bf16,      128, 32 128,      12
            ,                  nvfp4,                      f32 bf16,  64,  64 256,      18
            nvfp4,             nvfp4,                      f32 bf16,  256, 128 512,     15
            """)
    void layers(String activations, String weights, String formats, int m, String widths, double atLeast) {
        int[] sizes = List.of(widths.split(" ", -1)).stream()
                .mapToInt(Integer::parseInt)
                .toArray();
        for (String format : formats.split(" ", -1)) {
            for (long seed : SEEDS) {
                assertThat(throughLayers(recipe(activations, weights), Format.parse(format), seed, m, sizes))
                        .isGreaterThan(atLeast);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "int8/token, f32, 32, 8, 16, 39",
        "int8/token, f16, 32, 8, 16, 39",
        "int8/token, bf16, 32, 8, 16, 39",
        "nvfp4, bf16, 128, 64, 256, 16"
    })
    void normalWeights(String scheme, String format, int m, int k, int n, double atLeast) {
        for (long seed : SEEDS) {
            Tensor x = Draw.normal(seed, m, k).cast(Format.parse(format));
            Tensor w = Draw.normal(seed + 1, n, k).cast(Format.parse(format));
            Tensor y = QuantizedLinear.of(w, LinearRecipe.dynamic(Scheme.parse(scheme)))
                    .forward(x);
            assertThat(Sqnr.between(Gemm.of(x, w).withOutput(x.format()).run(), y))
                    .isGreaterThanOrEqualTo(atLeast);
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void roundTrips(long seed) {
        assertThat(Sqnr.of(Draw.normal(seed, 3, 3, 3), Scheme.parse("int8/token")))
                .isGreaterThanOrEqualTo(45);
        Tensor values = Draw.normal(seed, 128, 128).cast(Formats.BF16);
        for (String rule : List.of("floor", "ceil", "even", "rceil")) {
            for (String name : List.of("mxfp8", "mxfp8-e5m2", "mxfp6-e3m2", "mxfp6-e2m3", "mxfp4")) {
                assertThat(Sqnr.of(values, Scheme.parse(name + "/scale=" + rule)))
                        .isGreaterThanOrEqualTo(name.equals("mxfp8") ? 18 : 13);
            }
        }
        QuantizedTensor nvfp4 = Scheme.parse("nvfp4/levels=1").quantize(values);
        assertThat(Sqnr.between(values, nvfp4)).isGreaterThanOrEqualTo(8);
        Tensor amaxOverSix =
                Scheme.parse("e2m1/group=16").quantize(values).scales().multipliers();
        assertThat(Sqnr.between(amaxOverSix, nvfp4.scales().multipliers())).isGreaterThanOrEqualTo(30);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mxfp8", "mxfp4"})
    void scaledInstructionsAgreeWithADequantizedProduct(String name) {
        for (long seed : SEEDS) {
            QuantizedTensor a = Scheme.parse(name).quantize(Draw.from(seed, SplittableRandom::nextDouble, 128, 128));
            QuantizedTensor b =
                    Scheme.parse(name).quantize(Draw.from(seed + 1, SplittableRandom::nextDouble, 128, 128));
            Tensor hardware = Gemm.of(a, b)
                    .withAccumulator(Accumulator.parse("blackwell"))
                    .run();
            assertThat(Sqnr.between(Gemm.of(a.dequantize(), b.dequantize()).run(), hardware))
                    .isGreaterThanOrEqualTo(80);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn/tensor", "e4m3fnuz/row", "mxfp8"})
    void fp8Training(String scheme) {
        for (long seed : SEEDS) {
            Tensor x = Draw.normal(seed, 64, 32);
            Tensor w = initialized(seed + 1, 32, 48, 32);
            Tensor dy = Draw.normal(seed + 2, 64, 48);
            ForwardPass pass = QuantizedLinear.of(w, LinearRecipe.dynamic(Scheme.parse(scheme)))
                    .train(x);
            assertThat(Sqnr.between(Gemm.of(x, w).run(), pass.output())).isGreaterThanOrEqualTo(18);
            assertThat(Sqnr.between(
                            Gemm.of(dy.transpose(), x.transpose()).run(),
                            pass.backward(dy).weight()))
                    .isGreaterThanOrEqualTo(17);
            assertThat(Sqnr.between(
                            Gemm.of(dy, w.transpose()).run(), pass.backward(dy).input()))
                    .isGreaterThanOrEqualTo(17);
        }
    }
}
