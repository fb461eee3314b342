package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Settings for single layers, under names or patterns. */
final class LayerSettings {
    private record Rule(int position, JsonNode settings) {}

    // A large model lists every expert, so names are looked up and only patterns are tried.
    private final Map<String, Rule> byName = new HashMap<>();
    private final Map<ConfigPattern, Rule> byPattern = new LinkedHashMap<>();
    private final boolean namesFirst;

    private LayerSettings(JsonNode table, boolean namesFirst, Function<String, Optional<ConfigPattern>> asPattern) {
        this.namesFirst = namesFirst;
        for (Map.Entry<String, JsonNode> entry : table.properties()) {
            Rule rule = new Rule(byName.size(), entry.getValue());
            byName.put(entry.getKey(), rule);
            asPattern.apply(entry.getKey()).ifPresent(pattern -> byPattern.put(pattern, rule));
        }
    }

    /** As Quark has them: the first that matches counts. */
    static LayerSettings byWildcards(JsonNode table) {
        return new LayerSettings(
                table,
                false,
                key -> Optional.of(key).filter(ConfigPattern::hasWildcard).map(ConfigPattern::ofWildcards));
    }

    /** As AutoRound has them: a name, or else the first regular expression that is found in it. */
    static LayerSettings byExpressions(JsonNode table) {
        return new LayerSettings(
                table,
                true,
                key -> key.matches("[\\w.]*")
                        ? Optional.empty()
                        : Optional.of(new ConfigPattern(".*?(?:" + key + ")")));
    }

    Optional<JsonNode> find(String module) {
        Rule named = byName.get(module);
        return byPattern.entrySet().stream()
                .takeWhile(rule -> named == null || (!namesFirst && rule.getValue().position < named.position))
                .filter(rule -> rule.getKey().matches(module))
                .map(Map.Entry::getValue)
                .findFirst()
                .or(() -> Optional.ofNullable(named))
                .map(Rule::settings);
    }
}
