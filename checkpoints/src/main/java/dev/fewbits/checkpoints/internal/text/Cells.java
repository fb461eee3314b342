package dev.fewbits.checkpoints.internal.text;

import java.util.function.ObjIntConsumer;
import java.util.regex.Pattern;

/** The cells of one line. They share one string, so that a line of millions of numbers takes little more room than its text. */
final class Cells {
    static final char BETWEEN = '\0';

    /** A spreadsheet's signs of a value that is not there. */
    private static final Pattern MISSING =
            Pattern.compile("#[A-Z/0]{2,}[!?]?|#{3,}|Err:\\d+|(?i:n/?a|null|none|<na>|true|false)");

    /** A byte of another encoding reads as U+FFFD, and is a letter more often than not. */
    private static final Pattern LETTER = Pattern.compile("\\p{L}|^\\ufffd+$");

    /** A number with a slip or a unit, which must not be left out as a heading. */
    private static final Pattern NEARLY_A_NUMBER =
            Pattern.compile("(?i)[-+]?([.,]?\\d[\\d.,]*+(e[-+]?\\d++)? ?\\S{0,4}|0x\\S*|(nan|inf)[(.#].*)");

    final long line;
    final StringBuilder text = new StringBuilder();
    int width;
    int filled;
    int numbers;
    int labels;
    int missing;
    int quoted;
    boolean startsQuoted;

    /** Whether a cell had blanks around it. */
    boolean isPadded;

    /** The first cell that is not empty, and its column. */
    String first = "";

    int firstColumn;

    Cells(long line) {
        this.line = line;
    }

    static boolean isMissing(String cell) {
        return MISSING.matcher(cell).matches();
    }

    static boolean isLabel(String cell) {
        return !WrittenNumbers.isNumber(cell)
                && LETTER.matcher(cell).find()
                && !isMissing(cell)
                && !NEARLY_A_NUMBER.matcher(cell).matches();
    }

    static String describe(String cell, long line) {
        return "'" + (cell.length() > 40 ? cell.substring(0, 40) + "..." : cell) + "' on line " + line;
    }

    void add(String cell, boolean isQuoted) {
        if (width > 0) {
            text.append(BETWEEN);
        }
        text.append(cell);
        quoted += isQuoted ? 1 : 0;
        if (!cell.isEmpty()) {
            if (filled++ == 0) {
                first = cell;
                firstColumn = width;
                startsQuoted = isQuoted;
            }
            if (WrittenNumbers.isNumber(cell)) {
                numbers++;
            } else {
                labels += isLabel(cell) ? 1 : 0;
                missing += isMissing(cell) ? 1 : 0;
            }
        }
        width++;
    }

    /** Visits each cell with its column. */
    void forEach(ObjIntConsumer<String> visitor) {
        for (int column = 0, start = 0; column < width; column++) {
            int end = column == width - 1 ? text.length() : text.indexOf("\0", start);
            visitor.accept(text.substring(start, end), column);
            start = end + 1;
        }
    }

    String joined(char separator) {
        return text.toString().replace(BETWEEN, separator);
    }

    /** Whether the cells that are not empty count upward from a number. */
    boolean countsFrom(int start) {
        int[] next = {start};
        forEach((cell, _) -> next[0] += cell.equals(Integer.toString(next[0])) ? 1 : 0);
        return next[0] == start + filled;
    }
}
