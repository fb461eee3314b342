package dev.fewbits.cli.terminal;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import java.util.Locale;

/**
 * A code with its meaning, and why a value became it.
 *
 * @param below the format's nearest value under the input, or NaN if there is none
 * @param above its nearest value over the input, likewise
 * @param reason a stable word for programs
 */
public record CastResult(
        Format format, String input, long code, double below, double above, String reason, String explanation) {
    private record Why(String reason, String explanation) {}

    public static CastResult decoded(Format format, String input, long code) {
        double value = format.decode(code);
        boolean subnormal =
                format instanceof FloatFormat floats && Math.abs(value) < Math.scalb(1.0, floats.minExponent());
        String kind = Double.isNaN(value)
                ? "not a number"
                : Double.isInfinite(value)
                        ? "infinity"
                        : value == 0
                                ? "zero"
                                : value == format.max()
                                        ? "the largest value"
                                        : subnormal
                                                ? "subnormal"
                                                : format instanceof FloatFormat
                                                        ? "normal"
                                                        : format instanceof Codebook
                                                                ? "an entry of the table"
                                                                : "integer";
        return new CastResult(
                format, input, code, neighbour(format, value, false), neighbour(format, value, true), "decoded", kind);
    }

    public static CastResult encoded(Format format, String input, double value, long code, Rounding rounding) {
        double below = neighbour(format, value, false);
        double above = neighbour(format, value, true);
        Why why = why(format, value, format.decode(code), below, above, rounding);
        return new CastResult(format, input, code, below, above, why.reason, why.explanation);
    }

    private static double neighbour(Format format, double value, boolean upward) {
        if (Double.isNaN(value)) {
            return value;
        }
        double start = Math.clamp(upward ? Math.nextUp(value) : Math.nextDown(value), format.min(), format.max());
        double found = format.decode(format.encode(start, upward ? Rounding.UP : Rounding.DOWN, Overflow.SATURATE));
        return (upward ? found > value : found < value) ? found : Double.NaN;
    }

    private static Why why(Format format, double value, double result, double below, double above, Rounding rounding) {
        if (Double.isNaN(value)) {
            return new Why("nan", "NaN stays NaN");
        }
        if (value == result) {
            boolean lostSign = Double.compare(value, result) != 0;
            return new Why("exact", lostSign ? "exact, but " + format + " has no negative zero" : "exact");
        }
        if (format.min() > 0 && value <= 0 && Double.isNaN(result)) {
            return new Why("no-code", format + " has no zero and no negative values");
        }
        String end = value > format.max()
                ? "above the largest value, " + Numbers.exact(format.max())
                : "below the lowest value, " + Numbers.exact(format.min());
        if (!Double.isFinite(result)) {
            return new Why("overflow", "overflowed: " + end);
        }
        if (value > format.max() || value < format.min()) {
            return new Why("clamped", "clamped: " + end);
        }
        if (result == 0 && format instanceof FloatFormat) {
            return new Why(
                    "underflow", "underflowed: the smallest magnitude is " + Numbers.exact(format.minPositive()));
        }
        String direction = result > value ? "rounded up" : "rounded down";
        if (rounding != Rounding.NEAREST_EVEN && rounding != Rounding.NEAREST_AWAY) {
            return new Why("rounded", direction + " (" + rounding + ")");
        }
        if (value - below == above - value) {
            return new Why(
                    "tie",
                    "a tie, " + direction
                            + (rounding == Rounding.NEAREST_AWAY
                                    ? " away from zero"
                                    : format.min() > 0 || format instanceof Codebook ? "" : " to the even code"));
        }
        return new Why("rounded", direction + " to the nearer neighbour");
    }

    public double value() {
        return format.decode(code);
    }

    public String hex() {
        return "0x" + padded(Long.toHexString(code).toUpperCase(Locale.ROOT), Math.ceilDiv(format.bits(), 4));
    }

    /** The bits, with a float's sign, exponent and mantissa set apart. */
    public String bits() {
        StringBuilder bits = new StringBuilder(padded(Long.toBinaryString(code), format.bits()));
        if (format instanceof FloatFormat floats && floats.min() < 0) {
            bits.insert(1 + floats.exponentBits(), ' ').insert(1, ' ');
        }
        return bits.toString().strip();
    }

    private static String padded(String digits, int width) {
        return "0".repeat(width - digits.length()) + digits;
    }
}
