package dev.fewbits.noise;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Rounding;
import java.util.Arrays;

/** The squared rounding error of a format as a function of the value, and its integral, both in closed form. */
final class ErrorCurve {
    private final Rounding rounding;
    private final double firstStep;

    /** Where the step starts to double with each power of two. An integer format never gets there. */
    private final double evenUntil;

    private final double relativeStep;

    /** A codebook's values in ascending order, which take the place of steps; otherwise empty. */
    private final float[] table;

    ErrorCurve(Format format, Rounding rounding) {
        this.rounding = rounding;
        firstStep = format.minPositive();
        table = format instanceof Codebook codebook ? codebook.values() : new float[0];
        Arrays.sort(table);
        if (format instanceof FloatFormat floats) {
            evenUntil = Math.scalb(1.0, floats.minExponent());
            relativeStep = firstStep / evenUntil;
        } else {
            evenUntil = Double.POSITIVE_INFINITY;
            relativeStep = 0;
        }
    }

    /** The expected squared error of a value, which saturates at {@code lowest} ≤ 0 and {@code highest} ≥ 0. */
    double at(double value, double lowest, double highest) {
        double magnitude = Math.abs(value);
        double excess = magnitude - (value < 0 ? -lowest : highest);
        if (excess >= 0) {
            return excess * excess;
        }
        double step = magnitude < evenUntil ? firstStep : binadeOf(magnitude) * relativeStep;
        double u = magnitude / step - Math.floor(magnitude / step);
        if (table.length > 0) {
            int lower = lowerEntry(value);
            step = (double) table[lower + 1] - table[lower];
            u = Math.abs(value - table[value < 0 ? lower + 1 : lower]) / step;
        }
        double inSteps = switch (rounding) {
            case NEAREST_EVEN, NEAREST_AWAY -> Math.min(u * u, (1 - u) * (1 - u));
            case STOCHASTIC -> u * (1 - u);
            case TOWARD_ZERO, UP, DOWN -> u == 0 || truncates(value < 0) ? u * u : (1 - u) * (1 - u);
        };
        return inSteps * step * step;
    }

    /** The integral of {@link #at} from zero to the value, which is negative for a negative one. */
    double integral(double value, double lowest, double highest) {
        boolean negative = value < 0;
        double inRange = Math.min(Math.abs(value), negative ? -lowest : highest);
        double perStep = withinStep(1, negative);
        double start = 0;
        double step = firstStep;
        double sum = cube(Math.abs(value) - inRange) / 3;
        if (table.length > 0) {
            return (negative ? -1 : 1) * (sum + overEntries(inRange, negative));
        }
        if (inRange >= evenUntil) {
            start = binadeOf(inRange);
            step = start * relativeStep;
            // Each binade adds eight times what the one before it did.
            double first = firstStep * firstStep * evenUntil;
            sum += perStep * (first + (step * step * start - first) / 7);
        }
        double steps = (inRange - start) / step;
        double whole = Math.floor(steps);
        sum += (whole * perStep + withinStep(steps - whole, negative)) * cube(step);
        return negative ? -sum : sum;
    }

    private int lowerEntry(double value) {
        int lower = 0;
        while (lower + 2 < table.length && table[lower + 1] <= value) {
            lower++;
        }
        return lower;
    }

    /** The integral from zero out to a magnitude within the table's range. */
    private double overEntries(double magnitude, boolean negative) {
        double sum = 0;
        for (int lower = 0; lower + 1 < table.length; lower++) {
            double inner = negative ? -table[lower + 1] : table[lower];
            double step = (double) table[lower + 1] - table[lower];
            double from = Math.clamp(-inner / step, 0, 1);
            double to = Math.clamp((magnitude - inner) / step, 0, 1);
            sum += (withinStep(to, negative) - withinStep(from, negative)) * cube(step);
        }
        return sum;
    }

    private double withinStep(double u, boolean negative) {
        return switch (rounding) {
            case NEAREST_EVEN, NEAREST_AWAY -> u <= 0.5 ? cube(u) / 3 : (0.25 - cube(1 - u)) / 3;
            case STOCHASTIC -> u * u / 2 - cube(u) / 3;
            case TOWARD_ZERO, UP, DOWN -> truncates(negative) ? cube(u) / 3 : (1 - cube(1 - u)) / 3;
        };
    }

    private boolean truncates(boolean negative) {
        return rounding != (negative ? Rounding.DOWN : Rounding.UP);
    }

    private static double binadeOf(double magnitude) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(magnitude) & 0x7FF0_0000_0000_0000L);
    }

    private static double cube(double x) {
        return x * x * x;
    }
}
