package dev.fewbits.internal.cpu;

import dev.fewbits.backend.ErrorSums;

/**
 * One task's running error totals, and the definition of their order: within a tile element i goes to partial sum i mod
 * 8, and the partial sums are then added in turn.
 */
public final class ErrorTally {
    public static final int LANES = 8;

    public final double[] signalLanes = new double[LANES];
    public final double[] noiseLanes = new double[LANES];
    public final double[] errorLanes = new double[LANES];
    public long mismatches;
    public long flushed;
    public long clipped;

    private long count;
    private double signal;
    private double noise;
    private double error;
    private double maxAbsError;
    private long maxErrorIndex = -1;
    private long nonFiniteMismatches;

    /** Adds one pair of the tile in hand. */
    public void add(double reference, double test, int element, long firstIndex) {
        if (!Double.isFinite(reference) || !Double.isFinite(test)) {
            int differs = Double.compare(reference, test) == 0 ? 0 : 1;
            mismatches += differs;
            nonFiniteMismatches += differs;
            return;
        }
        double difference = test - reference;
        signalLanes[element % LANES] += reference * reference;
        noiseLanes[element % LANES] += difference * difference;
        errorLanes[element % LANES] += difference;
        mismatches += difference == 0 ? 0 : 1;
        flushed += test == 0 && reference != 0 ? 1 : 0;
        offer(Math.abs(difference), firstIndex + element);
    }

    /** Keeps the error if it is the largest so far, or as large and earlier. */
    public void offer(double absError, long index) {
        if (absError > maxAbsError || (absError == maxAbsError && index < maxErrorIndex)) {
            maxAbsError = absError;
            maxErrorIndex = index;
        }
    }

    public double maxAbsError() {
        return maxAbsError;
    }

    /** Folds the partial sums into the totals. */
    public void endTile(int size) {
        count += size;
        signal += sum(signalLanes);
        noise += sum(noiseLanes);
        error += sum(errorLanes);
        clearLanes();
    }

    public void clearLanes() {
        for (int lane = 0; lane < LANES; lane++) {
            signalLanes[lane] = 0;
            noiseLanes[lane] = 0;
            errorLanes[lane] = 0;
        }
    }

    private static double sum(double[] lanes) {
        double sum = 0;
        for (double lane : lanes) {
            sum += lane;
        }
        return sum;
    }

    ErrorSums sums() {
        return new ErrorSums(
                count,
                signal,
                noise,
                error,
                maxAbsError,
                maxErrorIndex,
                mismatches,
                nonFiniteMismatches,
                flushed,
                clipped);
    }
}
