package dev.fewbits.formats;

/**
 * A way of writing numbers as fixed-width codes. Formats are immutable values, equal when they give every code the
 * same meaning. {@link Formats} holds the usual ones.
 */
public sealed interface Format permits FloatFormat, IntFormat, Codebook {
    /**
     * Reads a name such as {@code e4m3fn}, {@code bfloat16}, {@code uint4b8} or {@code e3m4b2fnuz}, in any letter case.
     *
     * @throws BadInputException if the name is unknown or ambiguous
     */
    static Format parse(String name) {
        return FormatNames.parse(name);
    }

    /** The short name, which {@link #parse} reads back. */
    String name();

    /** The width of a code. */
    int bits();

    /** The largest finite value. */
    double max();

    /** The lowest finite value. */
    double min();

    /** The smallest value above zero. */
    double minPositive();

    /** Whether every value is exactly an f32. */
    boolean fitsF32();

    /**
     * The exact value of a code, which is held in the low {@link #bits()} bits.
     *
     * @throws BadInputException if a higher bit is set
     */
    double decode(long code);

    /**
     * Rounds a value once, straight from the double, and returns its code in the low {@link #bits()} bits.
     *
     * @param draw a number in [0, 1) that decides {@link Rounding#STOCHASTIC} rounding; other modes ignore it
     * @throws BadInputException if the result has to be NaN or infinite and the format has no such code
     */
    long encode(double value, Rounding rounding, Overflow overflow, double draw);

    /** As {@link #encode(double, Rounding, Overflow, double)}, for every mode but the stochastic one. */
    default long encode(double value, Rounding rounding, Overflow overflow) {
        if (rounding == Rounding.STOCHASTIC) {
            throw new BadInputException("stochastic rounding needs a draw: pass Draws.at(seed, index)");
        }
        return encode(value, rounding, overflow, 0);
    }

    /** The code of the nearest value, ties to even, saturating. */
    default long encode(double value) {
        return encode(value, Rounding.NEAREST_EVEN, Overflow.SATURATE, 0);
    }

    /** The nearest value, ties to even, saturating. */
    default double round(double value) {
        return decode(encode(value));
    }
}
