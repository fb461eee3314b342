package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;

/** The modules that a config leaves unquantized: names, wildcards and {@code re:} patterns. */
final class SkipList {
    private final NavigableSet<String> names = new TreeSet<>();
    private final List<ConfigPattern> patterns = new ArrayList<>();

    SkipList(JsonNode settings, String... keys) {
        for (String key : keys) {
            for (JsonNode entry : settings.path(key)) {
                String text = entry.asText();
                names.add(text);
                if (text.startsWith("re:")) {
                    patterns.add(new ConfigPattern(text.substring("re:".length())));
                } else if (ConfigPattern.hasWildcard(text)) {
                    patterns.add(ConfigPattern.ofWildcards(text));
                }
            }
        }
    }

    boolean lists(String module) {
        return names.contains(module) || patterns.stream().anyMatch(pattern -> pattern.matches(module));
    }

    /** As transformers reads {@code modules_to_not_convert}: an entry may also name a parent, or the end of the name. */
    boolean listsWithParents(String module) {
        for (int dot = module.indexOf('.'); dot >= 0; dot = module.indexOf('.', dot + 1)) {
            if (lists(module.substring(0, dot)) || names.contains(module.substring(dot + 1))) {
                return true;
            }
        }
        return lists(module);
    }

    /** Stacked experts are left plain by listing the layers that a loader makes of them. */
    boolean listsItOrItsLayers(String module) {
        return lists(module) || String.valueOf(names.ceiling(module + ".")).startsWith(module + ".");
    }

    /** Whether any loader might take the module for listed. Some look for each entry anywhere in the name. */
    boolean mayList(String module) {
        return listsWithParents(module)
                || listsItOrItsLayers(module)
                || names.stream().anyMatch(name -> module.contains(name.replace("\\", "")));
    }
}
