package dev.fewbits.checkpoints.internal.text;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a user says about a file after {@code ::}: a format, {@code KEY=VALUE} options, or both, between slashes. */
public record Description(@Nullable Format format, Map<String, String> options) {
    public static final Description NONE = new Description(null, Map.of());

    public static Description parse(String text) {
        Format format = null;
        Map<String, String> options = new LinkedHashMap<>();
        List<String> parts = List.of(text.toLowerCase(Locale.ROOT).split("/", -1));
        for (int i = 0; i < parts.size(); i++) {
            String[] pair = parts.get(i).split("=", 2);
            if (pair.length == 1 && i == 0) {
                format = Format.parse(pair[0]);
            } else if (pair.length == 1 || options.put(pair[0].strip(), pair[1].strip()) != null) {
                throw new BadInputException("cannot use '" + parts.get(i) + "' in ::" + text
                        + ": write each option once, as in ::bf16/shape=128x256");
            }
        }
        return new Description(format, options);
    }

    public boolean isEmpty() {
        return format == null && options.isEmpty();
    }

    public Optional<String> option(String key) {
        return Optional.ofNullable(options.get(key));
    }

    /** The option's value, which must be one of the choices. */
    Optional<String> choice(String key, String... choices) {
        if (option(key).isPresent() && !List.of(choices).contains(options.get(key))) {
            throw new BadInputException(
                    key + "= takes one of " + List.of(choices) + ", not '" + options.get(key) + "'");
        }
        return option(key);
    }

    /** The option as a count in decimal or after 0x, or 0 if it is absent. */
    public long count(String key) {
        String text = option(key).orElse("0");
        if (!text.matches("\\d{1,18}|0x\\p{XDigit}{1,15}")) {
            throw new BadInputException(key + "= takes a whole number from 0 up, not '" + text + "'");
        }
        return text.startsWith("0x") ? Long.decode(text) : Long.parseLong(text);
    }

    /** Refuses any other option, so that none is silently ignored. */
    public void allowOnly(String kind, String... keys) {
        for (String key : options.keySet()) {
            if (!List.of(keys).contains(key)) {
                throw new BadInputException(key + "= means nothing for " + kind + ": "
                        + (keys.length == 0 ? "drop it" : "use one of " + List.of(keys)));
            }
        }
    }
}
