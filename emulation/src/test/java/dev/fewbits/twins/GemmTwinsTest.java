package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.RandomModels;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The SIMD GEMM gives the scalar twin's bits, whichever operand fills the lanes. */
@Tag("widths")
class GemmTwinsTest {
    private static final List<int[]> SHAPES = List.of(
            new int[] {1, 1, 1},
            new int[] {2, 3, 0},
            new int[] {0, 3, 5},
            new int[] {3, 29, 67},
            new int[] {37, 8, 131},
            new int[] {35, 41, 33},
            new int[] {19, 17, 300},
            new int[] {8, 19, 64},
            new int[] {2, 3, 2400});

    private static Operand operand(String text, Samples kind, long seed, long... shape) {
        if (text.contains("/") || text.startsWith("mx") || text.startsWith("nv")) {
            Samples finite = kind == Samples.BROKEN ? Samples.WILD : kind;
            return Operand.of(Scheme.parse(text).quantize(finite.tensor(seed, Formats.F32, shape)));
        }
        Format format = Format.parse(text);
        return Operand.of(
                format instanceof IntFormat || format.bits() < 8
                        ? Samples.COARSE.tensor(seed, Formats.F32, shape).cast(format)
                        : kind.tensor(seed, format, shape));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            f32,                    f32,                   f32,
            f32,                    bf16,                  exact,
            bf16,                   mxfp4,                 f32/split=3/partial=bf16,
            bf16,                   int4/group=32/zero=float, exact,
            e4m3fn/row,             e5m2/row,              f32/promote=24,           b-then-a
            e4m3fn/group=128,       e4m3fn/block=16x128,   f32,                      product
            e4m3fn/group=24,        int4/group=20/asym,    f32/split=4/order=pairwise, a-then-b
            e4m3fn/tensor,          e2m1/group=32,         exact,
            e4m3fn/column,          nvfp4,                 exact/promote=16,         a-then-b
            mxfp8,                  mxfp6-e3m2,            f32,
            nvfp4,                  nvfp4,                 f32,                      a-then-b
            int8,                   uint8,                 integer,
            int8/token/asym,        int4/group=32,         integer/split=2,
            mxint8,                 mxint8,                cdna3,
            bf16,                   int4/group=32/asym,    f32,
            f32,                    uint8/block=4x16/zero=float, f32,
            mxfp8,                  nvfp4,                 f32,
            f16,                    mxint8,                f32,
            f32,                    nf4/group=8,           f32,
            nf4/row,                nf4/group=64,          exact,                    a-then-b
            e4m3fnuz,               e5m2fnuz,              cdna3,
            e4m3fnuz/group=40,      e4m3fnuz/row,          cdna3/promote=32,
            bf16,                   bf16,                  cdna3,
            f16,                    f16,                   cdna3/split=2/partial=f16/order=descending,
            f16,                    f16,                   rdna3,
            bf16,                   bf16,                  rdna3/split=2,
            f16,                    f16,                   rdna4,
            bf16,                   bf16,                  rdna4/promote=48,
            e4m3fn/group=20,        e5m2/row,              rdna4,
            f16,                    f16,                   cdna2,
            bf16,                   bf16,                  cdna2/split=3,
            e5m2,                   e4m3fn,                hopper,
            e4m3fn/row,             e4m3fn/row,            hopper/promote=128,
            bf16,                   bf16,                  hopper,
            f16,                    f16,                   blackwell,
            tf32,                   tf32,                  hopper,
            tf32,                   tf32,                  ada,
            e4m3fn,                 e4m3fn,                ada,
            f16,                    f16,                   ada/promote=64,
            e2m3,                   e4m3fn,                blackwell,
            mxfp8,                  mxfp4,                 blackwell,
            nvfp4,                  nvfp4,                 blackwell,
            mxfp4,                  mxfp4,                 blackwell/split=2,
            e2m1,                   e2m1,                  blackwell,
            mxfp4,                  mxfp4,                 blackwell,                a-then-b
            e4m3fn,                 e4m3fnuz,              exact/split=3,
            e4m3fn/row,             int4/group=20/asym,    exact/promote=8,          a-then-b
            """)
    void agrees(String a, String b, String accumulator, String order) {
        SplittableRandom random = new SplittableRandom(a.hashCode() + accumulator.hashCode());
        for (int[] shape : SHAPES) {
            for (Samples kind :
                    List.of(Samples.NORMAL, List.of(Samples.values()).get(random.nextInt(1, 4)))) {
                long seed = random.nextLong();
                Gemm gemm = Gemm.of(
                                operand(a, kind, seed, shape[0], shape[2]),
                                operand(b, kind, seed + 1, shape[1], shape[2]))
                        .withAccumulator(Accumulator.parse(accumulator));
                gemm = order == null ? gemm : gemm.withScaleOrder(ScaleOrder.parse(order));
                gemm = random.nextBoolean() ? gemm : gemm.withStart(kind.tensor(seed + 2, Formats.F32, gemm.shape()));
                gemm = random.nextBoolean() ? gemm : gemm.withBias(Samples.normal(seed + 3, shape[1]));
                gemm = gemm.withOutput(List.of(Formats.F32, Formats.F32, Formats.BF16, Formats.F16)
                        .get(random.nextInt(4)));
                assertThat(Twins.agree(gemm)).as("%s", gemm).isPresent();
            }
        }
    }

    /** Sums of the largest integers leave the range in which f32 counts exactly, each at another k. */
    @ParameterizedTest
    @CsvSource({"int8, int8, -127", "uint8, uint8, 255", "uint8, int8, 127", "int8f6, uint8, 1.984375"})
    void longIntegerSumsAreExact(String a, String b, float value) {
        int k = 5001;
        for (int rows : new int[] {3, 35}) {
            float[] values = new float[rows * k];
            Arrays.fill(values, value);
            Tensor left = Tensor.of(values, rows, k).cast(Format.parse(a));
            Tensor right = Tensor.of(values, rows, k).cast(Format.parse(b));
            assertThat(Twins.agree(Gemm.of(left, right)).orElseThrow().toFloatArray())
                    .containsOnly((float) (k * left.get(0) * right.get(0)));
        }
    }

    /** These are decoded in registers. Every code is among the weights, NaN and infinity too. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "mxfp8",
                "mxfp8-e5m2",
                "mxfp4",
                "nvfp4",
                "e4m3fnuz/row",
                "nf4/group=64",
                "int4/group=8/zero=float"
            })
    void aFewRowsTimesPackedWeightsAgree(String text) {
        Scheme scheme = Scheme.parse(text);
        QuantizedTensor plain = scheme.quantize(Samples.normal(1, 19, 1088));
        int[] codes = new int[19 * 1088];
        Arrays.setAll(
                codes,
                i -> i < 256
                        ? i % (1 << scheme.format().bits())
                        : (int) plain.codes().code(i));
        QuantizedTensor weights =
                QuantizedTensor.of(scheme, Tensor.ofCodes(scheme.format(), codes, 19, 1088), plain.scales());
        for (int rows : new int[] {1, 5, 8}) {
            assertThat(Twins.agree(Gemm.of(Samples.normal(2, rows, 1088), weights)))
                    .isPresent();
        }
    }

    @Test
    void aWeightPastTheRangeOfF32Saturates() {
        Scheme scheme = Scheme.parse("int4/group=8");
        Tensor codes = Tensor.ofCodes(Formats.INT4, new int[] {7, 0, 0, 0, 0, 0, 0, 0}, 1, 8);
        QuantizedTensor weights = QuantizedTensor.of(scheme, codes, Scales.of(Tensor.of(new float[] {1e38f}, 1, 1)));
        Tensor x = Tensor.of(new float[] {0.5f, 0, 0, 0, 0, 0, 0, 0}, 1, 8);
        assertThat(Twins.agree(Gemm.of(x, weights)).orElseThrow().toFloatArray())
                .containsExactly(Float.MAX_VALUE / 2);
    }

    /** The threads take whole products of such a batch. */
    @Test
    void agreesOnManySmallProducts() {
        Gemm gemm = Gemm.of(Samples.normal(1, 7, 9, 20), Samples.normal(2, 7, 33, 20));
        assertThat(Twins.agree(gemm.withStart(Samples.normal(3, 7, 9, 33)))).isPresent();
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void agreesUnderAnyMatrixModel(int seed) {
        Random random = new Random(seed);
        for (String format : List.of("e4m3fn", "e5m2", "f16", "bf16")) {
            agrees(format, format, RandomModels.draw(random, 32), null);
        }
    }

    /** Several row blocks and several groups of panels. */
    @ParameterizedTest
    @CsvSource({"f32, 1100, 1030", "hopper, 520, 530", "exact, 530, 520"})
    void agreesOnALargeResult(String accumulator, int m, int n) {
        Tensor a = Samples.NORMAL.tensor(1, Formats.E4M3FN, m, 2);
        Tensor b = Samples.NORMAL.tensor(2, Formats.E4M3FN, n, 2);
        assertThat(Twins.agree(Gemm.of(a, b).withAccumulator(Accumulator.parse(accumulator))))
                .isPresent();
    }
}
