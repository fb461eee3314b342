package dev.fewbits.formats;

import org.jspecify.annotations.Nullable;

/**
 * An integer format: two's complement, unsigned, or unsigned with a bias ({@code uint4b8} means code − 8). A signed
 * one may have fraction bits: MXINT8's element, {@code int8f6}, means code × 2<sup>-6</sup>.
 */
public final class IntFormat implements Format {
    private final int bits;
    private final boolean signed;
    private final int bias;
    private final int fractionBits;

    private IntFormat(int bits, boolean signed, int bias, int fractionBits) {
        if (bits < 2 || bits > Integer.SIZE) {
            throw new BadInputException("an integer format has 2 to 32 bits, not " + bits);
        }
        if (bias < 0 || bias >= 1L << bits) {
            throw new BadInputException("the bias " + bias + " is no " + bits + "-bit code");
        }
        if (fractionBits < 0 || fractionBits > bits) {
            throw new BadInputException(bits + " bits cannot have " + fractionBits + " fraction bits");
        }
        this.bits = bits;
        this.signed = signed;
        this.bias = bias;
        this.fractionBits = fractionBits;
    }

    /** Two's complement integers. */
    public static IntFormat signed(int bits) {
        return fixedPoint(bits, 0);
    }

    /** Integers from zero up. */
    public static IntFormat unsigned(int bits) {
        return biased(bits, 0);
    }

    /** Unsigned codes that mean code − {@code bias}. */
    public static IntFormat biased(int bits, int bias) {
        return new IntFormat(bits, false, bias, 0);
    }

    /** Two's complement codes that mean code × 2<sup>−fractionBits</sup>. */
    public static IntFormat fixedPoint(int bits, int fractionBits) {
        return new IntFormat(bits, true, 0, fractionBits);
    }

    /** Whether codes are two's complement. */
    public boolean isSigned() {
        return signed;
    }

    public int bias() {
        return bias;
    }

    public int fractionBits() {
        return fractionBits;
    }

    @Override
    public String name() {
        return (signed ? "int" : "uint")
                + bits
                + (bias == 0 ? "" : "b" + bias)
                + (fractionBits == 0 ? "" : "f" + fractionBits);
    }

    @Override
    public int bits() {
        return bits;
    }

    @Override
    public double max() {
        return (double) highest() * minPositive();
    }

    @Override
    public double min() {
        return (double) lowest() * minPositive();
    }

    @Override
    public double minPositive() {
        return 1.0 / (double) (1L << fractionBits);
    }

    @Override
    public boolean fitsF32() {
        return bits <= 24;
    }

    private long lowest() {
        return signed ? -(1L << (bits - 1)) : -bias;
    }

    private long highest() {
        return lowest() + (1L << bits) - 1;
    }

    @Override
    public double decode(long code) {
        Codes.requireFits(this, code);
        int unused = Long.SIZE - bits;
        return (double) (signed ? code << unused >> unused : code - bias) * minPositive();
    }

    /** {@inheritDoc} A tie goes to the even multiple of the step, whatever the bias. */
    @Override
    public long encode(double value, Rounding rounding, Overflow overflow, double draw) {
        if (Double.isNaN(value) || (Double.isInfinite(value) && overflow != Overflow.SATURATE)) {
            throw Codes.noNonFiniteCode(this, value);
        }
        long steps = (long) rounding.toInteger(value * (double) (1L << fractionBits), draw);
        long kept = Math.clamp(steps, lowest(), highest());
        if (kept != steps && overflow == Overflow.NON_FINITE && !rounding.truncates(value < 0)) {
            throw Codes.noNonFiniteCode(this, value);
        }
        return (kept + bias) & ((1L << bits) - 1);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IntFormat that
                && bits == that.bits
                && signed == that.signed
                && bias == that.bias
                && fractionBits == that.fractionBits;
    }

    @Override
    public int hashCode() {
        return ((bias * 64 + fractionBits) * 64 + bits) * 2 + (signed ? 1 : 0);
    }

    @Override
    public String toString() {
        return name();
    }
}
