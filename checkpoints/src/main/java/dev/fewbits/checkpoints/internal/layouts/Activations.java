package dev.fewbits.checkpoints.internal.layouts;

/**
 * How a config says that a layer's inputs, its outputs or the attention cache are quantized.
 *
 * @param isFp8 whether the codes are FP8, so that their scale depends on the flavour
 * @param isStatic whether a scale is stored with the weights
 */
public record Activations(boolean isFp8, boolean isStatic) {
    static final Activations STATIC_FP8 = new Activations(true, true);
}
