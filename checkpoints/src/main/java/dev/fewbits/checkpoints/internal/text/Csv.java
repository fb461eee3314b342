package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.checkpoints.internal.text.Cells.Row;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reads CSV or pasted numbers as a matrix: in f64, or in the format that the user states. */
public final class Csv {
    public static final int MAX_BYTES = 32_000_000;

    private static final Pattern WHOLE_COMMA_DIGITS = Pattern.compile("[-+]?\\d+(,\\d+([eE][-+]?\\d+)?)?");
    /** What no pair of integers is written as. */
    private static final Pattern ONLY_A_FRACTION = Pattern.compile("-0,.*|.*,0\\d.*|.*[eE].*|[^,]*");

    private Csv() {}

    public static Tensor read(MemorySegment bytes, Description description, String file, List<String> notes) {
        try {
            if (bytes.byteSize() > MAX_BYTES) {
                throw new BadInputException("text is read up to " + MAX_BYTES + " bytes: save it with numpy.save");
            }
            description.allowOnly("text", "decimal", "skip");
            Tensor values = parse(PlainText.decode(bytes), description, note -> notes.add(file + ": " + note));
            return description.format() == null ? values : stored(values, description.format());
        } catch (BadInputException e) {
            throw new BadInputException("cannot read " + file + " as a table of numbers: " + e.getMessage(), e);
        }
    }

    private static Tensor parse(String whole, Description description, Consumer<String> notes) {
        Optional<WrittenNumbers> stated = description
                .choice("decimal", "point", "comma")
                .map(mark -> mark.equals("point") ? WrittenNumbers.POINT : WrittenNumbers.COMMA);
        String text = withoutFirstLines(whole, description.count("skip")).replaceAll("(?m)^```\\w*$", "");
        Cells cells = Cells.of(text, stated.equals(Optional.of(WrittenNumbers.COMMA)));
        if (stated.isEmpty() && cells.separator == ',' && isOneColumnOfFractions(cells.rows, notes)) {
            cells = Cells.of(text, true);
        }
        List<Row> rows = NumberTable.within(cells.rows, notes);
        return values(rows, stated.orElseGet(() -> WrittenNumbers.of(rows)));
    }

    /** The lines stay as blank ones, so that the others keep their numbers. */
    private static String withoutFirstLines(String text, long count) {
        int start = 0;
        int lines = 0;
        for (; lines < count && start < text.length(); lines++) {
            int end = text.indexOf('\n', start);
            start = end < 0 ? text.length() : end + 1;
        }
        return "\n".repeat(lines) + text.substring(start);
    }

    /** Lines such as 1,5 are two columns unless something shows that they are not. */
    private static boolean isOneColumnOfFractions(List<Row> sheet, Consumer<String> notes) {
        List<Row> rows = sheet.stream()
                .filter(row -> row.cells().stream().noneMatch(WrittenNumbers::isLabel))
                .toList();
        List<String> lines =
                rows.stream().map(row -> String.join(",", row.cells())).toList();
        if (lines.isEmpty() || !lines.stream().allMatch(WHOLE_COMMA_DIGITS.asMatchPredicate())) {
            return false;
        }
        int first = sheet.indexOf(rows.getFirst());
        if (first > 0 && sheet.get(first - 1).cells().size() == 2) {
            return false;
        }
        boolean fractions = lines.stream().anyMatch(ONLY_A_FRACTION.asMatchPredicate());
        notes.accept("read '" + lines.getFirst() + "' as " + (fractions ? "one number" : "two numbers")
                + "; if that is wrong, add ::decimal=" + (fractions ? "point" : "comma") + " to the name");
        return fractions;
    }

    private static Tensor values(List<Row> rows, WrittenNumbers written) {
        int width = rows.getFirst().cells().size();
        for (Row row : rows) {
            row.cells().forEach(cell -> requireNumber(cell, row, written));
            if (row.cells().size() != width) {
                throw new BadInputException(
                        "line " + row.line() + " has " + row.cells().size() + " numbers, but line "
                                + rows.getFirst().line() + " has " + width + ": give every row the same length");
            }
        }
        double[] values = rows.stream()
                .flatMapToDouble(row -> row.cells().stream()
                        .mapToDouble(cell -> written.value(cell)
                                .orElseThrow(() -> new BadInputException("'" + cell + "' on line " + row.line()
                                        + " is beyond f64: write inf if that is meant"))))
                .toArray();
        return Tensor.of(values, rows.size(), width);
    }

    private static void requireNumber(String cell, Row row, WrittenNumbers written) {
        if (cell.isEmpty()) {
            throw new BadInputException("line " + row.line() + " has an empty cell: write 0 or nan there");
        }
        if (!written.reads(cell)) {
            throw new BadInputException("'" + (cell.length() > 40 ? cell.substring(0, 40) + "..." : cell) + "' on line "
                    + row.line() + " is no number: write one such as -1.5, 3e-4 or nan, or if the table starts below "
                    + "it add ::skip=" + row.line() + " to the name");
        }
    }

    /** Printed digits stand for the nearest value of a wide format, but a narrow one must hold them exactly. */
    private static Tensor stored(Tensor values, Format format) {
        boolean rounds = format instanceof FloatFormat && format.bits() > Byte.SIZE;
        Tensor stored = rounds ? Backends.java().run(Cast.ieee(values, format)) : values.cast(format);
        for (long i = 0; i < values.size(); i++) {
            double value = values.get(i);
            double kept = stored.get(i);
            if (kept != value && !Double.isNaN(value) && !(rounds && Double.isFinite(kept))) {
                throw new BadInputException(value + " at index " + i + " is no " + format + " value: drop ::" + format
                        + ", and quantize or cast it instead");
            }
        }
        return stored;
    }
}
