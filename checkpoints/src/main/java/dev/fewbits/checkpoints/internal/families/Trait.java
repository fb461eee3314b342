package dev.fewbits.checkpoints.internal.families;

/** Something about a family that its names and shapes do not show. */
public enum Trait {
    /** Its layers are Conv1D modules, which store [in, out]. */
    CONV1D_LAYERS,
    /** transformers builds other modules than one Linear for each matrix of the file, or splits the matrices. */
    REBUILT_LAYERS,
    /** transformers reads the {@code weight} of each layer while it loads, which a packed layer lacks. */
    NEEDS_UNPACKED_WEIGHTS,
    /** transformers takes its experts one by one as well as stacked. */
    EXPERTS_EITHER_WAY,
    /** transformers takes its plain experts only stacked. */
    EXPERTS_STACKED,
    /** Under compressed-tensors, transformers makes Linear layers of its experts, and takes them only so. */
    EXPERTS_BECOME_LAYERS,
    /** Its stacked experts are [experts, in, out]. */
    EXPERTS_IN_OUT
}
