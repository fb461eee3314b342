package dev.fewbits.internal.judge;

/**
 * Sums over the errors of many elements. Each error is taken in units of its bound plus the step of the output's type,
 * so that every element has about the same say. The error of a rounded result is its distance from the correctly
 * rounded one: a small error seldom shows, and then as a whole step, so its mean is the same in any output type.
 */
final class Tally {
    long count;

    /** Σ error, Σ |error| and Σ error². */
    double signed;

    double absolute;
    double squared;

    /** Σ error × value, with the value as a share of its reach, and the sum of those terms' squares. */
    double outward;

    double outwardSquared;

    /** What {@link #absolute} and {@link #squared} would be if every sum were off by its whole bound. */
    double weight;

    double weightSquared;

    /** What {@link #outward} would be if every sum were off by its bound times that share. */
    double outwardWeight;

    /** The variance that rounding to the output's type would add then, and the largest single step. */
    double stepVariance;

    double largestStep;

    void add(double error, double value, double reach, double radius, double step) {
        double unit = 1 / (radius + step);
        double size = error * unit;
        double share = value / reach;
        double say = radius * unit;
        count++;
        signed += size;
        absolute += Math.abs(size);
        squared += size * size;
        outward += size * share;
        outwardSquared += size * size * share * share;
        weight += say;
        weightSquared += say * say;
        outwardWeight += say * share * share;
        stepVariance += say * (1 - say);
        largestStep = Math.max(largestStep, 1 - say);
    }
}
