package dev.fewbits.formats;

import org.jspecify.annotations.Nullable;

/** A binary floating-point format: a sign, an exponent and a mantissa, from the top bit down, with subnormals. */
public final class FloatFormat implements Format {
    /** Which codes stand for something other than a finite number. */
    public enum Specials {
        /** The top exponent holds the infinities and NaNs, as in e5m2 and bf16. */
        IEEE,
        /** No infinity; the all-ones magnitude is NaN, as in e4m3fn. */
        NAN_ONLY,
        /** No infinity and no negative zero, whose code is the only NaN, as in e4m3fnuz. */
        FNUZ,
        /** Every code is a finite number, as in e2m1. */
        FINITE,
        /**
         * Powers of two alone, as in e8m0: no sign, mantissa or zero, and all ones is NaN. As in ml_dtypes, zero and
         * negative values encode as NaN, and nearest-even sends a tie up.
         */
        POWERS_OF_TWO
    }

    private final int exponentBits;
    private final int mantissaBits;
    private final int bias;
    private final Specials specials;
    private final long signBit;
    private final long maxCode;

    private FloatFormat(int exponentBits, int mantissaBits, int bias, Specials specials) {
        this.exponentBits = exponentBits;
        this.mantissaBits = mantissaBits;
        this.bias = bias;
        this.specials = specials;
        long aboveMagnitudes = 1L << (exponentBits + mantissaBits);
        signBit = specials == Specials.POWERS_OF_TWO ? 0 : aboveMagnitudes;
        maxCode = aboveMagnitudes
                - 1
                - switch (specials) {
                    case IEEE -> 1L << mantissaBits;
                    case NAN_ONLY, POWERS_OF_TWO -> 1;
                    case FNUZ, FINITE -> 0;
                };
    }

    /**
     * Defines a format.
     *
     * @throws BadInputException unless it has a normal number and every value is exactly a double
     */
    public static FloatFormat of(int exponentBits, int mantissaBits, int bias, Specials specials) {
        String name = "e" + exponentBits + "m" + mantissaBits;
        if (exponentBits < 1 || exponentBits > 11 || mantissaBits < 0 || mantissaBits > 52) {
            throw new BadInputException(name + " is no format: use 1 to 11 exponent bits and 0 to 52 mantissa bits");
        }
        if (specials == Specials.IEEE && mantissaBits == 0) {
            throw new BadInputException(name + " has no mantissa to tell NaN from infinity: use nan, fnuz or finite");
        }
        if (specials == Specials.POWERS_OF_TWO && mantissaBits != 0) {
            throw new BadInputException(name + " has a mantissa, so it cannot hold powers of two alone");
        }
        FloatFormat format = new FloatFormat(exponentBits, mantissaBits, bias, specials);
        long topField = format.maxCode >>> mantissaBits;
        if (topField == 0) {
            throw new BadInputException(name + " has no normal numbers: give it another exponent bit");
        }
        if (topField - bias > Double.MAX_EXPONENT || format.minExponent() < Double.MIN_EXPONENT) {
            throw new BadInputException(name + " with bias " + bias + " reaches past the range of a double");
        }
        return format;
    }

    public int exponentBits() {
        return exponentBits;
    }

    public int mantissaBits() {
        return mantissaBits;
    }

    public int bias() {
        return bias;
    }

    public Specials specials() {
        return specials;
    }

    /** The exponent of the smallest normal number. */
    public int minExponent() {
        return signBit == 0 ? -bias : 1 - bias;
    }

    public boolean hasNaN() {
        return specials != Specials.FINITE;
    }

    @Override
    public String name() {
        return FormatNames.of(this);
    }

    @Override
    public int bits() {
        return exponentBits + mantissaBits + (signBit == 0 ? 0 : 1);
    }

    @Override
    public double max() {
        return magnitudeOf(maxCode);
    }

    @Override
    public double min() {
        return signBit == 0 ? minPositive() : -max();
    }

    @Override
    public double minPositive() {
        return Math.scalb(1.0, minExponent() - mantissaBits);
    }

    @Override
    public boolean fitsF32() {
        return mantissaBits <= 23 && max() <= Float.MAX_VALUE && minPositive() >= Float.MIN_VALUE;
    }

    @Override
    public double decode(long code) {
        Codes.requireFits(this, code);
        long magnitude = code & ~signBit;
        if (specials == Specials.FNUZ && code == signBit) {
            return Double.NaN;
        }
        double value;
        if (magnitude <= maxCode) {
            value = magnitudeOf(magnitude);
        } else {
            value = specials == Specials.IEEE && magnitude == maxCode + 1 ? Double.POSITIVE_INFINITY : Double.NaN;
        }
        return Math.copySign(value, magnitude == code ? 1 : -1);
    }

    private double magnitudeOf(long magnitude) {
        int field = (int) (magnitude >>> mantissaBits);
        long mantissa = magnitude & ((1L << mantissaBits) - 1);
        long significand = field == 0 && signBit != 0 ? mantissa : mantissa + (1L << mantissaBits);
        return Math.scalb((double) significand, Math.max(field - bias, minExponent()) - mantissaBits);
    }

    /** {@inheritDoc} NaN keeps its sign, where the format has two, and loses its payload. */
    @Override
    public long encode(double value, Rounding rounding, Overflow overflow, double draw) {
        boolean negative = Double.doubleToRawLongBits(value) < 0;
        if (Double.isNaN(value) || (signBit == 0 && value <= 0)) {
            return nanCode(value, negative);
        }
        if (Double.isInfinite(value)) {
            return overflow == Overflow.SATURATE ? signed(maxCode, negative) : nonFiniteCode(value, negative);
        }
        long magnitude = roundMagnitude(Math.abs(value), rounding, negative, draw);
        if (magnitude > maxCode && overflow == Overflow.NON_FINITE && !rounding.truncates(negative)) {
            return nonFiniteCode(value, negative);
        }
        return signed(Math.min(magnitude, maxCode), negative);
    }

    /** The code of a magnitude if exponents had no upper limit. */
    private long roundMagnitude(double magnitude, Rounding rounding, boolean negative, double draw) {
        int exponent = Math.max(Math.getExponent(magnitude), minExponent());
        double steps = Math.scalb(magnitude, mantissaBits - exponent);
        long whole = (long) steps;
        // Scaling down can underflow, and directed rounding must still see that something was there.
        double fraction = steps == 0 && magnitude > 0 ? Double.MIN_VALUE : steps - (double) whole;
        long lower = ((long) (exponent - minExponent()) << mantissaBits) + whole;
        boolean lowerIsOdd = signBit == 0 || (lower & 1) != 0;
        long code = rounding.stepsAway(fraction, lowerIsOdd, negative, draw) ? lower + 1 : lower;
        // Without a zero, the codes start one step earlier.
        return signBit == 0 ? Math.max(code - 1, 0) : code;
    }

    private long signed(long magnitude, boolean negative) {
        return negative && (magnitude != 0 || specials != Specials.FNUZ) ? magnitude | signBit : magnitude;
    }

    private long nonFiniteCode(double value, boolean negative) {
        return specials == Specials.IEEE ? signed(maxCode + 1, negative) : nanCode(value, negative);
    }

    private long nanCode(double value, boolean negative) {
        return switch (specials) {
            case IEEE -> signed(maxCode + 1 + (1L << (mantissaBits - 1)), negative);
            case NAN_ONLY, POWERS_OF_TWO -> signed(maxCode + 1, negative);
            case FNUZ -> signBit;
            case FINITE -> throw Codes.noNonFiniteCode(this, value);
        };
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof FloatFormat that
                && exponentBits == that.exponentBits
                && mantissaBits == that.mantissaBits
                && bias == that.bias
                && specials == that.specials;
    }

    @Override
    public int hashCode() {
        return ((bias * 64 + mantissaBits) * 16 + exponentBits) * 31
                + specials.name().hashCode();
    }

    @Override
    public String toString() {
        return name();
    }
}
