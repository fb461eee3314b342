package dev.fewbits.internal.samples;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import java.util.Random;
import java.util.function.LongToDoubleFunction;

/** Seeded test data. The same seed and name give the same values on every machine. */
public final class Samples {
    private static final int RUN = 32;
    private static final float[] NON_FINITE = {Float.NaN, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY};

    private final Random random;

    public Samples(long seed, String name) {
        random = new Random(seed * 0x9E3779B97F4A7C15L + name.hashCode());
    }

    /** A whole number from 0 to {@code bound} − 1. */
    public int below(int bound) {
        return random.nextInt(bound);
    }

    /** A tensor whose values are rounded to the format, saturating where they are finite. */
    public static Tensor tabulate(Format format, LongToDoubleFunction value, long... shape) {
        Tensor tensor = Tensor.allocate(format, Tensor.HEAP, shape);
        for (long i = 0; i < tensor.size(); i++) {
            long code = format.encode(value.applyAsDouble(i), Rounding.NEAREST_EVEN, Overflow.SATURATE_FINITE);
            Packing.write(tensor, i / tensor.columns(), i % tensor.columns(), code);
        }
        return tensor;
    }

    /** Gaussian values whose size changes every few elements, so that no two blocks want the same scale. */
    public Tensor uneven(Format format, long... shape) {
        double spread = format instanceof IntFormat ? format.max() / 8 : 1;
        double[] sizes = random.doubles(Shapes.size(shape) / RUN + 1, -3, 2)
                .map(exponent -> spread * StrictMath.pow(2, exponent))
                .toArray();
        return tabulate(format, i -> random.nextGaussian() * sizes[(int) (i / RUN)], shape);
    }

    /** Finite values at which quantizers go wrong. Each row, and within some rows each run of 32, has its own kind. */
    public Tensor hard(Format format, Format element, long... shape) {
        long columns = Math.max(Shapes.columns(shape), 1);
        return tabulate(
                format,
                i -> {
                    long kind = i / columns % 10;
                    return hardValue((int) (kind < 8 ? kind : i % columns / RUN % 8), format, element, i % columns);
                },
                shape);
    }

    private double hardValue(int kind, Format format, Format element, long column) {
        return switch (kind) {
            case 0 -> column % 16 == 0 ? element.max() : tie(element);
            case 1 -> random.nextBoolean() ? 0.0 : -0.0;
            case 2 -> random.nextInt(-8, 9) * (double) Math.max((float) format.minPositive(), Float.MIN_VALUE);
            case 3 -> random.nextDouble(-1, 1) * Math.min(format.max(), Float.MAX_VALUE);
            case 4 -> -0.3;
            case 5 -> Math.scalb(random.nextGaussian(), random.nextInt(-30, 10));
            case 6 -> 5 + random.nextDouble();
            default -> column % 16 == 3 ? Math.nextDown(8f) : random.nextGaussian();
        };
    }

    /** The midpoint of two neighbouring values of a format. */
    public double tie(Format format) {
        double value = format.decode(finiteCode(format));
        return (value + format.decode(format.encode(Math.nextUp(value), Rounding.UP, Overflow.SATURATE))) / 2;
    }

    /** Uneven values with a NaN or an infinity at every 97th index, from 41 on. */
    public Tensor nonFinite(Format format, long... shape) {
        Tensor finite = uneven(format, shape);
        return tabulate(format, i -> i % 97 == 41 ? NON_FINITE[(int) (i % 3)] : finite.get(i), shape);
    }

    /** Random bits, whatever they mean. */
    public Tensor anyCodes(Format format, long... shape) {
        return Tensor.ofCodes(format, random.ints(Shapes.size(shape)).toArray(), shape);
    }

    /** Random codes of finite values. */
    public Tensor finiteCodes(Format format, long... shape) {
        int[] codes = new int[Math.toIntExact(Shapes.size(shape))];
        Arrays.setAll(codes, i -> (int) finiteCode(format));
        return Tensor.ofCodes(format, codes, shape);
    }

    private long finiteCode(Format format) {
        long code;
        do {
            code = random.nextLong() >>> (Long.SIZE - format.bits());
        } while (!Double.isFinite(format.decode(code)));
        return code;
    }

    /** Whole numbers from −2 to 2, which every element format holds; from 0 to 2 in an unsigned one. */
    public Tensor smallIntegers(Format format, long... shape) {
        return tabulate(format, i -> random.nextInt(-2, 3), shape);
    }

    /** Scales that fit a scheme, with the given multipliers, a tensor scale of 2 and zero points from 0 to 2. */
    public Scales scales(Scheme scheme, LongToDoubleFunction multiplier, long... shape) {
        long[] grid = scheme.grid(shape).shape();
        Scales scales = Scales.of(tabulate(scheme.scaleRule().scaleFormat(), multiplier, grid));
        scales = scheme.scaleRule().isTwoLevel() ? scales.withTensorScale(2) : scales;
        Optional<Format> zero = scheme.zeroPointFormat();
        return zero.isEmpty() ? scales : scales.withZeroPoints(tabulate(zero.get(), i -> random.nextInt(3), grid));
    }

    /** Scales between 1/64 and 4. */
    public Scales unevenScales(Scheme scheme, long... shape) {
        return scales(scheme, i -> StrictMath.pow(2, random.nextDouble(-6, 2)), shape);
    }

    /** A {@code g_idx} that sends each column to a random group. */
    public int[] groupIndex(Scheme scheme, long... shape) {
        int groups = (int) scheme.grid(shape).gridColumns();
        return random.ints(Shapes.columns(shape), 0, groups).toArray();
    }
}
