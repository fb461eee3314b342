package dev.fewbits.internal.judge;

import java.util.Arrays;

/**
 * For each element of a product, its value and how far from it a right kernel's f32 sum may lie. The distance has two
 * parts: noise from rounding to nearest, which grows as the root of K, and the drift of a matrix unit that cuts toward
 * zero, which grows as K.
 *
 * @param reaches how large a partial sum gets, in any usual order
 * @param sinks how far cutting can take the sum down
 * @param rises how far cutting can take it up
 * @param noise the bound on the noise, as a share of the reach
 */
@SuppressWarnings("ArrayRecordComponent") // estimates are never compared
record Estimates(double[] values, double[] reaches, double[] sinks, double[] rises, double noise) {
    /** The largest relative error of one rounding to f32. */
    static final double UNIT = 0x1p-24;

    /** Errors that are independent and even around zero exceed 8 deviations with a probability below 3e-14. */
    private static final double DEVIATIONS = 8;

    /** Besides its additions, a term may be rounded when it is dequantized, scaled and joined to others. */
    private static final int OTHER_ROUNDINGS = 8;

    /**
     * @param addends what each sum starts from, or is joined to at its end
     * @param step the fewest products that a matrix unit adds between two cuts of the sum
     */
    static Estimates of(Matrix a, Matrix b, double[] addends, int step) {
        Courses courses = new Courses(a, b, false);
        int size = addends.length;
        int cuts = Math.ceilDiv(a.depth(), step);
        Estimates all =
                new Estimates(courses.totals, new double[size], new double[size], new double[size], noiseOf(a.depth()));
        for (int i = 0; i < size; i++) {
            double unseen = Math.sqrt(courses.squares[i]) + Math.abs(addends[i]);
            double reach = Math.max(courses.climbs[i], courses.falls[i]) + unseen;
            double underflow = courses.underflows[i] + (a.depth() + OTHER_ROUNDINGS) * (double) Float.MIN_VALUE;
            // A cut of the sum costs it one unit at most on average, and so does the cut of a product.
            all.sinks[i] = UNIT * (cuts * (courses.climbs[i] + unseen) + courses.positives[i] * reach) + underflow;
            all.rises[i] = UNIT * (cuts * (courses.falls[i] + unseen) + courses.negatives[i] * reach) + underflow;
            all.reaches[i] = reach < Float.MAX_VALUE ? reach : Double.POSITIVE_INFINITY;
            all.values[i] += addends[i];
        }
        return all;
    }

    /** For sums that no order rounds. */
    static Estimates exact(Matrix a, Matrix b, double[] addends) {
        double[] values = new Courses(a, b, true).totals;
        Arrays.setAll(values, i -> values[i] + addends[i]);
        return around(values, new double[values.length], 0);
    }

    /** For the results of a model, which leaves open only the order of so many additions in f32. */
    static Estimates around(double[] values, double[] reaches, int additions) {
        double[] none = new double[values.length];
        return new Estimates(values, reaches, none, none, noiseOf(additions));
    }

    // A rounding error is spread evenly over one unit to either side, so its variance is a third.
    private static double noiseOf(int additions) {
        return UNIT * (DEVIATIONS * Math.sqrt(additions / 3.0) + OTHER_ROUNDINGS);
    }

    Estimates withNoiseTimes(double factor) {
        return new Estimates(values, reaches, sinks, rises, noise * factor);
    }

    double below(int element) {
        return sinks[element] + noise * reaches[element];
    }

    double above(int element) {
        return rises[element] + noise * reaches[element];
    }

    /** The unit in which an element's error is weighed against those of others. */
    double radius(int element) {
        return (below(element) + above(element)) / 2;
    }
}
