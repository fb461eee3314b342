package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads CSV or pasted numbers as a matrix: in f64, or in the format that the user states. */
public final class Csv {
    public static final int MAX_BYTES = 32_000_000;

    /** In the order of preference. */
    private static final String SEPARATORS = "\t;|, ";

    private static final String[] SEPARATOR_NAMES = {"tab", "semicolon", "bar", "comma", "blank"};
    private static final Pattern DECLARED_SEPARATOR = Pattern.compile("(?i)sep=([^\"\\w\\s]).*");
    private static final Pattern CONTROL = Pattern.compile("[\\x01-\\x08\\x0e-\\x1f]");
    private static final int TEXT_SAMPLE_BYTES = 4096;

    private Csv() {}

    /** Whether the start of a file has none of the control characters that binary data is full of. */
    public static boolean isText(MemorySegment bytes, Description description) {
        return sheet(bytes.asSlice(0, Math.min(bytes.byteSize(), TEXT_SAMPLE_BYTES)), description).sample().stream()
                .noneMatch(row -> CONTROL.matcher(row.text).find());
    }

    /** The values go into {@code memory}, and nothing else of any size is kept. */
    public static Tensor read(
            MemorySegment bytes, Description description, String file, SegmentAllocator memory, List<String> notes) {
        try {
            if (bytes.byteSize() > MAX_BYTES) {
                throw new BadInputException("text is read up to " + MAX_BYTES + " bytes: save it with numpy.save");
            }
            description.allowOnly("text", "decimal", "skip", "separator", "labels", "encoding");
            Sheet sheet = sheet(bytes, description);
            Tensor values = PrintedArray.isIn(sheet)
                    ? PrintedArray.read(sheet, memory)
                    : table(sheet, description).read(memory, note -> notes.add(file + ": " + note));
            return description.format() == null ? values : stored(values, description.format());
        } catch (BadInputException e) {
            throw new BadInputException("cannot read " + file + " as a table of numbers: " + e.getMessage(), e);
        }
    }

    private static Sheet sheet(MemorySegment bytes, Description description) {
        String encoding = description
                .choice("encoding", "utf-8", "utf-16le", "utf-16be", "windows-1252")
                .orElse("utf-8");
        return new Sheet(bytes, Charset.forName(encoding), '\t', description.count("skip"));
    }

    private static NumberTable table(Sheet text, Description options) {
        WrittenNumbers mark = options.choice("decimal", "point", "comma")
                .map(name -> name.equals("point") ? WrittenNumbers.POINT : WrittenNumbers.COMMA)
                .orElse(null);
        Optional<Sheet> stated = options.choice("separator", SEPARATOR_NAMES)
                .map(name ->
                        text.with(SEPARATORS.charAt(List.of(SEPARATOR_NAMES).indexOf(name))))
                .or(() -> declared(text));
        Sheet sheet = stated.orElseGet(() -> likeliest(text, mark == WrittenNumbers.COMMA));
        NumberTable table = new NumberTable(sheet, options, new Commas(mark));
        return stated.isEmpty() && sheet.separator() == ',' && !table.hasFullHeader() && table.commas.cutNumbersApart()
                ? new NumberTable(text, options, new Commas(mark))
                : table;
    }

    /** Excel's first line, such as {@code sep=;}. */
    private static Optional<Sheet> declared(Sheet text) {
        return text.sample().stream()
                .limit(1)
                .flatMap(row -> DECLARED_SEPARATOR
                        .matcher(row.first)
                        .results()
                        .map(line -> new Sheet(
                                text.bytes(), text.encoding(), line.group(1).charAt(0), row.line)))
                .findFirst();
    }

    /** Counts first the rows that come apart into nothing but numbers and perhaps a label, and then all numbers. */
    private static Sheet likeliest(Sheet text, boolean commaIsDecimal) {
        return SEPARATORS
                .chars()
                .mapToObj(separator -> text.with((char) separator))
                .map(sheet -> Map.entry(
                        sheet,
                        sheet.sample().stream()
                                .filter(row -> row.width > 1 && row.numbers > 0)
                                .filter(row -> !commaIsDecimal || sheet.separator() != ',' || row.quoted > 0)
                                .mapToLong(row -> row.numbers + (Cells.isLabel(row.first) ? 1 : 0) == row.filled
                                        ? 1L << 32
                                        : row.numbers)
                                .sum()))
                .max(Map.Entry.comparingByValue())
                .orElseThrow()
                .getKey();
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
