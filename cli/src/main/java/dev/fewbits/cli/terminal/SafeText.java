package dev.fewbits.cli.terminal;

import java.util.Locale;
import java.util.stream.Collectors;

/** Keeps text from files, such as tensor names, from acting on a terminal or a spreadsheet. */
public final class SafeText {
    private SafeText() {}

    /** With control, line-breaking and direction-changing characters spelled out as escapes. */
    public static String terminal(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); ) {
            int character = text.codePointAt(i);
            i += Character.charCount(character);
            switch (Character.getType(character)) {
                case Character.CONTROL,
                        Character.FORMAT,
                        Character.LINE_SEPARATOR,
                        Character.PARAGRAPH_SEPARATOR,
                        Character.SURROGATE -> safe.append(String.format(Locale.ROOT, "\\u%04x", character));
                default -> safe.appendCodePoint(character);
            }
        }
        return safe.toString();
    }

    /** As {@link #terminal}, for a message of several lines. */
    static String lines(String text) {
        return text.lines().map(SafeText::terminal).collect(Collectors.joining(System.lineSeparator()));
    }

    /** One CSV field. An apostrophe goes before text that a spreadsheet would run as a formula. */
    static String csv(String text) {
        String safe = terminal(text);
        if (!safe.isBlank() && "=+-@".indexOf(safe.strip().charAt(0)) >= 0) {
            safe = "'" + safe;
        }
        return safe.contains(",") || safe.contains("\"") || safe.contains(";")
                ? '"' + safe.replace("\"", "\"\"") + '"'
                : safe;
    }
}
