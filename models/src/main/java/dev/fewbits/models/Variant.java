package dev.fewbits.models;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A quantized form of a model, to hold against the original.
 *
 * @param schemes for the plain tensors that are quantized on the way, as they apply to the stored axes
 * @param layers the plain tensors whose layers count as quantized, for the activations and the accumulator
 */
public record Variant(String name, Checkpoint checkpoint, Map<String, Scheme> schemes, Set<String> layers) {
    /** In place of a scheme, it leaves the weights as they are. */
    public static final String NONE = "none";

    /** The chosen tensors under one scheme, or with {@link #NONE} only their activations. */
    public static Variant ofScheme(Checkpoint source, TensorSelection selection, String scheme) {
        if (!source.layout().equals("plain") && !scheme.equalsIgnoreCase(NONE)) {
            throw new BadInputException(source.label()
                    + " is quantized already: evaluate its original, with --quantized " + source.label());
        }
        selection.requireChosen(source);
        Set<String> layers = selection.chosen().stream().map(Entry::name).collect(Collectors.toSet());
        if (scheme.equalsIgnoreCase(NONE)) {
            return new Variant(scheme, source, Map.of(), layers);
        }
        Scheme parsed = Plan.dynamicScheme(scheme);
        return new Variant(scheme, source, selection.asStored(_ -> parsed), layers);
    }

    public static Variant ofPlan(Checkpoint source, Plan plan, TensorFilter filter) {
        TensorSelection selection = plan.select(source, filter);
        selection.requireChosen(source);
        Map<String, Scheme> schemes = selection.asStored(plan::schemeOf);
        return new Variant(plan.label(), source, schemes, schemes.keySet());
    }

    /** A checkpoint as it is, with its own scales for activations and the cache. */
    public static Variant ofCheckpoint(Checkpoint quantized) {
        return new Variant(quantized.label(), quantized, Map.of(), Set.of());
    }

    /** With their scales, over the tensors that it quantizes, or over all matrices if there are none. */
    public double bitsPerWeight() {
        Predicate<Entry> isQuantized = entry -> entry.isQuantized() || schemes.containsKey(entry.name());
        return averageBits(checkpoint.entries().stream().anyMatch(isQuantized) ? isQuantized : _ -> true);
    }

    /** Over all matrices, the plain ones included. */
    public double modelBitsPerWeight() {
        return averageBits(_ -> true);
    }

    private double averageBits(Predicate<Entry> counts) {
        double bits = 0;
        long weights = 0;
        for (Entry entry : checkpoint.entries()) {
            if (counts.test(entry)
                    && entry.shape().length > 1
                    && checkpoint.model().of(entry.name()).role() != Role.BUFFER) {
                Optional<Scheme> scheme = entry.scheme().or(() -> Optional.ofNullable(schemes.get(entry.name())));
                bits += scheme.map(used -> used.bitsPerWeight(entry.shape()) * (double) entry.size())
                        .orElse((double) entry.storedBytes() * Byte.SIZE);
                weights += entry.size();
            }
        }
        return bits / (double) weights;
    }
}
