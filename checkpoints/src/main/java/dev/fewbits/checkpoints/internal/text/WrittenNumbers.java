package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.checkpoints.internal.text.Cells.Row;
import dev.fewbits.formats.BadInputException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Numbers as they are written with a decimal point or with a decimal comma. */
enum WrittenNumbers {
    POINT('.', ','),
    COMMA(',', '.');

    private static final Pattern NON_FINITE =
            Pattern.compile("[-+\\u2212]?(nan|inf|infinity|\\u221e)", Pattern.CASE_INSENSITIVE);
    private static final Pattern MISSING =
            Pattern.compile("#[A-Z/0]{2,}[!?]?|#{3,}|Err:\\d+|(?i:n/?a|null|none|<na>|true|false)");
    private static final Pattern WORD = Pattern.compile("\\p{L}");

    private final char mark;
    private final char grouping;
    private final Pattern pattern;

    WrittenNumbers(char mark, char grouping) {
        this.mark = mark;
        this.grouping = grouping;
        String whole = "(?:\\d++|[1-9]\\d{0,2}(?:[" + grouping + "'\\u2019\\u00a0\\u202f\\u2009]\\d{3})++)";
        // "1." is a number, but "1," is one with a separator after it.
        String digits = mark == '.' ? "(?:" + whole + "(?:\\.\\d*+)?|\\.\\d++)" : whole + "(?:,\\d++)?";
        pattern = Pattern.compile("[-+\\u2212]?" + digits + "(?:[eE][-+\\u2212]?\\d++)?");
    }

    static boolean isNumber(String cell) {
        return POINT.reads(cell) || COMMA.reads(cell);
    }

    /** Whether a cell is a spreadsheet's sign of a value that is not there. */
    static boolean isMissing(String cell) {
        return MISSING.matcher(cell).matches();
    }

    static boolean isLabel(String cell) {
        return !isNumber(cell) && WORD.matcher(cell).find() && !isMissing(cell);
    }

    /** The one way in which every cell reads. Where both do, the point wins unless a comma makes that matter. */
    static WrittenNumbers of(List<Row> rows) {
        Optional<String> needsComma = find(rows, cell -> !POINT.reads(cell) && COMMA.reads(cell));
        Optional<String> needsPoint = find(
                        rows, cell -> cell.indexOf('.') >= 0 && !COMMA.reads(cell) && POINT.reads(cell))
                .or(() -> find(rows, cell -> cell.indexOf(',') >= 0 && !COMMA.reads(cell) && POINT.reads(cell)));
        if (needsComma.isPresent() && needsPoint.isPresent()) {
            throw new BadInputException(needsComma.get() + " has a decimal comma, but " + needsPoint.get()
                    + " a decimal point: write all numbers alike");
        }
        Optional<String> doubtful = find(rows, cell -> cell.indexOf(',') >= 0 && isNumber(cell));
        if (needsComma.isEmpty() && needsPoint.isEmpty() && doubtful.isPresent()) {
            throw new BadInputException("the comma of " + doubtful.get() + " may be decimal or mark thousands: "
                    + "add ::decimal=comma or ::decimal=point to the file's name");
        }
        return needsComma.isPresent() ? COMMA : POINT;
    }

    private static Optional<String> find(List<Row> rows, Predicate<String> test) {
        return rows.stream()
                .flatMap(row -> row.cells().stream().filter(test).map(cell -> "'" + cell + "' on line " + row.line()))
                .findFirst();
    }

    boolean reads(String cell) {
        return pattern.matcher(cell).matches() || NON_FINITE.matcher(cell).matches();
    }

    /** The nearest double to a cell that this {@link #reads}, or empty if that is beyond f64. */
    Optional<Double> value(String cell) {
        StringBuilder plain = new StringBuilder();
        for (int i = 0; i < cell.length(); i++) {
            char c = cell.charAt(i);
            if (c == mark || c == '\u2212') {
                plain.append(c == mark ? '.' : '-');
            } else if (c != grouping && c != '\'' && c < 128) {
                plain.append(c);
            }
        }
        if (NON_FINITE.matcher(cell).matches()) {
            boolean isNaN = cell.toLowerCase(Locale.ROOT).endsWith("nan");
            double sign = plain.indexOf("-") == 0 ? -1 : 1;
            return Optional.of(isNaN ? Double.NaN : sign * Double.POSITIVE_INFINITY);
        }
        return Optional.of(Double.parseDouble(plain.toString())).filter(Double::isFinite);
    }
}
