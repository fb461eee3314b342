package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Numbers as they are written with a decimal point or with a decimal comma. */
public enum WrittenNumbers {
    POINT('.', ','),
    COMMA(',', '.');

    /** With the spellings of C on Windows: -nan(ind), 1.#QNAN, -1.#IND00 and 1.#INF. */
    private static final Pattern NON_FINITE = Pattern.compile(
            "(?i)[-+]?(?:(?<nan>nan(?:\\(\\w*\\))?|1[.,]#(?:ind|[qs]nan)0*)|inf|infinity|\\u221e|1[.,]#inf0*)");

    private static final String HEXADECIMAL =
            "0[xX](?:\\p{XDigit}++(?:\\.\\p{XDigit}*+)?|\\.\\p{XDigit}++)[pP][-+]?\\d++";

    private final char mark;
    private final Pattern grouping;
    private final Pattern finite;

    WrittenNumbers(char mark, char thousands) {
        this.mark = mark;
        grouping = Pattern.compile("[" + thousands + "'\\u2019\\u00a0\\u202f\\u2009]");
        String whole = "(?:\\d++|[1-9]\\d{0,2}(?:" + grouping + "\\d{3})++)";
        // "1." is a number, but "1," is one with a separator after it.
        String digits = mark == '.' ? "(?:" + whole + "(?:\\.\\d*+)?|\\.\\d++)" : whole + "(?:,\\d++)?";
        finite = Pattern.compile(
                "[-+]?(?:" + digits + "(?:[eE][-+]?\\d++)?" + (mark == '.' ? "|" + HEXADECIMAL : "") + ")");
    }

    static boolean isNumber(String text) {
        return POINT.reads(text) || COMMA.reads(text);
    }

    public boolean reads(String text) {
        return isPlain(text)
                || finite.matcher(text).matches()
                || NON_FINITE.matcher(text).matches();
    }

    /** Most numbers are digits with at most one mark among them, which is told ten times as fast without a pattern. */
    private boolean isPlain(String text) {
        int start = text.startsWith("-") ? 1 : 0;
        int marked = text.indexOf(mark);
        for (int i = start; i < text.length(); i++) {
            if (i != marked && (text.charAt(i) < '0' || text.charAt(i) > '9')) {
                return false;
            }
        }
        return text.length() > start && marked != start && marked != text.length() - 1;
    }

    static boolean isNonFinite(String text) {
        return NON_FINITE.matcher(text).matches();
    }

    /** The nearest double to a text that this {@link #reads}. A NaN keeps its sign. */
    public double value(String text) {
        if (isPlain(text)) {
            return Double.parseDouble(text.replace(mark, '.'));
        }
        Matcher special = NON_FINITE.matcher(text);
        return special.matches()
                ? Math.copySign(
                        special.group("nan") != null ? Double.NaN : Double.POSITIVE_INFINITY,
                        text.startsWith("-") ? -1 : 1)
                : Double.parseDouble(grouping.matcher(text).replaceAll("").replace(mark, '.'));
    }

    /** The value of a table's cell, or a refusal that names it. */
    double valueOn(long line, String cell) {
        if (!reads(cell)) {
            throw new BadInputException(
                    cell.isEmpty()
                            ? "line " + line + " has an empty cell: write 0 or nan there"
                            : Cells.describe(cell, line)
                                    + " is no number: write one such as -1.5, 3e-4 or nan, or if the table starts below "
                                    + "it add ::skip=" + line + " to the name");
        }
        double value = value(cell);
        if (Double.isInfinite(value) && !isNonFinite(cell)) {
            throw new BadInputException(Cells.describe(cell, line) + " is beyond f64: write inf if that is meant");
        }
        return value;
    }
}
