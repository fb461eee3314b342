package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Codebook;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * Fits a {@link Codebook} to a tensor: each entry moves to the mean of the values that are nearest to it, until none moves.
 * That finds a local minimum of the squared error. The values are first gathered in 65,536 bins of equal width, and the
 * same tensor always gives the same table. It has fewer entries than were asked for if fewer are needed.
 */
public final class LloydMax {
    private static final int BINS = 1 << 16;
    private static final int CHUNK = 1 << 16;
    private static final int MOST_ROUNDS = 20_000;

    private final double low;
    private final double binsPerUnit;
    private final double[] weights = new double[BINS];
    private final double[] moments = new double[BINS];

    private interface Visitor {
        void visit(float value, long index);
    }

    private LloydMax(double low, double high) {
        this.low = low;
        binsPerUnit = BINS / (high - low);
    }

    /** A table for a bare cast of these values. */
    public static Codebook fit(Tensor values, int entries) {
        requireEntries(entries, 2);
        float[] ends = {Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY};
        forEach(values, (value, index) -> {
            ends[0] = Math.min(ends[0], value);
            ends[1] = Math.max(ends[1], value);
        });
        if (!(ends[0] < ends[1])) {
            throw new BadInputException(
                    "cannot fit a codebook to " + values + ": it needs two different values or more");
        }
        LloydMax fitting = new LloydMax(ends[0], ends[1]);
        forEach(values, (value, index) -> fitting.add(value, 1));
        return fitting.settle(entries);
    }

    /** A table for a scheme of this granularity. Like {@code nf4}, it holds −1, 0 and 1, and is scaled by each block's amax. */
    public static Codebook fit(Tensor values, int entries, Granularity granularity) {
        requireEntries(entries, 3);
        QuantizedTensor scaled = Scheme.parse("nf4/tensor").with(granularity).quantize(values);
        BlockGrid grid = scaled.grid();
        float[] amax = scaled.scales().multipliers().toFloatArray();
        LloydMax fitting = new LloydMax(-1, 1);
        forEach(values, (value, index) -> {
            double scale = amax[(int) grid.blockOf(index / values.columns(), index % values.columns())];
            // An error counts by the square of its block's scale. A zero has none, whatever the table.
            fitting.add(value / scale, value == 0 ? 0 : scale * scale);
        });
        return fitting.settle(entries, -1, 0, 1);
    }

    private static void requireEntries(int entries, int least) {
        if (entries < least || entries > 256) {
            throw new BadInputException("such a codebook has " + least + " to 256 values, not " + entries);
        }
    }

    private static void forEach(Tensor values, Visitor visitor) {
        Tensor flat = values.reshape(values.size());
        for (long start = 0; start < flat.size(); start += CHUNK) {
            float[] chunk =
                    flat.slice(0, start, Math.min(start + CHUNK, flat.size())).toFloatArray();
            for (int i = 0; i < chunk.length; i++) {
                if (!Float.isFinite(chunk[i])) {
                    throw new BadInputException("cannot fit a codebook: the value " + values.get(start + i) + " at "
                            + Shapes.describeIndex(values.shape(), start + i) + " is no finite f32");
                }
                visitor.visit(chunk[i], start + i);
            }
        }
    }

    private int binOf(double value) {
        return Math.clamp((long) ((value - low) * binsPerUnit), 0, BINS - 1);
    }

    private void add(double value, double weight) {
        weights[binOf(value)] += weight;
        moments[binOf(value)] += weight * value;
    }

    private Codebook settle(int entries, double... fixed) {
        int[] bins = IntStream.range(0, BINS).filter(bin -> weights[bin] > 0).toArray();
        double[] means = Arrays.stream(bins)
                .mapToDouble(bin -> moments[bin] / weights[bin])
                .toArray();
        double[] weightBefore = runningSums(bins, bin -> weights[bin]);
        double[] momentBefore = runningSums(bins, bin -> moments[bin]);
        double[] table = start(bins, means, entries, fixed);
        for (int round = 0; round < MOST_ROUNDS; round++) {
            double[] next = table.clone();
            for (int entry = 0, from = 0; entry < table.length; entry++) {
                int to = entry + 1 == table.length
                        ? means.length
                        : countUpTo(means, (table[entry] + table[entry + 1]) / 2);
                double weight = weightBefore[to] - weightBefore[from];
                if (weight > 0 && Arrays.binarySearch(fixed, table[entry]) < 0) {
                    next[entry] =
                            Math.clamp((momentBefore[to] - momentBefore[from]) / weight, means[from], means[to - 1]);
                }
                from = to;
            }
            if (Arrays.equals(next, table)) {
                break;
            }
            table = next;
        }
        double[] distinct =
                Arrays.stream(table).map(value -> (float) value + 0f).distinct().toArray();
        float[] values = new float[distinct.length];
        for (int code = 0; code < values.length; code++) {
            values[code] = (float) distinct[code];
        }
        return Codebook.of(values);
    }

    /** Spreads the entries by the cube root of the density, which is the best spacing for many of them. */
    private double[] start(int[] bins, double[] means, int entries, double[] fixed) {
        int free = entries - fixed.length;
        double[] rootBefore = runningSums(bins, bin -> StrictMath.cbrt(weights[bin]));
        DoubleStream spread = bins.length <= free
                ? Arrays.stream(means)
                : IntStream.range(0, free)
                        .mapToDouble(i -> means[
                                Math.min(countUpTo(rootBefore, rootBefore[bins.length] * (i + 0.5) / free), bins.length)
                                        - 1]);
        return DoubleStream.concat(Arrays.stream(fixed), spread)
                .sorted()
                .distinct()
                .toArray();
    }

    private static double[] runningSums(int[] bins, IntToDoubleFunction term) {
        double[] sums = new double[bins.length + 1];
        for (int i = 0; i < bins.length; i++) {
            sums[i + 1] = sums[i] + term.applyAsDouble(bins[i]);
        }
        return sums;
    }

    private static int countUpTo(double[] ascending, double limit) {
        int found = Arrays.binarySearch(ascending, limit);
        return found < 0 ? -found - 1 : found + 1;
    }
}
