package dev.fewbits.noise;

import java.util.Arrays;

/**
 * The positive half of a distribution as a density that is constant on each of a few hundred bins. The edges lie as the
 * values of a float format do, so they include every point at which a power-of-two scale steps.
 */
final class Mesh {
    private static final int BINS_PER_OCTAVE = 32;

    final double[] edges;
    final double[] density;

    /** P(X > edge), summed from the far end so that tiny tails keep their digits. */
    final double[] tail;

    /** The exponent below which the bins are even. */
    private final int lowest;

    Mesh(Distribution data) {
        int octaves = switch (data.family()) {
            case GAUSSIAN -> 5;
            case LAPLACE -> 7;
            case STUDENT_T -> 18;
        };
        int bins = (octaves + 1) * BINS_PER_OCTAVE;
        lowest = Math.getExponent(data.deviation()) - 1;
        edges = new double[bins + 1];
        Arrays.setAll(edges, i -> {
            int octave = i / BINS_PER_OCTAVE;
            double significand = (double) (i % BINS_PER_OCTAVE) / BINS_PER_OCTAVE + Math.min(octave, 1);
            return Math.scalb(significand, lowest + Math.max(octave - 1, 0));
        });
        density = new double[bins];
        tail = new double[bins + 1];
        double atUpper = 0;
        for (int bin = bins - 1; bin >= 0; bin--) {
            double atLower = StrictMath.exp(data.logDensity(edges[bin]));
            density[bin] = (atLower + 4 * StrictMath.exp(data.logDensity(middle(bin))) + atUpper) / 6;
            tail[bin] = tail[bin + 1] + density[bin] * (edges[bin + 1] - edges[bin]);
            atUpper = atLower;
        }
        double total = 2 * tail[0];
        Arrays.setAll(density, bin -> density[bin] / total);
        Arrays.setAll(tail, edge -> tail[edge] / total);
    }

    int bins() {
        return density.length;
    }

    double middle(int bin) {
        return (edges[bin] + edges[bin + 1]) / 2;
    }

    /** The bin of a magnitude, or {@link #bins()} beyond the last. */
    int binOf(double magnitude) {
        if (!(magnitude < edges[bins()])) {
            return bins();
        }
        int exponent = Math.max(Math.getExponent(magnitude), lowest);
        return (exponent - lowest) * BINS_PER_OCTAVE + (int) (Math.scalb(magnitude, -exponent) * BINS_PER_OCTAVE);
    }

    /** P(X > value). */
    double above(double value) {
        if (value < 0) {
            return 1 - above(-value);
        }
        int bin = binOf(Math.abs(value));
        return bin >= bins() ? 0 : tail[bin + 1] + density[bin] * (edges[bin + 1] - value);
    }

    /** The value that is exceeded with the given probability. */
    double exceededWith(double probability) {
        if (probability > 0.5) {
            return -exceededWith(1 - probability);
        }
        int low = 0;
        for (int high = bins(); high - low > 1; ) {
            int between = (low + high) >>> 1;
            if (tail[between] > probability) {
                low = between;
            } else {
                high = between;
            }
        }
        return edges[low] + (tail[low] - probability) / density[low];
    }

    /** The probability that none of {@code count} magnitudes passes an edge. */
    double allWithin(int edge, double count) {
        return edge == 0 ? 0 : StrictMath.exp(count * StrictMath.log1p(-2 * tail[edge]));
    }
}
