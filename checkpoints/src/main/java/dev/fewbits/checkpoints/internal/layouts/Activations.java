package dev.fewbits.checkpoints.internal.layouts;

/**
 * How a config says that a layer's inputs, its outputs or the attention cache are quantized.
 *
 * @param scheme in fewbits' terms. Where those cannot say it, this is a description that does not parse
 * @param isFp8 whether the codes are FP8, so that their scale depends on the flavour
 * @param isStatic whether a scale is stored with the weights
 */
public record Activations(String scheme, boolean isFp8, boolean isStatic) {
    public static final Activations STATIC_FP8 = new Activations("e4m3fn/tensor", true, true);
}
