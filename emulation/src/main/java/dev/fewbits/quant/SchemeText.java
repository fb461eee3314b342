package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Reads and prints {@code BASE[/OPTION]...}, where the base is a format or a named scheme. */
final class SchemeText {
    private SchemeText() {}

    /** The lower-case base of a scheme string, with a format under its short name. */
    static String baseOf(String text) {
        String base = text.split("/", -1)[0].strip().toLowerCase(Locale.ROOT);
        if (NamedSchemes.DEFINITIONS.containsKey(base)) {
            return base;
        }
        try {
            return Format.parse(base).name();
        } catch (BadInputException e) {
            String names = "one of " + NamedSchemes.DEFINITIONS.keySet();
            boolean meantAName = base.contains(":") || base.startsWith("mx") || base.startsWith("nv") || base.isEmpty();
            throw new BadInputException(
                    meantAName
                            ? "unknown name '" + base + "': use " + names + ", or FORMAT/GRANULARITY"
                            : e.getMessage() + ". A scheme is FORMAT/GRANULARITY or " + names,
                    e);
        }
    }

    static SchemeDraft read(String text) {
        String base = baseOf(text);
        String definition = NamedSchemes.DEFINITIONS.get(base);
        SchemeDraft draft = definition == null ? new SchemeDraft(Format.parse(base)) : read(definition);
        int slash = text.indexOf('/');
        if (slash >= 0) {
            apply(draft, text.substring(slash + 1));
        }
        return draft;
    }

    static void apply(SchemeDraft draft, String options) {
        Set<String> seen = new HashSet<>();
        for (String option : options.toLowerCase(Locale.ROOT).split("/", -1)) {
            if (!seen.add(draft.set(option.strip()))) {
                throw new BadInputException("'" + option + "' sets what an earlier option set: keep one of them");
            }
        }
    }

    /** The base, followed by just the options that take it to {@code draft}. */
    static String print(String base, SchemeDraft draft) {
        SchemeDraft sofar = read(base);
        StringBuilder text = new StringBuilder(base);
        for (Map.Entry<String, String> option : draft.options().entrySet()) {
            if (!option.getValue().equals(sofar.options().get(option.getKey()))) {
                sofar.set(option.getValue());
                text.append('/').append(option.getValue());
            }
        }
        return text.toString();
    }
}
