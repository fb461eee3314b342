package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** At the K of real models, a worst-case bound passes all of these faults. */
@Tag("slow")
class RealSizesTest {
    private static Diagnosis explain(Gemm gemm, Tensor output) {
        return Explainer.sampling().gemm(gemm, output);
    }

    private static Gemm gemm(String kind, String data, int side, int k) {
        return Gemm.of(SeededOperands.of(kind, data, 0, side, k), SeededOperands.of(kind, data, 1, side, k));
    }

    private static Gemm on(String accumulator, Gemm gemm) {
        return gemm.withAccumulator(Accumulator.parse(accumulator));
    }

    private static void plant(String fault, PlainKernel kernel) {
        switch (fault) {
            case "32 products dropped" -> kernel.steps = Arrays.copyOf(kernel.steps, kernel.k - 32);
            case "gain" -> kernel.beforeStore = value -> value * 1.03;
            case "noise" -> kernel.beforeStore = value -> value * (1 + 0.03 * kernel.random.nextGaussian());
            case "truncation" -> kernel.rounding = Rounding.TOWARD_ZERO;
            case "split-K in bf16" -> {
                kernel.tile = kernel.k / 8;
                kernel.eachTile = Formats.BF16::round;
                kernel.eachTotal = Formats.BF16::round;
            }
            case "f16 accumulator" -> {
                kernel.tile = 16;
                kernel.eachTotal = Formats.F16::round;
            }
            case "scales in bf16" -> kernel.b.mapScales(Formats.BF16::round);
            case "through bf16" -> kernel.beforeStore = Formats.BF16::round;
            default -> throw new IllegalArgumentException(fault);
        }
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            28672, bf16,       bf16, 32 products dropped, k-tail-dropped
            28672, bf16,       bf16, gain,
            28672, e4m3fn/row, bf16, noise,
            28672, bf16,       bf16, truncation,          truncation
            8192,  bf16,       bf16, split-K in bf16,     narrow-accumulator
            8192,  f16,        f16,  f16 accumulator,     narrow-accumulator
            8192,  e4m3fn/row, bf16, scales in bf16,      double-rounding
            4096,  f16,        f16,  truncation,          truncation
            4096,  bf16,       f32,  through bf16,        double-rounding
            """)
    void aFaultIsCaught(int k, String schemes, String type, String fault, String id) {
        PlainKernel kernel = PlainKernel.of(schemes, 32, 32, k, Format.parse(type), k);
        plant(fault, kernel);
        Diagnosis diagnosis = explain(kernel.gemm, kernel.run());
        assertThat(diagnosis.verdict()).isEqualTo(id == null ? Verdict.UNEXPLAINED : Verdict.EXPLAINED);
        assertThat(Named.ids(diagnosis)).isEqualTo(id == null ? List.of() : List.of(id));
    }

    @Test
    void aFaultThatNoSingleElementShowsIsFoundInTheirShare() {
        Gemm gemm = gemm("bf16", "signed", 128, 28672);
        Tensor output = on("hopper", gemm).withOutput(Formats.F16).run().cast(Formats.BF16);
        assertThat(Named.ids(explain(gemm, output))).containsExactly("double-rounding");
    }

    @ParameterizedTest
    @CsvSource({"f32, 0.002", "bf16, 0.05"})
    void aSmallBiasIsMissed(String type, float size) {
        Gemm gemm = gemm("bf16", "signed", 32, 4096);
        float[] bias = SeededOperands.bias(32).toFloatArray();
        IntStream.range(0, bias.length).forEach(i -> bias[i] *= size);
        Tensor output = on("hopper", gemm).withOutput(Format.parse(type)).run();
        assertThat(Named.ids(explain(gemm.withBias(Tensor.of(bias)), output))).containsExactly("addend-dropped");
    }

    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn", "bf16"})
    void aFewOutputsThatNoSampleHoldsAreALittleTooLarge(String kind) {
        Gemm gemm = gemm(kind, "signed", 384, 4096);
        float[] values = on("hopper", gemm).run().toFloatArray();
        assertThat(explain(gemm, Tensor.of(values)).summary()).startsWith("all 147,456 elements");
        IntStream.range(0, 128).forEach(i -> values[301 * 384 + 128 + i] *= 1.002f);
        Diagnosis diagnosis = explain(gemm, Tensor.of(values));
        assertThat(diagnosis.verdict()).isEqualTo(Verdict.UNEXPLAINED);
        assertThat(diagnosis.errors().rowPattern()).isEqualTo("1 of 384 rows: 301");
    }

    /** Each kind of error is made just so large that the output is 1 dB below the worst right kernel. */
    @ParameterizedTest
    @CsvSource({
        "signed, f32, 28672",
        "positive, f32, 8192",
        "outliers, f32, 4096",
        "real, f32, 4096",
        "signed, bf16, 8192",
        "positive, f16, 8192"
    })
    void nothingPassesOneDecibelBelowTheWorstRightKernel(String data, String typeName, int k) {
        Format type = Format.parse(typeName);
        Gemm gemm = gemm("bf16", data, 16, k);
        RightKernels right = new RightKernels(gemm);
        double onRadeon = right.decibels(RightKernels.under("rdna3", gemm, type).orElseThrow());
        double limit = Math.min(right.worstDecibels(type), onRadeon) - 1;
        DoubleUnaryOperator noise =
                value -> new Random(Double.doubleToLongBits(value) * 0x9E3779B97F4A7C15L).nextGaussian();
        for (DoubleUnaryOperator error :
                List.<DoubleUnaryOperator>of(value -> value, value -> -value, _ -> -1, noise)) {
            Tensor output = DoubleStream.iterate(1e-6, size -> size * 1.02)
                    .mapToObj(size -> right.changed(type, value -> value + size * error.applyAsDouble(value)))
                    .filter(each -> right.decibels(each) <= limit)
                    .findFirst()
                    .orElseThrow();
            assertThat(Hearing.of(List.of(gemm), gemm.shape(), output).isWrong())
                    .isTrue();
        }
    }
}
