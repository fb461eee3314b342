package dev.fewbits.checkpoints.internal.writers;

/** What an export asks loaders to do with the inputs of its quantized layers. */
public enum InputScaling {
    PLAIN,
    /** Quantize them under scales that are found as they arrive. */
    DYNAMIC,
    /** Quantize them under a scale that is stored with the layer. */
    STATIC
}
