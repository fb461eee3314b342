package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.formats.BadInputException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** A regular expression from a config, matched at the start of a name as Python's {@code re.match} does. */
public final class ConfigPattern {
    private static final int MAX_STEPS = 1_000_000;

    private static final Pattern WILDCARD_PIECE = Pattern.compile("\\[!?[\\w,.-]+]|\\p{Punct}");

    private final Pattern pattern;

    public ConfigPattern(String regex) {
        try {
            pattern = Pattern.compile(regex.replace("(?P<", "(?<"));
        } catch (PatternSyntaxException e) {
            throw new NotReadException(
                    "its config has the pattern '" + regex + "', which is no regular expression in Java");
        }
    }

    public static boolean hasWildcard(String text) {
        return text.contains("*") || text.contains("?") || text.contains("[");
    }

    /** A pattern for whole names, as Python's {@code fnmatch} reads it. */
    static ConfigPattern ofWildcards(String text) {
        return new ConfigPattern(WILDCARD_PIECE
                        .matcher(text)
                        .replaceAll(piece -> Matcher.quoteReplacement(
                                switch (piece.group()) {
                                    case "*" -> ".*";
                                    case "?" -> ".";
                                    case String set when set.length() > 1 -> set.replaceFirst("^\\[!", "[^");
                                    case String other -> "\\" + other;
                                }))
                + "$");
    }

    public boolean matches(String name) {
        try {
            return pattern.matcher(new Metered(name)).lookingAt();
        } catch (StackOverflowError e) {
            throw new Runaway("the config's pattern '" + pattern + "' nests too deeply on '" + name + "'");
        }
    }

    /** A name that counts its reads, so that a pattern which backtracks without end is refused. */
    private final class Metered implements CharSequence {
        private final String name;
        private int steps;

        Metered(String name) {
            this.name = name;
        }

        @Override
        public char charAt(int index) {
            if (++steps > MAX_STEPS) {
                throw new Runaway("the config's pattern '" + pattern + "' takes too long on '" + name + "'");
            }
            return name.charAt(index);
        }

        @Override
        public int length() {
            return name.length();
        }

        @Override
        public CharSequence subSequence(int start, int end) {
            return name.subSequence(start, end);
        }

        @Override
        public String toString() {
            return name;
        }
    }

    /** Ends the reading of the whole checkpoint, since every layer would take as long. */
    static final class Runaway extends BadInputException {
        private static final long serialVersionUID = 1L;

        Runaway(String message) {
            super(message + ": simplify it");
        }
    }
}
