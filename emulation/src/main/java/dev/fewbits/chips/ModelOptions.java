package dev.fewbits.chips;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Labels;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** The options of a matrix model as text. Reading one that has its usual value drops it, which leaves the shortest form. */
final class ModelOptions {
    static final List<String> KEYS = List.of(
            "inputs",
            "scales",
            "sum",
            "step",
            "group",
            "k-order",
            "bits",
            "group-bits",
            "c-bits",
            "cut",
            "join",
            "drop",
            "sum-bits",
            "round",
            "result",
            "flush",
            "lowest",
            "overflow",
            "nan");

    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,4}");

    private final Map<String, String> values = new TreeMap<>(Comparator.comparingInt(KEYS::indexOf));

    private ModelOptions() {}

    static ModelOptions parse(String text) {
        List<String> parts = List.of(text.toLowerCase(Locale.ROOT).split("/", -1));
        if (!parts.getFirst().strip().equals(MatrixModel.NAME)) {
            throw new BadInputException("a matrix model starts with " + MatrixModel.NAME + ", not '" + text + "'");
        }
        ModelOptions options = new ModelOptions();
        for (String part : parts.subList(1, parts.size())) {
            String[] option = part.split("=", 2);
            if (option.length < 2 || !KEYS.contains(option[0].strip())) {
                throw new BadInputException("unknown option '" + part + "': a matrix model has " + KEYS);
            }
            if (options.values.put(option[0].strip(), option[1].strip()) != null) {
                throw new BadInputException(option[0] + "= is given twice");
            }
        }
        return options;
    }

    /** A copy with other values. An empty one removes its option. */
    ModelOptions with(String changes) {
        ModelOptions changed = parse(MatrixModel.NAME + "/" + changes);
        values.forEach(changed.values::putIfAbsent);
        changed.values.values().removeIf(String::isEmpty);
        return changed;
    }

    boolean has(String key) {
        return values.containsKey(key);
    }

    private String text(String key, String usual) {
        values.remove(key, usual);
        return values.getOrDefault(key, usual);
    }

    int number(String key, int least, int most) {
        if (!has(key)) {
            throw new BadInputException("a matrix model needs " + key + "=");
        }
        return wholeNumber(key, text(key, ""), least, most);
    }

    int number(String key, int least, int most, int usual) {
        values.remove(key, String.valueOf(usual));
        return has(key) ? number(key, least, most) : usual;
    }

    /** The first choice is the usual one. */
    <E extends Enum<E>> E choice(String key, E[] choices) {
        return Labels.parse(key, text(key, choices[0].toString()), choices);
    }

    /** Whether an option that has two values has the unusual one. */
    boolean is(String key, String unusual, String usual) {
        String value = text(key, usual);
        if (!value.equals(usual) && !value.equals(unusual)) {
            throw new BadInputException(key + "= takes " + usual + " or " + unusual + ", not '" + value + "'");
        }
        return value.equals(unusual);
    }

    /** The parts between dots. */
    List<String> words(String key, String usual) {
        String value = text(key, usual);
        return has(key) || !usual.isEmpty() ? List.of(value.split("\\.", -1)) : List.of();
    }

    List<Integer> numbers(String key, String usual, int most) {
        return words(key, usual).stream()
                .map(word -> wholeNumber(key, word, 1, most))
                .toList();
    }

    private static int wholeNumber(String key, String value, int least, int most) {
        if (!NUMBER.matcher(value).matches() || Integer.parseInt(value) < least || Integer.parseInt(value) > most) {
            throw new BadInputException(
                    key + "= takes a whole number from " + least + " to " + most + ", not '" + value + "'");
        }
        return Integer.parseInt(value);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(MatrixModel.NAME);
        values.forEach((key, value) -> text.append('/').append(key).append('=').append(value));
        return text.toString();
    }
}
