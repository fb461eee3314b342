package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.quant.QuantizedTensor;
import java.util.List;
import java.util.Optional;

/** One project's way of storing codes and scales, and what its config declares. {@link Layouts} lists them. */
public interface Layout {
    /** Which weights a config means when it says that a module is quantized. */
    enum Claim {
        NONE,
        /** The usual projections. Loaders of this layout leave other linear layers alone without being told. */
        PROJECTIONS,
        /** The same, but the tools leave out some kinds of projection, in every block, and their loaders know which. */
        MOST_PROJECTIONS,
        /** Every linear layer, the output head and the experts too. */
        LINEAR_LAYERS,
        EXPERTS,
        /** This very module, whatever it is. */
        BY_NAME
    }

    String name();

    /** The quantized tensors. One that cannot be read is a {@link Weight#broken} one, never a plain one. */
    List<Weight> quantizedWeights();

    /** Whether a tensor only marks the file as being in this layout, and holds no values. */
    default boolean isMarker(String tensor) {
        return false;
    }

    /** Whether this layout has read the header's metadata under this key. */
    default boolean readsMetadata(String key) {
        return false;
    }

    /** A fault that only this layout can have. */
    default Optional<Defect> check(String name, QuantizedTensor tensor) {
        return Optional.empty();
    }

    /** Whether the config tells loaders to leave this module plain. */
    default boolean skips(String module) {
        return false;
    }

    /** Whether the config declares this module quantized, however loaders read its skip list. */
    default Claim claim(String module) {
        return Claim.NONE;
    }

    /** How the inputs of a quantized module are quantized, if the config says. */
    default Optional<Activations> inputs(String module) {
        return Optional.empty();
    }

    /** How a module's outputs are quantized, if the config says. Quark keeps the cache's scales there. */
    default Optional<Activations> outputs(String module) {
        return Optional.empty();
    }

    /** How the attention cache is quantized, if the config says. */
    default Optional<Activations> cache() {
        return Optional.empty();
    }
}
