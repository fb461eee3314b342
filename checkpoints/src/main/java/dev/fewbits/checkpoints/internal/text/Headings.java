package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The titles and the header above a table's numbers. */
final class Headings {
    private static final Pattern RULE_OR_UNITS = Pattern.compile("[-=_:*+%\\x00]{3,}");
    private static final Pattern OF_ROW_NUMBERS = Pattern.compile("(?i)|#|index|idx|id|row|no\\.?|unnamed: 0");
    /** Below the header of a single column, this is rather a spoilt value than a second heading. */
    private static final Pattern WORD_AND_FRACTION = Pattern.compile("\\p{L}++[ =:]++[-+]?\\d++[.,]\\d++");

    private static final int MOST = 1000;

    private final List<Cells> rows = new ArrayList<>();

    /** A row from well within the numbers. */
    private final @Nullable Cells typical;

    private final long lastTextAtTop;

    Headings(Sheet sheet) {
        List<Cells> sample = sheet.sample();
        lastTextAtTop = sample.stream()
                .takeWhile(row -> row.numbers == 0)
                .filter(Headings::isText)
                .mapToLong(row -> row.line)
                .max()
                .orElse(0);
        typical = sample.reversed().stream()
                .filter(row -> row.numbers > 0)
                .findFirst()
                .orElse(null);
    }

    static boolean isText(Cells row) {
        return row.numbers == 0
                && row.missing == 0
                && (row.labels > 0
                        || (row.filled > 0 && RULE_OR_UNITS.matcher(row.text).matches()));
    }

    /** Takes the next row if it is a heading. One with a bad cell among its numbers is none: it is kept, and then refused. */
    boolean take(Cells row) {
        if (typical != null
                && typical.width == 1
                && !rows.isEmpty()
                && WORD_AND_FRACTION.matcher(row.joined(' ')).matches()) {
            return false;
        }
        boolean isHeading = isText(row)
                || isSpacer(row)
                || (typical != null && (numbersColumns(row, typical) || isTitle(row, typical)));
        if (isHeading && rows.size() == MOST) {
            throw new BadInputException(
                    "it has no numbers in its first " + MOST + " rows: add ::skip=N to the name to start below line N");
        }
        return isHeading && rows.add(row);
    }

    /** As ",0,1,2" does above row numbers. */
    private static boolean numbersColumns(Cells row, Cells typical) {
        return row.firstColumn == typical.firstColumn + 1
                && row.filled == typical.filled - 1
                && (row.countsFrom(0) || (row.filled > 1 && row.countsFrom(1)));
    }

    private static boolean isTitle(Cells row, Cells typical) {
        return row.labels > 0
                && row.missing == 0
                && row.filled != typical.filled
                && 2 * row.numbers <= row.filled
                && typical.labels == 0;
    }

    /** Whether a row of nothing but "" stands between headings, and not for a missing value. */
    private boolean isSpacer(Cells row) {
        return row.filled == 0 && row.line < lastTextAtTop;
    }

    /** Whether a row is a heading again, as on a second page. */
    boolean repeats(Cells row) {
        return row.numbers < row.filled && rows.stream().anyMatch(heading -> heading.text.compareTo(row.text) == 0);
    }

    /** The heading that names the most columns of a row, and of equal ones the nearest. */
    Optional<Cells> header(Cells data) {
        return rows.reversed().stream()
                .filter(row -> row.filled <= data.width)
                .max(Comparator.comparingInt(row -> row.labels + row.numbers));
    }

    /** Whether the header calls the first column of a row an index, or names all columns but that. */
    boolean namesRowNumbers(Cells data) {
        return header(data)
                .filter(header -> header.firstColumn > data.firstColumn
                        ? header.filled == data.filled - 1
                        : header.filled == data.filled
                                && OF_ROW_NUMBERS.matcher(header.first).matches())
                .isPresent();
    }

    List<Long> lines() {
        return rows.stream().map(row -> row.line).toList();
    }
}
