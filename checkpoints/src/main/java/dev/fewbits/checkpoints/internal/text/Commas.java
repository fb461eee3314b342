package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds out what the commas of a table mean. Where they can mean two things, it refuses and names the option. */
final class Commas {
    /** What no pair of numbers is written as. */
    private static final Pattern ONLY_A_FRACTION = Pattern.compile("-0,\\d+|[-+]?\\d+,0\\d+([eE][-+]?\\d+)?");

    private static final int MOST_CELLS_OF_A_NUMBER = 8;

    private final @Nullable WrittenNumbers stated;
    private @Nullable String needsComma;
    private @Nullable String needsPoint;
    private @Nullable String eitherWay;
    private @Nullable String splitNumber;
    private boolean linesAreNumbers = true;
    private boolean hasFraction;

    Commas(@Nullable WrittenNumbers stated) {
        this.stated = stated;
    }

    void seeCell(String cell, long line) {
        boolean hasComma = cell.indexOf(',') >= 0;
        if (hasComma ? needsComma != null : needsPoint != null || cell.indexOf('.') < 0) {
            return;
        }
        boolean point = WrittenNumbers.POINT.reads(cell);
        boolean comma = WrittenNumbers.COMMA.reads(cell);
        if (comma && !point && needsComma == null) {
            needsComma = Cells.describe(cell, line);
        } else if (point && !comma && needsPoint == null) {
            needsPoint = Cells.describe(cell, line);
        } else if (point && hasComma && eitherWay == null) {
            eitherWay = Cells.describe(cell, line);
        }
    }

    /** Takes a row that was cut at its commas. */
    void seeRow(Cells row) {
        String line = linesAreNumbers && row.width <= MOST_CELLS_OF_A_NUMBER && !row.isPadded && row.quoted == 0
                ? row.joined(',')
                : "";
        linesAreNumbers = !line.isEmpty() && (stated == null ? WrittenNumbers.isNumber(line) : stated.reads(line));
        if (linesAreNumbers && row.width > 1) {
            splitNumber = splitNumber == null ? Cells.describe(line, row.line) : splitNumber;
            hasFraction |= ONLY_A_FRACTION.matcher(line).matches();
        }
    }

    /** Whether each line is one number, though it was cut at its commas. */
    boolean cutNumbersApart() {
        if (linesAreNumbers && splitNumber != null && !hasFraction) {
            throw new BadInputException(
                    splitNumber + " could be one number or two: add ::separator=comma to the name for two, "
                            + "::decimal=comma for one with a decimal comma, or ::separator=tab for one with a thousands mark");
        }
        return linesAreNumbers && hasFraction;
    }

    /** The one way in which every cell reads. Where both do, the point wins unless a comma makes that matter. */
    WrittenNumbers decimalMark() {
        if (stated != null) {
            return stated;
        }
        if (needsComma != null && needsPoint != null) {
            throw new BadInputException(needsComma + " has a decimal comma, but " + needsPoint
                    + " a decimal point: write all numbers alike");
        }
        if (needsComma == null && needsPoint == null && eitherWay != null) {
            throw new BadInputException("the comma of " + eitherWay + " may be decimal or mark thousands: "
                    + "add ::decimal=comma or ::decimal=point to the file's name");
        }
        return needsComma != null ? WrittenNumbers.COMMA : WrittenNumbers.POINT;
    }
}
