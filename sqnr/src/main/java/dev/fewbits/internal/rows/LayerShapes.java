package dev.fewbits.internal.rows;

import dev.fewbits.formats.BadInputException;
import java.util.Arrays;

/** The shapes that a linear layer needs. */
public final class LayerShapes {
    private LayerShapes() {}

    /** Refuses activations [..., in] that do not feed weights [out, in]. */
    public static void requireSameWidth(long[] activations, long[] weights) {
        if (activations.length == 0 || weights.length != 2) {
            throw new BadInputException("a linear layer takes activations [..., in] and weights [out, in], not "
                    + Arrays.toString(activations) + " and " + Arrays.toString(weights)
                    + ": reshape them");
        }
        long width = activations[activations.length - 1];
        if (width != weights[1]) {
            throw new BadInputException("the activations are " + width + " wide, but the weights "
                    + Arrays.toString(weights) + " take " + weights[1] + " inputs: "
                    + (width == weights[0]
                            ? "transpose weights that are stored [in, out], or capture the layer's input, not its output"
                            : "capture this layer's input, with the features along the last axis"));
        }
    }
}
