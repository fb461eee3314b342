package dev.fewbits.checkpoints.internal.text;

import de.siegmar.fastcsv.reader.CsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import de.siegmar.fastcsv.reader.RecordType;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * The rows of a text under one separator, without blank rows and comments. They are parsed anew for each pass.
 *
 * @param encoding that of a text without a byte order mark
 * @param separator a space stands for any run of blanks
 * @param skipped how many lines at the start are left out
 */
record Sheet(MemorySegment bytes, Charset encoding, char separator, long skipped) {
    private static final int SAMPLE_BYTES = 1 << 18;
    private static final Pattern INVISIBLE = Pattern.compile("[\\ufeff\\u200b\\u200e\\u200f\\x1a]");
    private static final Pattern BLANKS_AT_ENDS = Pattern.compile("^\\h++|(?<!\\h)\\h++$");
    private static final Pattern CODE_FENCE = Pattern.compile("```\\w*");

    Sheet with(char other) {
        return new Sheet(bytes, encoding, other, skipped);
    }

    void forEach(Consumer<Cells> visitor) {
        try {
            read(bytes, visitor);
        } catch (CsvParseException e) {
            throw new BadInputException(
                    "its quotes or its cells are broken: "
                            + Objects.requireNonNullElse(e.getCause(), e).getMessage(),
                    e);
        }
    }

    /** The rows at the start. */
    List<Cells> sample() {
        List<Cells> rows = new ArrayList<>();
        try {
            read(bytes.asSlice(0, Math.min(bytes.byteSize(), SAMPLE_BYTES)), rows::add);
        } catch (CsvParseException _) {
            // The sample ends within quotes, or this is not the separator.
        }
        return bytes.byteSize() > SAMPLE_BYTES && rows.size() > 1 ? rows.subList(0, rows.size() - 1) : rows;
    }

    private void read(MemorySegment part, Consumer<Cells> visitor) {
        try (CsvReader<Cells> rows = CsvReader.builder()
                .detectBomHeader(true)
                .fieldSeparator(separator)
                .trimWhitespacesAroundQuotes(separator != ' ' && separator != '\t')
                .allowUnclosedQuote(false)
                .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
                .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
                .build(new RowBuilder(), InputFiles.stream(part), encoding)) {
            for (Cells row : rows) {
                // pandas writes a NaN in a single column as "", which is no blank row.
                boolean isBlank = row.filled == 0 && (row.quoted == 0 || row.width > 1);
                if (row.line > skipped && !isBlank && !isComment(row)) {
                    visitor.accept(row);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean isComment(Cells row) {
        // A cell of nothing but # heads a column of row numbers.
        return row.first.startsWith("#")
                ? row.firstColumn == 0
                        && !Cells.isMissing(row.first)
                        && (row.first.length() > 1 || separator == ' ' || row.width == 1)
                : row.first.startsWith("`") && CODE_FENCE.matcher(row.first).matches();
    }

    /** Takes out what pasting brings along, and turns the signs and digits of other keyboards into plain ones. */
    private static String plain(String cell) {
        if (cell.chars().allMatch(c -> c >= ' ' && c <= '~')) {
            return cell.strip();
        }
        StringBuilder plain = new StringBuilder();
        INVISIBLE
                .matcher(cell)
                .replaceAll("")
                .chars()
                .forEach(c -> plain.append((char)
                        (c == '\u2212'
                                ? '-'
                                : c == Cells.BETWEEN
                                        ? '\u0001'
                                        : c >= '\uff0b' && c <= '\uff19' ? c - '\uff10' + '0' : c)));
        return BLANKS_AT_ENDS.matcher(plain).replaceAll("").strip();
    }

    private final class RowBuilder extends CsvCallbackHandler<Cells> {
        private Cells row = new Cells(0);

        @Override
        protected void beginRecord(long line) {
            row = new Cells(line);
        }

        @Override
        protected void addField(char[] buffer, int offset, int length, boolean quoted) {
            String field = new String(buffer, offset, length);
            if (separator != ' ' || quoted) {
                String cell = plain(field);
                row.isPadded |= field.startsWith(" ") || field.endsWith(" ");
                row.add(cell, quoted);
            } else {
                Arrays.stream(field.split("\t", -1))
                        .map(Sheet::plain)
                        .filter(cell -> !cell.isEmpty())
                        .forEach(cell -> row.add(cell, false));
            }
        }

        @Override
        protected void setComment(char[] buffer, int offset, int length) {
            throw new IllegalStateException("comments are found among the rows");
        }

        @Override
        protected void setEmpty() {
            // The row has no cells, and is left out as blank.
        }

        @Override
        protected RecordType getRecordType() {
            return RecordType.DATA;
        }

        @Override
        protected int getFieldCount() {
            return row.width;
        }

        @Override
        protected Cells buildRecord() {
            return row;
        }
    }
}
