package dev.fewbits.sqnr;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backends;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.sqnr.GemmBound.Verdict;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.RandomModels;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GemmBoundTest {
    // Positive terms make truncation errors add up; wide ones meet subnormals and dropped terms.
    private static final List<ToDoubleFunction<SplittableRandom>> DATA = List.of(
            SplittableRandom::nextGaussian,
            SplittableRandom::nextDouble,
            random -> Math.scalb(random.nextGaussian(), random.nextInt(-16, 6)),
            random -> random.nextGaussian() * 1e-20);

    private static Gemm gemm(String request, Tensor a, Tensor b) {
        String[] words = request.split(" ", -1);
        Gemm gemm = Gemm.of(Draw.operand(a, words[0]), Draw.operand(b, words[1]))
                .withAccumulator(Accumulator.parse(words[2]));
        return words.length > 3 ? gemm.withScaleOrder(ScaleOrder.parse(words[3])) : gemm;
    }

    @Provide
    Arbitrary<String> requests() {
        return Arbitraries.of(
                "f32 f32 f32",
                "f32 bf16 exact",
                "f16 f16 cdna2",
                "bf16 bf16 cdna2/split=2",
                "f16 f16 rdna3",
                "bf16 bf16 rdna3",
                "bf16 bf16 rdna4",
                "e4m3fn/row e5m2/row rdna4",
                "bf16 int4/group=32/zero=float f32/promote=16",
                "e4m3fn/group=32 e4m3fn/block=4x64 f32 product",
                "e4m3fn/row e5m2/tensor exact/promote=32 b-then-a",
                "nvfp4 mxfp8 f32/split=3/partial=bf16/order=descending",
                "f16 f16 f32/split=7/partial=f16/order=pairwise",
                "int8/row/asym int8/group=32 integer",
                "e4m3fnuz e5m2fnuz cdna3",
                "bf16 bf16 cdna3",
                "e5m2 e4m3fn hopper",
                "e4m3fn/group=64 e4m3fn/row hopper/promote=32",
                "bf16 bf16 hopper",
                "e4m3fn e4m3fn ada",
                "f16 f16 ada",
                "mxfp8 mxfp6-e2m3 blackwell",
                "nvfp4 nvfp4 blackwell",
                "mxfp4 mxfp4 blackwell");
    }

    @Property(tries = 500)
    void everyResultLiesWithinItsBound(
            @ForAll("requests") String request, @ForAll @IntRange(max = 300) int k, @ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        ToDoubleFunction<SplittableRandom> data = DATA.get(random.nextInt(DATA.size()));
        Gemm gemm = gemm(request, Draw.from(seed, data, 5, k), Draw.from(seed + 1, data, 6, k));
        gemm = random.nextBoolean()
                ? gemm
                : gemm.withStart(Draw.from(seed + 2, data, 5, 6)).withBias(Draw.from(seed + 3, data, 6));
        gemm = gemm.withOutput(List.<Format>of(Formats.F32, Formats.F32, Formats.BF16, Formats.F16)
                .get(random.nextInt(4)));
        GemmBound bound = GemmBound.of(gemm);
        assertThat(bound.check(gemm.run()).outside()).isZero();
        assertThat(bound.bounds().toFloatArray()).doesNotContain(Float.POSITIVE_INFINITY);
        Tensor exact = gemm.withAccumulator(Accumulator.EXACT)
                .withScaleOrder(ScaleOrder.DEQUANTIZE)
                .run();
        assertThat(GemmBound.anyOrder(gemm).check(exact).outside()).isZero();
    }

    @Property(tries = 100)
    void anyOrderCoversEveryF32Schedule(
            @ForAll @IntRange(min = 1, max = 9) int splits, @ForAll ScaleOrder order, @ForAll long seed) {
        ToDoubleFunction<SplittableRandom> data = DATA.get(Math.floorMod(seed, 3));
        Gemm gemm =
                gemm("e4m3fn/group=32 int4/row f32", Draw.from(seed, data, 4, 200), Draw.from(seed + 1, data, 4, 200));
        Gemm variant = gemm.withAccumulator(Accumulator.parse("f32/promote=24/split=" + splits))
                .withScaleOrder(order == ScaleOrder.INSTRUCTION ? ScaleOrder.PRODUCT : order);
        assertThat(GemmBound.anyOrder(gemm).check(variant.run()).verdict()).isEqualTo(Verdict.WITHIN);
    }

    @Test
    void coversAnyMatrixModel() {
        Random models = new Random(1);
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < 120; i++) {
            ToDoubleFunction<SplittableRandom> data = DATA.get(i % DATA.size());
            Supplier<Tensor> operand = () -> Tensor.of(
                    DoubleStream.generate(() -> data.applyAsDouble(random))
                            .limit(4 * 70)
                            .toArray(),
                    4,
                    70);
            Gemm gemm = gemm(
                    (i % 3 == 0 ? "f16 f16 " : "bf16 bf16 ") + RandomModels.draw(models, 32),
                    operand.get(),
                    operand.get());
            assertThat(GemmBound.of(gemm).check(Backends.scalar(1).run(gemm)).outside())
                    .as("%s", gemm)
                    .isZero();
        }
    }

    /** The faults that a fixed tolerance let through on gfx1250. */
    @ParameterizedTest
    @CsvSource({
        "e4m3fn/row e4m3fn/row exact, bf16",
        "e4m3fn/row e4m3fn/row f32, bf16",
        "mxfp4 mxfp4 f32, f32",
        "int8/row int8/row integer, f16",
        "e4m3fnuz/tensor e4m3fnuz/tensor cdna3, bf16",
        "e4m3fn/row e4m3fn/row hopper/promote=128, bf16",
        "e4m3fn/group=128 e4m3fn/block=128x128 hopper, f32",
        "e4m3fn/tensor e4m3fn/tensor ada/promote=128, f32"
    })
    void rejectsAnOutputThatIsZeroedNegatedOrRescaled(String request, String output) {
        Gemm gemm = gemm(request, Draw.normal(1, 16, 4096), Draw.normal(2, 16, 4096))
                .withOutput(Format.parse(output));
        GemmBound bound = GemmBound.of(gemm);
        assertThat(bound.check(gemm.run()).verdict()).isEqualTo(Verdict.WITHIN);
        for (float gain : new float[] {0, -1, 0.72f, 1.05f, Float.NaN}) {
            float[] values = gemm.run().toFloatArray();
            for (int i = 0; i < values.length; i++) {
                values[i] *= gain;
            }
            assertThat(bound.check(Tensor.of(values, 16, 16)).verdict())
                    .as("gain %s", gain)
                    .isEqualTo(Verdict.OUTSIDE);
        }
    }

    @ParameterizedTest
    @CsvSource({"hopper", "ada"})
    void aLongNarrowSumSaysThatItsBoundMeansNothing(String chip) {
        Gemm gemm = gemm("e4m3fn/row e4m3fn/row " + chip, Draw.normal(1, 16, 4096), Draw.normal(2, 16, 4096));
        GemmBound.Check check = GemmBound.of(gemm).check(gemm.run());
        assertThat(check.verdict()).isEqualTo(Verdict.TOO_LOOSE);
        assertThat(check.toString()).contains("replay");
    }

    @Test
    void namesTheFirstElementOutsideInAGroupedProduct() {
        GroupedGemm grouped = GroupedGemm.of(
                Draw.operand(Draw.normal(1, 5, 64), "mxfp8"),
                new long[] {2, 0, 3},
                Draw.operand(Draw.normal(2, 3, 4, 64), "mxfp4"));
        float[] values = grouped.run().toFloatArray();
        values[13] += 0.01f;
        GemmBound.Check check = GemmBound.of(grouped).check(Tensor.of(values, 5, 4));
        assertThat(check.outside()).isEqualTo(1);
        assertThat(check.firstOutside()).isEqualTo(13);
    }

    @Test
    void aNonFiniteValueMustStayNonFinite() {
        Gemm gemm = Gemm.of(Tensor.of(new float[] {1, Float.NaN}, 2, 1), Tensor.of(new float[] {3}));
        assertThat(GemmBound.of(gemm).check(gemm.run()).verdict()).isEqualTo(Verdict.WITHIN);
        assertThat(GemmBound.of(gemm).check(Tensor.of(new float[] {3, 0}, 2, 1)).firstOutside())
                .isEqualTo(1);
    }
}
