package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.quant.Scheme;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** What a program that loads a layout accepts. */
public interface Loader {
    /** The forms in which it takes a model's routed experts. Only experts that are apart can be quantized. */
    enum Experts {
        STACKED,
        APART,
        EITHER
    }

    String name();

    Experts experts(Model model);

    /** Why it would fail on any export of this model. */
    default Optional<String> objection(Model model) {
        return Optional.empty();
    }

    /** Why it would fail on one quantized layer, or compute something else than the layer holds. */
    Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme);

    /** Why it would fail on these layers together, plain ones included. */
    Optional<String> objection(Model model, List<ExportedLayer> layers);

    /** What it does with the inputs of layers in this scheme, such as "stay in the model's type". */
    String activations(Scheme scheme);

    /** The first pair of layers that have a key in common, but are not stored alike. */
    static Optional<String> unlike(
            List<ExportedLayer> layers, Function<ExportedLayer, Optional<String>> key, Function<Scheme, ?> storage) {
        Map<String, ExportedLayer> firsts = new HashMap<>();
        for (ExportedLayer layer : layers) {
            ExportedLayer first = key.apply(layer)
                    .map(shared -> firsts.computeIfAbsent(shared, _ -> layer))
                    .orElse(layer);
            if (!first.scheme().map(storage).equals(layer.scheme().map(storage))) {
                return Optional.of(
                        "'" + first.name() + "' is " + kind(first) + " and '" + layer.name() + "' " + kind(layer));
            }
        }
        return Optional.empty();
    }

    private static String kind(ExportedLayer layer) {
        return layer.scheme().map(Scheme::toString).orElse("plain");
    }
}
