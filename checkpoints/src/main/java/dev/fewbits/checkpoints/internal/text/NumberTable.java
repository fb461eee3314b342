package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The numbers among a sheet's headings, labels and footers. One pass finds where they are, and a second reads them. */
final class NumberTable {
    private static final Pattern SUMMARY = Pattern.compile("(?i)(grand |sub)?(total|sum|mean|average)s?:?");
    private static final Pattern ROW_NUMBER = Pattern.compile("\\d{1,18}");

    final Commas commas;
    private final Sheet sheet;
    private final Description options;
    private final Headings headings;
    private final BitSet withLabels = new BitSet();
    private final BitSet withValues = new BitSet();
    private Cells first = new Cells(0);
    private Cells last = first;
    private @Nullable Cells footer;
    private long rows;
    private long gap;
    private boolean startsWithIntegers = true;
    private boolean startsRising = true;
    private boolean startsQuoted = true;
    private boolean laterHasInteger;
    private boolean laterHasFraction;

    NumberTable(Sheet sheet, Description options, Commas commas) {
        this.sheet = sheet;
        this.options = options;
        this.commas = commas;
        headings = new Headings(sheet);
        sheet.forEach(this::survey);
        if (rows == 0) {
            throw new BadInputException("it holds no numbers");
        }
    }

    private void survey(Cells row) {
        if (rows == 0 ? headings.take(row) : headings.repeats(row)) {
            return;
        }
        if (Headings.isText(row)) {
            footer = footer == null ? row : footer;
            return;
        }
        if (footer != null) {
            throw new BadInputException(
                    Cells.describe(footer.first, footer.line) + " is no number, and lies among numbers: delete it, "
                            + "or if the table starts below it add ::skip=" + footer.line + " to the name");
        }
        boolean isInteger = ROW_NUMBER.matcher(row.first).matches();
        startsWithIntegers &= isInteger;
        startsRising &= startsWithIntegers && (rows == 0 || Long.parseLong(row.first) > Long.parseLong(last.first));
        startsQuoted &= row.startsQuoted && row.quoted == row.labels + 1;
        if (rows++ == 0) {
            first = row;
        } else {
            laterHasInteger |= isInteger;
            laterHasFraction |= row.first.contains(".");
            gap = gap == 0 && row.line > last.line + 1 ? last.line + 1 : gap;
        }
        last = row;
        commas.seeRow(row);
        row.forEach((cell, column) -> {
            if (!cell.isEmpty()) {
                (row.labels > 0 && Cells.isLabel(cell) ? withLabels : withValues).set(column);
                commas.seeCell(cell, row.line);
            }
        });
    }

    /** Whether a header names as many columns as the first row has. */
    boolean hasFullHeader() {
        return headings.header(first)
                .filter(header -> header.filled == first.filled)
                .isPresent();
    }

    Tensor read(SegmentAllocator memory, Consumer<String> notes) {
        requireNoColumnNumbers();
        BitSet kept = columnsOfNumbers(notes);
        tell(kept, notes);
        WrittenNumbers written = commas.decimalMark();
        int width = kept.cardinality();
        if (rows * width > sheet.bytes().byteSize()) {
            throw new BadInputException("its rows are of very different lengths: give every row the same length");
        }
        Tensor tensor = Tensor.allocate(Formats.F64, memory, rows, width);
        ByteBuffer values = tensor.data().asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
        sheet.forEach(row -> {
            if (row.line >= first.line && row.line <= last.line && !headings.repeats(row)) {
                row.forEach((cell, column) -> {
                    if (kept.get(column)) {
                        values.putDouble(written.valueOn(row.line, cell));
                    }
                });
                if (row.width < kept.length()) {
                    throw new BadInputException("line " + row.line + " has "
                            + kept.get(0, row.width).cardinality() + " numbers, but another has " + width
                            + ": give every row the same length");
                }
            }
        });
        return tensor;
    }

    /** pandas heads unnamed columns with 0, 1, 2. It never writes 1 beside 1.5, which tells for a single column. */
    private void requireNoColumnNumbers() {
        boolean isValue = first.filled == 1 && laterHasInteger && laterHasFraction;
        if (rows > 1
                && options.option("skip").isEmpty()
                && first.filled > 0
                && first.countsFrom(0)
                && !isValue
                && !hasFullHeader()
                && !headings.namesRowNumbers(first)) {
            throw new BadInputException("line " + first.line
                    + " could be values, or number the columns: add ::skip=0 to the name for values, or ::skip="
                    + first.line + (last.filled > first.filled ? "/labels=yes" : "") + " for a heading");
        }
    }

    private BitSet columnsOfNumbers(Consumer<String> notes) {
        BitSet kept = new BitSet();
        kept.or(withValues);
        kept.or(withLabels);
        int from = Math.max(kept.nextSetBit(0), 0);
        kept.set(from, Math.max(kept.length(), from + 1));
        int all = kept.cardinality();
        // Under a header, a column of nothing but words is no damaged column of numbers.
        if (headings.header(first).isPresent()) {
            withLabels.stream().filter(column -> !withValues.get(column)).forEach(kept::clear);
        }
        if (all > 1 && startsWithLabels(from)) {
            kept.clear(from);
        }
        if (kept.isEmpty()) {
            throw new BadInputException("it holds no numbers");
        }
        if (kept.cardinality() < all) {
            last.forEach((cell, _) -> requireNoSummary(cell));
            notes.accept("left out " + (all - kept.cardinality()) + " of " + all + " columns for holding labels");
        }
        return kept;
    }

    private boolean startsWithLabels(int column) {
        Optional<String> stated = options.choice("labels", "yes", "no");
        if (stated.isPresent() || !withValues.get(column)) {
            return stated.map("yes"::equals).orElse(rows > 1);
        }
        boolean isNamedSo = headings.namesRowNumbers(first);
        if (startsWithIntegers && (isNamedSo || startsQuoted)) {
            return true;
        }
        // R, and print() in pandas, give the row names no heading. A title may be as long by chance.
        if (isNamedSo
                || (startsRising
                        && headings.header(first)
                                .filter(header -> header.filled == first.filled - 1)
                                .isPresent())) {
            throw new BadInputException(
                    "its first column could be values, or name the rows: add ::labels=no to the name for values, or ::labels=yes for names");
        }
        return false;
    }

    private void requireNoSummary(String label) {
        if (SUMMARY.matcher(label).matches()) {
            throw new BadInputException("line " + last.line + " is a " + label + " row: delete it");
        }
    }

    private void tell(BitSet kept, Consumer<String> notes) {
        List<Long> lines = Stream.concat(
                        headings.lines().stream().limit(10),
                        Stream.ofNullable(footer).map(row -> row.line))
                .toList();
        if (!lines.isEmpty()) {
            notes.accept("skipped the text on line" + (lines.size() > 1 ? "s " : " ")
                    + lines.stream().map(String::valueOf).collect(Collectors.joining(", ")));
        }
        headings.header(first)
                .ifPresent(header -> header.forEach((name, column) -> {
                    if (!name.isEmpty() && column >= Math.max(withValues.length(), withLabels.length())) {
                        notes.accept("the column '" + name + "' has no values");
                    }
                }));
        if (gap > 0 && kept.cardinality() == 1) {
            notes.accept("line " + gap + " has no number and is left out; if a value is missing there, write nan");
        }
    }
}
