package dev.fewbits.models.internal.ops;

/** Sums in f64 and in a fixed order. Four run side by side, so that none waits for the last addition. */
public final class Sums {
    private Sums() {}

    public static double of(float[] values, int from, int to) {
        double first = 0;
        double second = 0;
        double third = 0;
        double fourth = 0;
        int i = from;
        for (; i + 3 < to; i += 4) {
            first += values[i];
            second += values[i + 1];
            third += values[i + 2];
            fourth += values[i + 3];
        }
        for (; i < to; i++) {
            first += values[i];
        }
        return (first + second) + (third + fourth);
    }

    /** Of the products of two ranges of one length. */
    public static double dot(float[] a, int aFrom, float[] b, int bFrom, int length) {
        double first = 0;
        double second = 0;
        double third = 0;
        double fourth = 0;
        int i = 0;
        for (; i + 3 < length; i += 4) {
            first += (double) a[aFrom + i] * b[bFrom + i];
            second += (double) a[aFrom + i + 1] * b[bFrom + i + 1];
            third += (double) a[aFrom + i + 2] * b[bFrom + i + 2];
            fourth += (double) a[aFrom + i + 3] * b[bFrom + i + 3];
        }
        for (; i < length; i++) {
            first += (double) a[aFrom + i] * b[bFrom + i];
        }
        return (first + second) + (third + fourth);
    }
}
