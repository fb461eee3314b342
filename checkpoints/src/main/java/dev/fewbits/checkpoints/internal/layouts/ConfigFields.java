package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the values of a quantization config. One that fewbits does not know is refused by name. */
final class ConfigFields {
    private static final Pattern WHOLE_NUMBER = Pattern.compile("-?\\d{1,9}");

    private ConfigFields() {}

    static NotReadException unknown(String setting, String value, Collection<String> known) {
        return new NotReadException("its config has the " + setting + " '" + value + "', and fewbits reads " + known);
    }

    /** A setting that must be one of a few words, or is taken as the first of them if it is absent. */
    static String oneOf(JsonNode settings, String setting, String... known) {
        String value = settings.hasNonNull(setting) ? word(settings.get(setting)) : known[0];
        return Arrays.stream(known)
                .filter(value::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> unknown(setting, value, List.of(known)));
    }

    /** A whole number that the config must state, under one of these names. */
    static int number(JsonNode settings, String... names) {
        return Arrays.stream(names)
                .map(name -> word(settings.path(name)))
                .filter(WHOLE_NUMBER.asMatchPredicate())
                .findFirst()
                .map(Integer::parseInt)
                .orElseThrow(() -> new NotReadException("its config gives no whole number as " + names[0]));
    }

    /** Python's loaders take 4.0 and "4" for 4. */
    static String word(JsonNode value) {
        String text = value.asText().strip();
        return text.endsWith(".0") ? text.substring(0, text.length() - 2) : text;
    }

    /** The granularity {@code block=RxC} from a config's pair of numbers. */
    static String block(JsonNode size) {
        Matcher pair =
                Pattern.compile("\\[?(\\d+)[,x](\\d+)]?").matcher(size.isTextual() ? size.asText() : size.toString());
        if (!pair.matches()) {
            throw new NotReadException("its config gives the block size '" + size + "', which is no pair of numbers");
        }
        return "block=" + pair.group(1) + "x" + pair.group(2);
    }

    /** These settings, each from a layer's own if it has it, and otherwise from the general ones. */
    static JsonNode overridden(JsonNode general, JsonNode own, String... keys) {
        ObjectNode merged = JsonNodeFactory.instance.objectNode();
        Arrays.stream(keys).forEach(key -> merged.set(key, own.has(key) ? own.get(key) : general.get(key)));
        return merged;
    }

    /** Whether a value says more than that there is nothing. */
    static boolean isSet(JsonNode value) {
        return value.isContainerNode()
                ? value.valueStream().anyMatch(ConfigFields::isSet)
                : !Set.of("", "null", "false", "none").contains(value.asText());
    }
}
