package dev.fewbits.noise;

import java.util.ArrayList;
import java.util.List;

/**
 * One point of the quadrature over a block's lowest and highest value, on which its scale depends.
 *
 * @param spread how far on either side of {@code high} the values that this point stands for lie, or 0
 */
record Extremes(double low, double high, double spread, double probability) {
    private static final double NEGLIGIBLE = 1e-7;
    private static final double GOLDEN_RATIO = 0.6180339887498949;

    /**
     * The largest magnitude of {@code count} values.
     *
     * @param binByBin whether the scale steps, so that bins must not be joined
     */
    static List<Extremes> ofMagnitude(Mesh mesh, double count, double deviation, boolean binByBin) {
        List<Extremes> points = new ArrayList<>();
        double within = 0;
        double probability = 0;
        double moment = 0;
        for (int bin = 0; bin < mesh.bins(); bin++) {
            double upTo = mesh.allWithin(bin + 1, count);
            probability += upTo - within;
            moment += (upTo - within) * mesh.middle(bin);
            within = upTo;
            if (binByBin || probability > 1.0 / 48 || bin % 8 == 7) {
                double amax = binByBin ? mesh.middle(bin) : moment / probability;
                // One huge value can carry more noise than the rest of its block.
                if (probability * (1 + amax * amax / (deviation * deviation * count)) > NEGLIGIBLE) {
                    points.add(new Extremes(-amax, amax, binByBin ? amax - mesh.edges[bin] : 0, probability));
                }
                probability = 0;
                moment = 0;
            }
        }
        return points;
    }

    /** The range of {@code count} values: each largest magnitude, with a few quantiles of the opposite extreme. */
    static List<Extremes> ofRange(Mesh mesh, double count, double deviation) {
        List<Extremes> points = new ArrayList<>();
        // In a small block the ends' own errors, which vary fast, are much of the noise.
        int opposites = (int) Math.max(128 / count, 3);
        for (Extremes largest : ofMagnitude(mesh, count, deviation, false)) {
            double beyond = mesh.above(largest.high);
            double shift = (points.size() * GOLDEN_RATIO + 0.5) % 1;
            for (int i = 0; i < opposites; i++) {
                double share = -StrictMath.expm1(StrictMath.log((i + shift) / opposites) / (count - 1));
                double opposite = Math.min(-mesh.exceededWith(beyond + share * (1 - 2 * beyond)), largest.high);
                double probability = largest.probability / opposites;
                points.add(
                        points.size() % 2 == 0
                                ? new Extremes(opposite, largest.high, 0, probability)
                                : new Extremes(-largest.high, -opposite, 0, probability));
            }
        }
        return points;
    }

    Extremes limitedTo(double amax) {
        return Math.max(-low, high) <= amax ? this : new Extremes(-amax, amax, 0, probability);
    }
}
