package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Backends;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.gemm.NativeSums;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * A small, ragged GEMM in the formats, schemes and accumulator of a real one, with a known answer. A wrong order of k
 * on both sides leaves an exact product as it is, so block scales are unequal, and under a chip's model the values
 * make every rounding count. Without a model, sums are multiples of a quarter, and must come close to those.
 */
final class SampleProduct {
    private static final int M = 35;
    private static final int N = 41;
    private static final int LONGEST_K = 296;

    private static final double HALF_A_UNIT = 0.125;

    final Gemm gemm;
    private final Architecture chip;
    private final boolean modelled;
    private final Random random = new Random(1);

    /** @param real the cuts that the kernel makes of {@code asked} */
    SampleProduct(Architecture chip, Gemm asked, Schedule real) {
        this.chip = chip;
        modelled = !asked.accumulator().equals(Accumulator.NATIVE)
                || chip.accumulator().isPresent();
        // A kernel that was compiled for one segment or one interval must not be given several.
        int k = real.segmentStarts.length == 1 ? longestSegment(real) : LONGEST_K;
        k = real.intervals.size() == 1 && real.promotes ? Math.min(k, real.accumulator.promotion()) : k;
        Gemm plain =
                Gemm.of(like(real.gemm.a(), M, k), like(real.gemm.b(), N, k)).withAccumulator(asked.accumulator());
        gemm = real.order == ScaleOrder.DEQUANTIZE
                ? plain.withDequantizedFormat(real.gemm.dequantizedFormat())
                : plain.withScaleOrder(asked.scaleOrder());
    }

    private static int longestSegment(Schedule real) {
        return (int) Stream.of(real.gemm.a(), real.gemm.b())
                .flatMap(operand -> operand.quantized().stream())
                .mapToLong(quantized -> quantized.scheme().granularity().blockColumns())
                .map(length -> real.scalesSums && real.order != ScaleOrder.INSTRUCTION ? length : LONGEST_K)
                .reduce(LONGEST_K, Math::min);
    }

    /** How a kernel's result is wrong, if it is. */
    Optional<String> faultIn(Tensor actual) {
        if (modelled) {
            Gemm model = gemm.accumulator().equals(Accumulator.NATIVE)
                    ? NativeSums.on(chip, gemm).orElseThrow()
                    : gemm;
            return KnownAnswer.difference(Backends.java(1).run(model), actual);
        }
        Tensor exact =
                Backends.java(1).run(gemm.withAccumulator(Accumulator.EXACT).withScaleOrder(ScaleOrder.DEQUANTIZE));
        return KnownAnswer.difference(
                exact, actual, index -> !(Math.abs(exact.get(index) - actual.get(index)) < HALF_A_UNIT));
    }

    private Operand like(Operand real, int rows, int k) {
        Format format = real.elements().format();
        double spread = Math.min(format.max() / 2, 100);
        Tensor codes = fill(format, () -> modelled ? random.nextGaussian() * spread : random.nextInt(-3, 4), rows, k);
        if (real.quantized().isEmpty()) {
            return Operand.of(codes);
        }
        Scheme scheme = real.quantized().get().scheme();
        long[] grid = scheme.grid(rows, k).shape();
        Scales scales = Scales.of(fill(scheme.scaleRule().scaleFormat(), () -> 0.5 * (1 << random.nextInt(3)), grid));
        if (scheme.zeroPointFormat().isPresent()) {
            scales = scales.withZeroPoints(fill(scheme.zeroPointFormat().get(), () -> random.nextInt(3), grid));
        }
        return Operand.of(QuantizedTensor.of(
                scheme, codes, scheme.scaleRule().isTwoLevel() ? scales.withTensorScale(2) : scales));
    }

    private static Tensor fill(Format format, DoubleSupplier values, long... shape) {
        return Tensor.of(DoubleStream.generate(values).limit(Shapes.size(shape)).toArray(), shape)
                .cast(format);
    }
}
