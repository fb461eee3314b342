package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A checkpoint's tensors, each with its role in the layout.
 *
 * @param weights every tensor in the order of the files, with scales and the like within their weights
 */
public record Reading(Layout layout, List<Weight> weights) {
    public static Reading of(Contents contents) {
        try {
            Layout layout = Layouts.of(contents);
            return new Reading(layout, weights(contents, layout));
        } catch (NotReadException e) {
            throw e.about(contents.label());
        }
    }

    private static List<Weight> weights(Contents contents, Layout layout) {
        Map<String, Weight> owners = new HashMap<>();
        for (Weight weight : layout.quantizedWeights()) {
            weight.parts().forEach(part -> owners.put(part.name(), weight));
        }
        Leftovers leftovers = new Leftovers(contents, layout, owners.keySet());
        List<Weight> weights = new ArrayList<>();
        for (StoredTensor stored : contents.tensors().values()) {
            Weight owner = owners.get(stored.name());
            if (owner == null ? !layout.isMarker(stored.name()) : owner.main().equals(stored)) {
                Weight weight = owner == null ? Weight.plain(stored) : owner;
                // What fewbits stored is described in full by its own metadata.
                weights.add(layout instanceof StoredLayout ? weight : leftovers.accountFor(weight));
            }
        }
        return weights;
    }
}
