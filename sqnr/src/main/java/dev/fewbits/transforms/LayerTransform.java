package dev.fewbits.transforms;

import dev.fewbits.tensor.Tensor;

/**
 * A change of a linear layer's input basis. Applied to both sides it leaves activations · weightsᵀ as it was, up to f32
 * rounding, and makes them easier to quantize. Results are new f32 tensors.
 */
public interface LayerTransform {
    /** Transforms activations [..., in]. */
    Tensor activations(Tensor activations);

    /** Transforms weights [out, in]. */
    Tensor weights(Tensor weights);
}
