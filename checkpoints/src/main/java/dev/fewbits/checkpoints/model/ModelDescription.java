package dev.fewbits.checkpoints.model;

import java.util.List;
import java.util.Optional;

/** What each tensor of a checkpoint is, worked out from its config, shapes and names. */
public interface ModelDescription {
    /** The config's {@code model_type}, if there is one. */
    Optional<String> type();

    /** Describes a tensor. One that the model lacks is taken for a matrix of that name. */
    TensorDescription of(String tensor);

    /** The matrices within stacked experts, expert by expert. It is empty for other tensors, and if no loader has names for them. */
    List<ExpertMatrix> expertsIn(String stack);

    /** The linear layers that a loader builds though the files hold no weight for them, because they are tied. */
    List<String> tiedLayers();
}
