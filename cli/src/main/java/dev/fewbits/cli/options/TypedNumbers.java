package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.internal.text.WrittenNumbers;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Reads values and codes as people type or paste them. */
public final class TypedNumbers {
    private static final Pattern DECIMAL_COMMA =
            Pattern.compile("[^.]*\\d,\\d[^.]*|.*\\d\\.\\d{3},\\d+|[+-]?\\d{1,3}(,\\d{3})+\\.\\d*");

    private TypedNumbers() {}

    /** The numbers in the arguments, which may be a pasted list with brackets and commas. */
    public static List<String> split(List<String> arguments) {
        List<String> words = new ArrayList<>();
        for (String argument : arguments) {
            for (String word : argument.replace('\u2212', '-')
                    .replaceAll("(?i)(?<=nan)\\(\\w*\\)", "")
                    .split("[\\s\\u00a0;\\[\\]()]+", -1)) {
                if (DECIMAL_COMMA.matcher(word).matches()) {
                    throw new BadInputException("'" + word
                            + "' could be one number or several: write a decimal point, and spaces between numbers");
                }
                Arrays.stream(word.split(",", -1))
                        .filter(part -> !part.isEmpty())
                        .forEach(words::add);
            }
        }
        if (words.isEmpty()) {
            throw new BadInputException("there is no value to cast: give one, such as 0.3");
        }
        return words;
    }

    /** The nearest double. */
    public static double value(String word) {
        if (WrittenNumbers.POINT.reads(word)) {
            return WrittenNumbers.POINT.value(word);
        }
        throw new BadInputException(
                word.startsWith("--")
                        ? "unknown option '" + word + "': see 'fewbits cast --help'"
                        : "'" + word
                                + "' is no number: write one such as -1.5, 3e-4, inf or nan, or add --decode if it is a code");
    }

    /** A code in decimal, or after 0x or 0b in hexadecimal or binary. */
    public static long code(String word, Format format) {
        String text = word.toLowerCase(Locale.ROOT).replace("_", "");
        int radix = text.startsWith("0x") ? 16 : text.startsWith("0b") ? 2 : 10;
        String refusal = "'" + word + "' is no " + format + " code: write a whole number from 0 to "
                + Long.toUnsignedString(-1L >>> (Long.SIZE - format.bits())) + ", in decimal or after 0x or 0b";
        long code;
        try {
            code = Long.parseUnsignedLong(radix == 10 ? text : text.substring(2), radix);
        } catch (NumberFormatException e) {
            throw new BadInputException(refusal, e);
        }
        if (Long.SIZE - Long.numberOfLeadingZeros(code) > format.bits()) {
            throw new BadInputException(refusal);
        }
        return code;
    }
}
