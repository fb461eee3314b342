package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.model.Role;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Names modules so that a loader finds them whatever it has renamed. Loaders mostly change the start of a name, so each
 * module is listed in full and also by the shortest ending that sets it apart.
 */
public final class ModulePatterns {
    private ModulePatterns() {}

    /** Names and {@code re:} patterns that match the modules of the plain layers, and of no quantized one. */
    public static List<String> plain(Model model, List<ExportedLayer> layers) {
        Map<Boolean, List<ExportedLayer>> byPlain = layers.stream()
                .collect(Collectors.partitioningBy(layer -> layer.scheme().isEmpty()));
        List<ExportedLayer> plain = byPlain.getOrDefault(true, List.of());
        List<ExportedLayer> quantized = byPlain.getOrDefault(false, List.of());
        Predicate<ExportedLayer> inTower = layer -> layer.description().tower().isPresent();
        boolean wholeTowers =
                plain.stream().anyMatch(inTower) && quantized.stream().noneMatch(inTower);

        Set<String> entries = new TreeSet<>(weightless(model, layers));
        plain.forEach(layer -> entries.add(layer.description().module()));
        Stream<String> needPatterns = plain.stream()
                .filter(layer -> layer.description().role() != Role.EXPERTS && !(wholeTowers && inTower.test(layer)))
                .flatMap(ExportedLayer::modules);
        entries.addAll(endings(
                Stream.concat(needPatterns, weightless(model, layers).stream()),
                quantized.stream().flatMap(ExportedLayer::modules),
                "$"));
        entries.addAll(endings(
                plain.stream()
                        .filter(layer -> layer.description().role() == Role.EXPERTS)
                        .flatMap(ExportedLayer::expertsModules),
                quantized.stream().flatMap(ExportedLayer::expertsModules),
                "(\\..*)?$"));
        if (wholeTowers) {
            entries.add("re:" + Model.TOWER_MODULES + "$");
        }
        return List.copyOf(entries);
    }

    /** The tied layers, and {@code lm_head} unless a head is quantized, since loaders give many a head that name. */
    public static List<String> weightless(Model model, List<ExportedLayer> layers) {
        boolean headHasCodes = layers.stream()
                .anyMatch(layer ->
                        layer.scheme().isPresent() && layer.description().role() == Role.HEAD);
        return Stream.concat(model.tiedLayers().stream(), headHasCodes ? Stream.empty() : Stream.of("lm_head"))
                .toList();
    }

    /** As {@link #plain}, for some of the layers, against the others. */
    public static List<String> only(Predicate<ExportedLayer> chosen, List<ExportedLayer> layers) {
        Set<String> entries = new TreeSet<>(endings(
                layers.stream().filter(chosen).flatMap(ExportedLayer::modules),
                layers.stream().filter(chosen.negate()).flatMap(ExportedLayer::modules),
                "$"));
        layers.stream()
                .filter(chosen)
                .forEach(layer -> entries.add(layer.description().module()));
        return List.copyOf(entries);
    }

    private static List<String> endings(Stream<String> modules, Stream<String> others, String tail) {
        Set<String> taken = others.flatMap(ModulePatterns::shortestFirst).collect(Collectors.toSet());
        return modules.map(module -> shortestFirst(module)
                        .filter(ending -> !taken.contains(ending) && !ending.matches("\\d+"))
                        .findFirst()
                        .map(ending -> "re:(.*\\.)?" + escaped(ending) + tail)
                        .orElse("re:" + escaped(module) + tail))
                .toList();
    }

    private static Stream<String> shortestFirst(String module) {
        return IntStream.iterate(module.length() - 1, at -> at >= 0, at -> at - 1)
                .filter(at -> at == 0 || module.charAt(at - 1) == '.')
                .mapToObj(module::substring);
    }

    /** In a way that Python's and Java's patterns both read. */
    private static String escaped(String name) {
        return name.replaceAll("\\p{Punct}(?<!_)", "\\\\$0");
    }
}
