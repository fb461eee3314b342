package dev.fewbits.noise;

import dev.fewbits.formats.BadInputException;
import java.util.Locale;
import java.util.Objects;
import org.apache.commons.math3.special.Gamma;
import org.jspecify.annotations.Nullable;

/** A distribution with mean zero, given by its family and its standard deviation. */
public final class Distribution {
    /** In order of the usual weight of their tails. */
    public enum Family {
        GAUSSIAN,
        LAPLACE,
        STUDENT_T
    }

    private final Family family;
    private final double deviation;
    private final double degreesOfFreedom;
    private final double logPeak;

    private Distribution(Family family, double deviation, double degreesOfFreedom) {
        if (!(deviation >= 0x1p-200 && deviation <= Float.MAX_VALUE)) {
            throw new BadInputException(
                    "a standard deviation is above zero and within f32's range, unlike " + deviation);
        }
        this.family = family;
        this.deviation = deviation;
        this.degreesOfFreedom = degreesOfFreedom;
        logPeak = switch (family) {
                    case GAUSSIAN -> -StrictMath.log(2 * Math.PI) / 2;
                    case LAPLACE -> -StrictMath.log(2) / 2;
                    case STUDENT_T ->
                        Gamma.logGamma((degreesOfFreedom + 1) / 2)
                                - Gamma.logGamma(degreesOfFreedom / 2)
                                - StrictMath.log(Math.PI * (degreesOfFreedom - 2)) / 2;
                }
                - StrictMath.log(deviation);
    }

    public static Distribution gaussian(double deviation) {
        return new Distribution(Family.GAUSSIAN, deviation, Double.POSITIVE_INFINITY);
    }

    public static Distribution laplace(double deviation) {
        return new Distribution(Family.LAPLACE, deviation, Double.POSITIVE_INFINITY);
    }

    /** Student's t, scaled to the given standard deviation. */
    public static Distribution studentT(double degreesOfFreedom, double deviation) {
        if (!(degreesOfFreedom > 2 && degreesOfFreedom <= 1e6)) {
            throw new BadInputException(
                    "Student's t needs over 2 degrees of freedom to have a variance, and is Gaussian"
                            + " beyond a million: " + degreesOfFreedom + " will not do");
        }
        return new Distribution(Family.STUDENT_T, deviation, degreesOfFreedom);
    }

    public Family family() {
        return family;
    }

    public double deviation() {
        return deviation;
    }

    /** That of Student's t, and infinite for the other families. */
    public double degreesOfFreedom() {
        return degreesOfFreedom;
    }

    double logDensity(double value) {
        double z = Math.abs(value) / deviation;
        return logPeak
                - switch (family) {
                    case GAUSSIAN -> z * z / 2;
                    case LAPLACE -> Math.sqrt(2) * z;
                    case STUDENT_T -> (degreesOfFreedom + 1) / 2 * StrictMath.log1p(z * z / (degreesOfFreedom - 2));
                };
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Distribution that
                && family == that.family
                && deviation == that.deviation
                && degreesOfFreedom == that.degreesOfFreedom;
    }

    @Override
    public int hashCode() {
        return Objects.hash(family, deviation, degreesOfFreedom);
    }

    /** The family alone: {@code gaussian}, {@code laplace}, or such as {@code t(4.2)}. */
    @Override
    public String toString() {
        return family == Family.STUDENT_T
                ? String.format(Locale.ROOT, "t(%.1f)", degreesOfFreedom)
                : family.name().toLowerCase(Locale.ROOT);
    }
}
