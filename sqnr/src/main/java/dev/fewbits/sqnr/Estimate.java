package dev.fewbits.sqnr;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;

/** A real value, and a bound on how far the computed one lies from it. */
record Estimate(double value, double error) {
    static final Estimate ZERO = new Estimate(0, 0);

    /** The most that the computed value can be in magnitude. */
    double reach() {
        return Math.abs(value) + error;
    }

    Estimate plus(Estimate other) {
        return new Estimate(value + other.value, error + other.error);
    }

    Estimate times(double factor) {
        return new Estimate(value * factor, error * Math.abs(factor));
    }

    Estimate widenedBy(double more) {
        return new Estimate(value, error + more);
    }

    Estimate rounded() {
        return roundedTo(Formats.F32);
    }

    /** After rounding to nearest, which costs half a step at most. An integer result is not rounded. */
    Estimate roundedTo(Format format) {
        if (!(format instanceof FloatFormat floats) || reach() == 0) {
            return this;
        }
        int exponent = Math.max(Math.getExponent(reach()), floats.minExponent());
        return widenedBy(
                reach() > floats.max() ? Double.POSITIVE_INFINITY : Math.scalb(0.5, exponent - floats.mantissaBits()));
    }
}
