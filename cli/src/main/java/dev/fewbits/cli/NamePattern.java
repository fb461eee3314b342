package dev.fewbits.cli;

import dev.fewbits.formats.BadInputException;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A pattern for tensor names: text that a name contains, a glob for the whole name, or {@code re:} and a regular expression. */
final class NamePattern {
    private NamePattern() {}

    static Predicate<String> anyOf(List<String> patterns) {
        List<Predicate<String>> tests = patterns.stream()
                .flatMap(pattern -> pattern.startsWith("re:")
                        ? Stream.of(pattern)
                        : Arrays.stream(pattern.split(",", -1)).map(String::strip))
                .filter(pattern -> !pattern.isEmpty())
                .map(NamePattern::of)
                .toList();
        return name -> tests.stream().anyMatch(test -> test.test(name));
    }

    private static Predicate<String> of(String pattern) {
        if (pattern.startsWith("re:")) {
            try {
                return Pattern.compile(pattern.substring(3)).asPredicate();
            } catch (PatternSyntaxException e) {
                throw new BadInputException("'" + pattern + "' is no regular expression: " + e.getDescription(), e);
            }
        }
        if (!pattern.contains("*") && !pattern.contains("?")) {
            return name -> name.contains(pattern);
        }
        String regex = pattern.codePoints()
                .mapToObj(character ->
                        character == '*' ? ".*" : character == '?' ? "." : Pattern.quote(Character.toString(character)))
                .collect(Collectors.joining());
        return Pattern.compile(regex, Pattern.DOTALL).asMatchPredicate();
    }
}
