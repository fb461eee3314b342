package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Cuts text into rows of cells: CSV with any usual separator, or an array as Python prints it. */
final class Cells {
    /** The cells of a row that is not blank, stripped, and the number of the line on which it starts. */
    record Row(int line, List<String> cells) {}

    /** In the order of preference. A space stands for any run of blanks. */
    private static final String SEPARATORS = "\t;|, ";

    private static final int SAMPLE_CHARS = 100_000;
    private static final Pattern DECLARED_SEPARATOR =
            Pattern.compile("\"?sep=([^\n])\"?[^\n]*", Pattern.CASE_INSENSITIVE);
    private static final Pattern PRINTED_ARRAY = Pattern.compile("\\s*([\\w.]+\\()?(?=\\[[\\s\\[]*([-+.\\d]|nan|inf))");
    private static final Pattern INNERMOST_LIST = Pattern.compile("\\[([^\\[\\]]*)]");

    final char separator;
    final List<Row> rows = new ArrayList<>();

    private Cells(char separator) {
        this.separator = separator;
    }

    /** @param commaIsDecimal whether the user said so; a comma then separates only as a last resort */
    static Cells of(String text, boolean commaIsDecimal) {
        if (PRINTED_ARRAY.matcher(text).lookingAt()) {
            return ofPrintedArray(text);
        }
        Matcher declared = DECLARED_SEPARATOR.matcher(text);
        if (declared.lookingAt()) {
            return split(text.substring(declared.end()), declared.group(1).charAt(0));
        }
        int sampleEnd = text.indexOf('\n', SAMPLE_CHARS);
        String sample = sampleEnd < 0 ? text : text.substring(0, sampleEnd);
        char best = '\t';
        long bestScore = 0;
        for (int i = 0; i < SEPARATORS.length(); i++) {
            char separator = SEPARATORS.charAt(i);
            long score = separator == ',' && commaIsDecimal && !text.contains("\",")
                    ? 0
                    : split(sample, separator).score();
            if (score > bestScore) {
                bestScore = score;
                best = separator;
            }
        }
        return split(text, best);
    }

    /** Counts first the rows that come apart into nothing but numbers and perhaps a label, and then all numbers. */
    private long score() {
        long score = 0;
        for (Row row : rows) {
            long filled = row.cells.stream().filter(cell -> !cell.isEmpty()).count();
            long numbers = row.cells.stream().filter(WrittenNumbers::isNumber).count();
            long labels = WrittenNumbers.isLabel(row.cells.getFirst()) ? 1 : 0;
            if (row.cells.size() > 1 && numbers > 0) {
                score += numbers + labels == filled ? 1L << 32 : numbers;
            }
        }
        return score;
    }

    private static Cells ofPrintedArray(String text) {
        if (text.contains("...")) {
            throw new BadInputException(
                    "'...' stands for values that were not printed: save the array with numpy.save");
        }
        if (text.matches("(?s)[^\\[]*(\\[\\s*){3}.*")) {
            throw new BadInputException("it has more than two axes: save the array with numpy.save");
        }
        if (text.chars().filter(c -> c == '[').count()
                != text.chars().filter(c -> c == ']').count()) {
            throw new BadInputException("its brackets do not pair up: paste the whole array");
        }
        Cells cells = new Cells(' ');
        Matcher list = INNERMOST_LIST.matcher(text);
        int line = 1;
        for (int counted = 0; list.find(); counted = list.start()) {
            line += (int) text.substring(counted, list.start())
                    .chars()
                    .filter(c -> c == '\n')
                    .count();
            cells.add(line, List.of(list.group(1).strip().split("\\s*,\\s*|\\s+", -1)));
        }
        return cells;
    }

    private static Cells split(String text, char separator) {
        Cells result = new Cells(separator);
        List<String> cells = new ArrayList<>();
        StringBuilder cell = new StringBuilder();
        int line = 1;
        int rowLine = 1;
        for (int i = 0; i <= text.length(); i++) {
            char c = i < text.length() ? text.charAt(i) : '\n';
            int closing = c == '"' && isBlankSoFar(cell) ? closingQuote(text, i) : -1;
            if (closing > 0) {
                cell.append(text, i + 1, closing);
                line += (int) text.substring(i, closing)
                        .chars()
                        .filter(each -> each == '\n')
                        .count();
                i = closing;
            } else if (c == '\n' || c == separator || (separator == ' ' && c == '\t')) {
                if (separator != ' ' || !cell.isEmpty()) {
                    cells.add(stripped(cell));
                }
                cell.setLength(0);
            } else {
                cell.append(c);
            }
            if (c == '\n') {
                result.add(rowLine, cells);
                cells = new ArrayList<>();
                rowLine = ++line;
            }
        }
        return result;
    }

    /** Whether a cell is blank so far. It looks from the end, so that a long cell of many quotes is not read again for each. */
    private static boolean isBlankSoFar(StringBuilder cell) {
        int end = cell.length();
        while (end > 0 && Character.isWhitespace(cell.charAt(end - 1))) {
            end--;
        }
        return end == 0;
    }

    private static String stripped(StringBuilder cell) {
        int from = 0;
        int to = cell.length();
        while (from < to && isBlank(cell.charAt(from))) {
            from++;
        }
        while (to > from && isBlank(cell.charAt(to - 1))) {
            to--;
        }
        return cell.substring(from, to);
    }

    /** Unlike {@link String#strip}, this counts the no-break spaces of pasted web pages. */
    private static boolean isBlank(char c) {
        return Character.isWhitespace(c) || Character.isSpaceChar(c);
    }

    private static int closingQuote(String text, int opening) {
        int at = text.indexOf('"', opening + 1);
        while (at > 0 && text.startsWith("\"", at + 1)) {
            at = text.indexOf('"', at + 2);
        }
        return at;
    }

    private void add(int line, List<String> cells) {
        String first = cells.isEmpty() ? "" : cells.getFirst();
        // A cell of nothing but # heads a column of row numbers.
        boolean isComment = first.startsWith("#")
                && !WrittenNumbers.isMissing(first)
                && (first.length() > 1 || separator == ' ' || cells.size() == 1);
        if (!isComment && !cells.stream().allMatch(String::isEmpty)) {
            rows.add(new Row(line, cells));
        }
    }
}
