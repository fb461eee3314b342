package dev.fewbits.checkpoints.model;

import dev.fewbits.tensor.Tensor;

/**
 * One projection of one expert within stacked experts.
 *
 * @param name the tensor's name where experts are stored one by one
 * @param firstOutput where it starts among the stack's outputs
 */
public record ExpertMatrix(String name, long expert, long firstOutput, long outputs, InputAxis inputAxis) {
    /** Cuts it out as [out, in]. */
    public Tensor cutFrom(Tensor stack) {
        Tensor whole = stack.slice(0, expert, expert + 1).reshape(stack.length(1), stack.length(2));
        return inputAxis == InputAxis.SECOND_LAST
                ? whole.slice(1, firstOutput, firstOutput + outputs).transpose()
                : whole.slice(0, firstOutput, firstOutput + outputs);
    }

    /** The name that a tensor shares with the same projection of its layer's other experts. Any other keeps its own. */
    public static String amongExperts(String tensor) {
        return tensor.replaceFirst("\\.experts\\.\\d+\\.", ".experts.");
    }
}
