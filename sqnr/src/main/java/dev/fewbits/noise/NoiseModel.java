package dev.fewbits.noise;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sweep;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.DoubleUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The quantization noise expected of independent draws from a distribution, found by integrating the rounding and
 * clipping error over the density and over the law of each block's extremes. Immutable.
 *
 * <p>A rule that looks at more than a block's extremes, such as a search or a percentile, is integrated over a seeded sample instead.
 */
public final class NoiseModel {
    private final Distribution data;
    private final Mesh mesh;
    private final @Nullable Extremes observed;

    /** A clipping threshold, in the data's units, and the SQNR that it gives. */
    public record Clip(double threshold, double sqnrDb) {}

    private NoiseModel(Distribution data, Mesh mesh, @Nullable Extremes observed) {
        this.data = data;
        this.mesh = mesh;
        this.observed = observed;
    }

    public static NoiseModel of(Distribution data) {
        return new NoiseModel(data, new Mesh(data), null);
    }

    /**
     * The model of tensors whose lowest and highest values are known. It matters where one scale covers the whole
     * tensor: the largest of a million Gaussian values alone moves int8's SQNR by about 0.4 dB from draw to draw.
     */
    public NoiseModel withRange(double lowest, double highest) {
        if (!(lowest <= highest && Double.isFinite(highest - lowest)) || (lowest == 0 && highest == 0)) {
            throw new BadInputException(lowest + " to " + highest + " is no range: give finite ends, the lower first");
        }
        return new NoiseModel(data, mesh, new Extremes(lowest, highest, 0, 1));
    }

    public Distribution distribution() {
        return data;
    }

    /**
     * 10·log10(variance / expected squared error) for a tensor of this shape. Overflow is taken to saturate.
     *
     * @throws BadInputException if the shape is empty, or the scheme's scales are given
     */
    public double sqnrDb(Scheme scheme, long... shape) {
        long size = Shapes.size(shape);
        if (size == 0) {
            throw new BadInputException(
                    "the shape " + Arrays.toString(shape) + " holds nothing to predict the noise of");
        }
        BlockGrid grid = scheme.grid(shape);
        double noise = 0;
        for (Run rows : Run.of(grid.matrixRows(), grid.blockRows())) {
            for (Run columns : Run.of(Shapes.columns(shape), grid.blockColumns())) {
                long count = rows.length * columns.length;
                double perElement =
                        dependsOnExtremesAlone(scheme) ? integrated(scheme, count, size) : sampled(scheme, count, size);
                noise += rows.share * columns.share * perElement;
            }
        }
        return decibels(noise);
    }

    /** The blocks of one length along an axis, whole or ragged, and the share of the axis that they cover. */
    private record Run(long length, double share) {
        static List<Run> of(long axis, long block) {
            List<Run> runs = new ArrayList<>();
            long ragged = axis % block;
            runs.add(new Run(block, (double) (axis - ragged) / (double) axis));
            if (ragged > 0) {
                runs.add(new Run(ragged, (double) ragged / (double) axis));
            }
            return runs;
        }
    }

    private static boolean dependsOnExtremesAlone(Scheme scheme) {
        ScaleRule.Method method = scheme.scaleRule().method();
        return switch (method) {
            case AMAX, FLOOR, CEIL, EVEN, RCEIL -> scheme.scaleRule().percentile() == 100;
            default -> false;
        };
    }

    private double integrated(Scheme scheme, long count, long size) {
        ScaleRule rule = scheme.scaleRule();
        boolean symmetric = rule.zeroPoint() == ScaleRule.ZeroPoint.NONE;
        double amax = observed == null
                ? mesh.exceededWith(-StrictMath.expm1(StrictMath.log(0.5) / (double) size) / 2)
                : Math.max(-observed.low(), observed.high());
        List<Extremes> points;
        if (observed != null && count == size) {
            points = List.of(symmetric ? new Extremes(-amax, amax, 0, 1) : observed);
        } else if (symmetric) {
            points = Extremes.ofMagnitude(
                    mesh, (double) count, data.deviation(), rule.method().isPowerOfTwo());
        } else {
            points = Extremes.ofRange(mesh, (double) count, data.deviation());
        }
        if (rule.isTwoLevel()) {
            points = points.stream().map(point -> point.limitedTo(amax)).toList();
        }
        return new BlockNoise(mesh, scheme).perElement(points, (double) count, amax);
    }

    private double sampled(Scheme scheme, long count, long size) {
        int wanted = Math.clamp(size, 1 << 15, 1 << 19);
        int columns = (int) Math.min(count, wanted);
        float[] values = new float[wanted / columns * columns];
        // One value from each equally likely slice of the distribution, in a seeded order.
        SplittableRandom random = new SplittableRandom(0);
        for (int i = 0; i < values.length; i++) {
            int other = random.nextInt(i + 1);
            values[i] = values[other];
            values[other] = BlockNoise.finite(mesh.exceededWith((i + 0.5) / values.length));
        }
        if (observed != null && count == size && values.length > 1) {
            for (int i = 0; i < values.length; i++) {
                values[i] = Math.clamp(values[i], (float) observed.low(), (float) observed.high());
            }
            values[0] = (float) observed.low();
            values[1] = (float) observed.high();
        }
        return Sweep.of(scheme.with(Granularity.ROW))
                .measure(Tensor.of(values, values.length / columns, columns))
                .getFirst()
                .errors()
                .meanSquaredError();
    }

    /** The SQNR under one static scale that maps {@code threshold} to the format's largest value, rounding to nearest. */
    public double sqnrDbClippedAt(Format format, double threshold) {
        if (!(threshold > 0 && Double.isFinite(threshold))) {
            throw new BadInputException("a clipping threshold is finite and above zero, unlike " + threshold);
        }
        if (format.min() >= 0 || format.max() <= 0 || format.bits() > 16) {
            throw new BadInputException("clipping needs a signed format of at most 16 bits, unlike " + format);
        }
        ErrorCurve curve = new ErrorCurve(format, Rounding.NEAREST_EVEN);
        double end = mesh.edges[mesh.bins()];
        return decibels(new Lattice(mesh, curve, threshold / format.max(), 0, format.min(), format.max())
                .noiseBetween(-end, end));
    }

    /** The threshold with the highest {@link #sqnrDbClippedAt}; where that is flat, as for FP8, one of the best. */
    public Clip bestClip(Format format) {
        DoubleUnaryOperator sqnrDb = log2 -> sqnrDbClippedAt(format, data.deviation() * StrictMath.pow(2, log2));
        // A float format's SQNR ripples with the scale, so a scan picks the hill that Brent's method then climbs.
        double step = 0.125;
        double best = -2;
        double bestDb = Double.NEGATIVE_INFINITY;
        for (double log2 = -2; log2 <= 16; log2 += step) {
            double db = sqnrDb.applyAsDouble(log2);
            if (db > bestDb + 1e-6) {
                best = log2;
                bestDb = db;
            }
        }
        double top = Peak.between(sqnrDb, best - step, best + step);
        return new Clip(data.deviation() * StrictMath.pow(2, top), sqnrDb.applyAsDouble(top));
    }

    private double decibels(double noise) {
        return 10 * StrictMath.log10(data.deviation() * data.deviation() / noise);
    }
}
