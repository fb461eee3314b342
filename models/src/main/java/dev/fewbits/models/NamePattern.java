package dev.fewbits.models;

import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.TensorDescription;
import dev.fewbits.checkpoints.model.Tower;
import dev.fewbits.formats.BadInputException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A pattern for tensors: text that a name contains, a glob for the whole name, {@code re:} and a regular expression, or
 * {@code role:} and a role or a tower.
 */
record NamePattern(String text, Predicate<String> test) {
    private static final String ROLE = "role:";

    /** Each of the patterns, which commas separate outside a regular expression. */
    static List<NamePattern> each(List<String> patterns, ModelDescription model) {
        return patterns.stream()
                .flatMap(pattern -> pattern.startsWith("re:")
                        ? Stream.of(pattern)
                        : Arrays.stream(pattern.split(",", -1)).map(String::strip))
                .filter(pattern -> !pattern.isEmpty())
                .map(pattern ->
                        new NamePattern(pattern, pattern.startsWith(ROLE) ? byRole(pattern, model) : byName(pattern)))
                .toList();
    }

    static Predicate<String> anyOf(List<String> patterns, ModelDescription model) {
        List<NamePattern> each = each(patterns, model);
        return name -> each.stream().anyMatch(pattern -> pattern.test.test(name));
    }

    private static Predicate<String> byRole(String pattern, ModelDescription model) {
        String word = pattern.substring(ROLE.length()).strip().toLowerCase(Locale.ROOT);
        Object wanted = Stream.<Object>concat(Stream.of(Role.values()), Stream.of(Tower.values()))
                .filter(kind -> word.equals(kind.toString()) || word.equals(kind + "s"))
                .findFirst()
                .orElseThrow(() -> new BadInputException("'" + pattern + "' names no role: use one of "
                        + List.of(Role.values()) + ", or a tower of " + List.of(Tower.values())));
        return name -> wanted instanceof Role
                ? model.of(name).role().equals(wanted)
                : model.of(name).tower().equals(Optional.of(wanted));
    }

    private static Predicate<String> byName(String pattern) {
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

    /**
     * The tensors that it asks for in particular, among those that are usually left alone. A pattern that also matches
     * ordinary layers is too broad for that, unless it spells the role out, as {@code embed} does.
     */
    Stream<String> singlesOut(List<String> names, ModelDescription model) {
        List<String> matched = names.stream().filter(test).toList();
        List<TensorDescription> ordinary = matched.stream()
                .map(model::of)
                .filter(tensor -> tensor.role().isQuantizedByDefault())
                .toList();
        boolean keepsToTowers =
                ordinary.stream().allMatch(tensor -> tensor.tower().isPresent());
        return matched.stream().filter(name -> {
            TensorDescription tensor = model.of(name);
            boolean roleIsAsked = tensor.role().isQuantizedByDefault() || ordinary.isEmpty() || spells(tensor.role());
            return roleIsAsked && (tensor.tower().isEmpty() || keepsToTowers);
        });
    }

    private boolean spells(Role role) {
        return text.contains(role == Role.EMBEDDING ? "embed" : role.toString());
    }
}
