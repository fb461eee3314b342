package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.checkpoints.internal.text.Cells.Row;
import dev.fewbits.formats.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Finds the numbers among a sheet's titles, headers, labels and footers. Whatever it leaves out, it tells. */
final class NumberTable {
    private static final Pattern INDEX_HEADING = Pattern.compile("(?i)|#|index|idx|id|row|no\\.?|unnamed: 0");
    private static final Pattern SUMMARY = Pattern.compile("(?i)(grand |sub)?(total|sum|mean|average)s?:?");

    private final Consumer<String> notes;
    private List<Row> rows;
    private List<String> header = List.of();

    private NumberTable(List<Row> rows, Consumer<String> notes) {
        this.rows = rows;
        this.notes = notes;
    }

    /** The rows of numbers, cut to the columns that hold them. Their cells are still to be checked. */
    static List<Row> within(List<Row> sheet, Consumer<String> notes) {
        NumberTable table = new NumberTable(sheet, notes);
        table.dropFooters();
        table.dropHeaders();
        table.dropEmptyEdges();
        table.dropLabels();
        table.dropRemarks();
        table.tellGaps();
        return table.rows;
    }

    private static long numbers(Row row) {
        return row.cells().stream().filter(WrittenNumbers::isNumber).count();
    }

    private static List<String> filled(Row row) {
        return row.cells().stream().filter(cell -> !cell.isEmpty()).toList();
    }

    private void dropFooters() {
        int end = rows.size();
        while (end > 0
                && numbers(rows.get(end - 1)) == 0
                && WrittenNumbers.isLabel(filled(rows.get(end - 1)).getFirst())) {
            end--;
        }
        if (end == 0) {
            throw new BadInputException("it holds no numbers");
        }
        tellSkipped(rows.subList(end, rows.size()));
        rows = rows.subList(0, end);
    }

    private void dropHeaders() {
        int start = 0;
        while (start < rows.size() - 1 && isHeading(rows.get(start), rows.get(start + 1), rows.getLast())) {
            header = rows.get(start++).cells();
        }
        List<Row> skipped = new ArrayList<>(rows.subList(0, start));
        List<Row> kept = new ArrayList<>();
        for (Row row : rows.subList(start, rows.size())) {
            (row.cells().equals(header) ? skipped : kept).add(row);
        }
        tellSkipped(skipped);
        rows = kept;
        if (header.isEmpty()
                && rows.size() > 1
                && rows.getFirst().cells().size() > 2
                && counts(rows.getFirst().cells(), 0)) {
            notes.accept("read line " + rows.getFirst().line() + " as values; if it numbers the columns, add ::skip="
                    + rows.getFirst().line() + " to the name");
        }
    }

    /** A first row with one bad cell among its numbers is no heading: it is kept, and then refused. */
    private static boolean isHeading(Row row, Row next, Row last) {
        List<String> filled = filled(row);
        boolean hasCorner =
                row.cells().getFirst().isEmpty() && !next.cells().getFirst().isEmpty();
        if (hasCorner
                && (counts(filled, 0) || counts(filled, 1))
                && filled.size() == filled(next).size() - 1) {
            return isIndexOrLabel(next.cells().getFirst())
                    && !next.cells().getFirst().equals(last.cells().getFirst());
        }
        if (filled.stream().anyMatch(WrittenNumbers::isMissing)
                || filled.stream().noneMatch(WrittenNumbers::isLabel)) {
            return filled.stream()
                    .allMatch(cell -> cell.matches("[-=_:*]{3,}") || (filled.size() > 1 && cell.matches("[-%]")));
        }
        return numbers(row) == 0
                || (filled.size() != filled(last).size()
                        && 2 * numbers(row) <= filled.size()
                        && !WrittenNumbers.isLabel(filled(last).getFirst()));
    }

    private static boolean isIndexOrLabel(String cell) {
        return cell.equals("0") || cell.equals("1") || WrittenNumbers.isLabel(cell);
    }

    private static boolean counts(List<String> cells, int from) {
        return IntStream.range(0, cells.size()).allMatch(i -> cells.get(i).equals(Integer.toString(from + i)));
    }

    private void tellSkipped(List<Row> skipped) {
        if (!skipped.isEmpty()) {
            notes.accept("skipped the text on line" + (skipped.size() > 1 ? "s " : " ")
                    + String.join(
                            ", ",
                            skipped.stream()
                                    .limit(10)
                                    .map(row -> Integer.toString(row.line()))
                                    .toList())
                    + (skipped.size() > 10 ? " and more" : ""));
        }
    }

    private void dropEmptyEdges() {
        int from = Integer.MAX_VALUE;
        int to = 0;
        for (Row row : rows) {
            for (int column = 0; column < row.cells().size(); column++) {
                if (!row.cells().get(column).isEmpty()) {
                    from = Math.min(from, column);
                    to = Math.max(to, column + 1);
                }
            }
        }
        if (header.size() > to && !header.get(to).isEmpty() && to > 1) {
            notes.accept("the column '" + header.get(to) + "' has no values");
        }
        keepColumns(from, to);
    }

    private void dropLabels() {
        List<String> first = rows.stream().map(row -> row.cells().getFirst()).toList();
        boolean isIndex = !header.isEmpty()
                && INDEX_HEADING.matcher(header.getFirst()).matches()
                && (counts(first, 0) || counts(first, 1));
        boolean areLabels = first.stream().allMatch(WrittenNumbers::isLabel) && (rows.size() > 1 || !header.isEmpty());
        if ((isIndex || areLabels) && rows.getFirst().cells().size() > 1) {
            requireNoSummary(first.getLast());
            notes.accept("took the first column for row labels");
            keepColumns(1, Integer.MAX_VALUE);
        }
    }

    /** Under a heading, a column of nothing but words is no damaged column of numbers. */
    private void dropRemarks() {
        int width = header.size();
        if (rows.size() < 2 || rows.stream().anyMatch(row -> row.cells().size() != width)) {
            return;
        }
        int[] kept = IntStream.range(0, width)
                .filter(column -> !rows.stream()
                        .allMatch(row -> WrittenNumbers.isLabel(row.cells().get(column))))
                .toArray();
        if (kept.length > 0 && kept.length < width) {
            rows.getLast().cells().forEach(this::requireNoSummary);
            notes.accept("left out " + (width - kept.length) + " of " + width + " columns for holding only text");
            rows = rows.stream()
                    .map(row -> new Row(
                            row.line(),
                            IntStream.of(kept).mapToObj(row.cells()::get).toList()))
                    .toList();
        }
    }

    private void requireNoSummary(String label) {
        if (SUMMARY.matcher(label).matches()) {
            throw new BadInputException("line " + rows.getLast().line() + " is a " + label + " row: delete it");
        }
    }

    /** In a single column, an empty cell looks like a blank row. */
    private void tellGaps() {
        for (int i = 1; i < rows.size() && rows.getFirst().cells().size() == 1; i++) {
            int next = rows.get(i - 1).line() + 1;
            if (rows.get(i).line() > next) {
                notes.accept("line " + next + " has no number and is left out; if a value is missing there, write nan");
                return;
            }
        }
    }

    private void keepColumns(int from, int to) {
        rows = rows.stream()
                .map(row -> new Row(row.line(), cut(row.cells(), from, to)))
                .toList();
        header = cut(header, from, to);
    }

    private static List<String> cut(List<String> cells, int from, int to) {
        return cells.subList(Math.min(from, cells.size()), Math.min(to, cells.size()));
    }
}
