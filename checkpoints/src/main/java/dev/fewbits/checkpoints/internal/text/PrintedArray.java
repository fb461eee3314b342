package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.nio.ByteOrder;
import java.util.function.DoubleConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** An array of one or two axes, as Python, NumPy and PyTorch print it. */
final class PrintedArray {
    private static final Pattern START = Pattern.compile(
            "(Parameter containing: )?(\\w++ ?= ?)?([\\w.]++\\()?\\[[ \\[]*+([-+.\\d]|nan|inf)",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern BETWEEN_ROWS = Pattern.compile("[ ,)]*+([\\w.]++\\()?");
    private static final Pattern END = Pattern.compile("[ ,);]*+(\\w++=.*)?");

    private final DoubleConsumer values;
    private final StringBuilder word = new StringBuilder();
    private long line;
    private int depth;
    private int axes;
    private boolean expectsNumber;
    private long rows;
    private long columns;
    private long inRow;

    private PrintedArray(Sheet sheet, DoubleConsumer values) {
        this.values = values;
        sheet.with(',').forEach(row -> {
            line = row.line;
            row.text.chars().forEach(c -> take(c == Cells.BETWEEN ? ',' : (char) c));
            take(' ');
        });
        if (depth != 0) {
            throw new BadInputException("its brackets do not pair up: paste the whole array");
        }
        requireOutside(END);
    }

    static boolean isIn(Sheet sheet) {
        return START.matcher(sheet.with(',').sample().stream()
                        .limit(3)
                        .map(row -> row.joined(','))
                        .collect(Collectors.joining(" ")))
                .lookingAt();
    }

    static Tensor read(Sheet sheet, SegmentAllocator memory) {
        PrintedArray counted = new PrintedArray(sheet, _ -> {});
        Tensor tensor = Tensor.allocate(Formats.F64, memory, counted.rows, counted.columns);
        new PrintedArray(sheet, tensor.data().asByteBuffer().order(ByteOrder.LITTLE_ENDIAN)::putDouble);
        return tensor;
    }

    private void take(char c) {
        if (c == '[') {
            open();
        } else if (depth == 0 || (c != ']' && c != ',' && c > ' ')) {
            word.append(c);
        } else {
            endWord();
            if (c == ',' && expectsNumber) {
                throw new BadInputException("line " + line + " has an empty cell: write 0 or nan there");
            }
            expectsNumber = c != ']' && (expectsNumber || (c == ',' && depth == axes));
            if (c == ']' && depth-- == axes) {
                endRow();
            }
        }
    }

    private void open() {
        if (rows > 0 || depth > 0) {
            requireOutside(BETWEEN_ROWS);
        }
        word.setLength(0);
        axes = rows == 0 && inRow == 0 ? depth + 1 : axes;
        if (++depth > Math.min(axes, 2) || (depth == 1 && axes == 2)) {
            throw new BadInputException("it has more than two axes, or several arrays: save them with numpy.save");
        }
        expectsNumber = depth == axes;
    }

    private void endWord() {
        if (word.indexOf("...") >= 0) {
            throw new BadInputException(
                    "'...' stands for values that were not printed: save the array with numpy.save");
        }
        if (!word.isEmpty() && depth == axes) {
            values.accept(WrittenNumbers.POINT.valueOn(line, word.toString()));
            inRow++;
            expectsNumber = false;
        } else {
            requireOutside(BETWEEN_ROWS);
        }
        word.setLength(0);
    }

    private void endRow() {
        if (rows++ > 0 && inRow != columns) {
            throw new BadInputException("the row that ends on line " + line + " has " + inRow
                    + " numbers, but the first has " + columns + ": give every row the same length");
        }
        columns = inRow;
        inRow = 0;
    }

    private void requireOutside(Pattern allowed) {
        if (!word.isEmpty() && !allowed.matcher(word).matches()) {
            throw new BadInputException(
                    Cells.describe(word.toString().strip(), line) + " is no part of the array: delete it");
        }
    }
}
