package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.Skipped;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Pairs captured activations with weights by the name of the layer. One name may have a prefix that the other lacks,
 * since a model's modules are {@code transformer.h.0...} where its checkpoint has {@code h.0...}.
 */
final class LayerNames {
    private static final Pattern ROLE = Pattern.compile("[._](weight|inputs?|activations?)$");

    private final Map<String, List<Entry>> byLayer = new HashMap<>();
    private final Map<String, List<Entry>> byEnding = new HashMap<>();

    private LayerNames(List<Entry> weights) {
        for (Entry weight : weights) {
            byLayer.computeIfAbsent(layer(weight), _ -> new ArrayList<>()).add(weight);
            endings(layer(weight))
                    .forEach(ending -> byEnding.computeIfAbsent(ending, _ -> new ArrayList<>())
                            .add(weight));
        }
    }

    /** The input of each chosen weight that has one, by the weight's name. */
    static Map<String, Entry> pair(Checkpoint captured, Checkpoint model, List<Entry> chosen, List<Skipped> unused) {
        // Among all the matrices, so that leaving a layer out does not hand its input to another.
        LayerNames names = new LayerNames(model.entries().stream()
                .filter(entry -> entry.shape().length >= 2)
                .toList());
        Map<String, Entry> inputs = new LinkedHashMap<>();

        for (Entry input : captured.entries()) {
            List<Entry> weights = names.weightsFedBy(input);
            if (weights.isEmpty() && captured.entries().size() == 1 && chosen.size() == 1) {
                return Map.of(chosen.getFirst().name(), input);
            }
            if (weights.size() > 1) {
                throw new BadInputException("'" + input.name() + "' in " + captured.label() + " could feed '"
                        + weights.get(0).name() + "' or '" + weights.get(1).name()
                        + "': save it under the layer's full name");
            }
            if (weights.isEmpty()) {
                unused.add(new Skipped(input.name(), "no weight has that name"));
                continue;
            }
            Entry other = inputs.put(weights.getFirst().name(), input);
            if (other != null) {
                throw new BadInputException("'" + other.name() + "' and '" + input.name() + "' in " + captured.label()
                        + " both feed '" + weights.getFirst().name() + "': keep one");
            }
        }
        if (chosen.stream().map(Entry::name).noneMatch(inputs::containsKey)) {
            throw new BadInputException("nothing in " + captured.label()
                    + " is named after a layer to analyze: save each input under its layer's name, such as '"
                    + layer(chosen.getFirst()) + "', or pick one weight with --include for a file of one tensor");
        }

        return inputs;
    }

    private List<Entry> weightsFedBy(Entry input) {
        List<Entry> weights = endings(layer(input)).stream()
                .filter(byLayer::containsKey)
                .findFirst()
                .map(byLayer::get)
                .orElse(List.of());
        return weights.isEmpty() ? byEnding.getOrDefault(layer(input), List.of()) : weights;
    }

    private static String layer(Entry entry) {
        return ROLE.matcher(entry.name()).replaceFirst("");
    }

    /** For a.b.c: itself, b.c and c. */
    private static List<String> endings(String name) {
        List<String> endings = new ArrayList<>(List.of(name));
        for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
            endings.add(name.substring(dot + 1));
        }
        return endings;
    }
}
