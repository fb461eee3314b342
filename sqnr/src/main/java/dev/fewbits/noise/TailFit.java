package dev.fewbits.noise;

import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The Gaussian, Laplace or Student-t distribution under which a tensor's values are likeliest. Its mean is zero and its
 * deviation is their root mean square, so that the signal is the measured one and the tail alone is fitted.
 */
public record TailFit(Distribution distribution, double lowest, double highest) {
    private static final double FEWEST_DEGREES = 2.1;
    private static final double MOST_DEGREES = 200;

    /** Reads every value once. It is empty if all are zero, or one is not a finite f32. */
    public static Optional<TailFit> of(Tensor values) {
        Census census = Census.of(values.reshape(values.size()));
        double deviation = Math.sqrt(census.squares / (double) values.size());
        if (!(deviation > 0 && Double.isFinite(deviation))) {
            return Optional.empty();
        }
        Distribution likeliest = census.likeliest(Math.min(deviation, Float.MAX_VALUE), values.size());
        return Optional.of(new TailFit(likeliest, census.lowest, census.highest));
    }

    /** The noise of tensors with this distribution and this range. */
    public NoiseModel model() {
        return NoiseModel.of(distribution).withRange(lowest, highest);
    }

    /** Counts magnitudes by their exponent and top mantissa bits. */
    private static final class Census {
        private static final int DROPPED_BITS = 19;
        private static final int MOST_PARTS = 32;
        private static final long RUN = 1 << 15;

        private final long[] counts = new long[1 << (Float.SIZE - 1 - DROPPED_BITS)];
        private double squares;
        private float lowest = Float.POSITIVE_INFINITY;
        private float highest = Float.NEGATIVE_INFINITY;

        /** In parts that depend on the size alone, so that the sum is the same with any number of threads. */
        static Census of(Tensor flat) {
            Census[] parts = new Census[Math.clamp(flat.size() >>> 18, 1, MOST_PARTS)];
            long length = Math.ceilDiv(flat.size(), parts.length * RUN) * RUN;
            FloatRows.workers(flat).run(parts.length, () -> part -> {
                parts[part] = new Census();
                for (long from = part * length; from < Math.min((part + 1) * length, flat.size()); from += RUN) {
                    parts[part].add(flat.slice(0, from, Math.min(from + RUN, flat.size()))
                            .toFloatArray());
                }
            });
            return Arrays.stream(parts).reduce(Census::absorb).orElseThrow();
        }

        private Census absorb(Census other) {
            Arrays.setAll(counts, bin -> counts[bin] + other.counts[bin]);
            squares += other.squares;
            lowest = Math.min(lowest, other.lowest);
            highest = Math.max(highest, other.highest);
            return this;
        }

        private void add(float[] values) {
            double sum = 0;
            float low = lowest;
            float high = highest;
            for (float value : values) {
                counts[Float.floatToRawIntBits(value) << 1 >>> (DROPPED_BITS + 1)]++;
                sum += (double) value * value;
                // Branches, which are almost never taken, are faster here than Math.min and Math.max.
                if (value < low) {
                    low = value;
                }
                if (value > high) {
                    high = value;
                }
            }
            squares += sum;
            lowest = low;
            highest = high;
        }

        Distribution likeliest(double deviation, long size) {
            int[] used = IntStream.range(0, counts.length)
                    .filter(bin -> counts[bin] > 0)
                    .toArray();
            double logExcess = Peak.between(
                    log -> logLikelihood(used, Distribution.studentT(2 + StrictMath.exp(log), deviation)),
                    StrictMath.log(FEWEST_DEGREES - 2),
                    StrictMath.log(MOST_DEGREES - 2));
            Distribution student = Distribution.studentT(2 + StrictMath.exp(logExcess), deviation);
            Distribution gaussian = Distribution.gaussian(deviation);
            Distribution laplace = Distribution.laplace(deviation);
            Distribution simple = logLikelihood(used, gaussian) >= logLikelihood(used, laplace) ? gaussian : laplace;
            // The Bayesian information criterion's price for one more parameter.
            double price = StrictMath.log((double) size) / 2;
            return logLikelihood(used, student) - price > logLikelihood(used, simple) ? student : simple;
        }

        private double logLikelihood(int[] used, Distribution candidate) {
            double sum = 0;
            for (int bin : used) {
                double middle = Float.intBitsToFloat((2 * bin + 1) << (DROPPED_BITS - 1));
                sum += (double) counts[bin] * candidate.logDensity(middle);
            }
            return sum;
        }
    }
}
