package dev.fewbits.gemm;

import dev.fewbits.formats.Labels;
import java.util.Locale;

/**
 * When a GEMM applies its scales. In the first three, K is cut wherever either operand's scale changes, each segment's
 * elements are summed to {@code dot}, and the scaled result is added to an f32 total, with every operation rounded.
 */
public enum ScaleOrder {
    /** total += (dot × scale A) × scale B, as DeepSeek's, torchao's and vLLM's kernels do. */
    A_THEN_B,
    /** total += (dot × scale B) × scale A. */
    B_THEN_A,
    /** total += dot × (scale A × scale B). */
    PRODUCT,
    /** The operands are dequantized first, as in weight-only kernels, and K is not cut. */
    DEQUANTIZE,
    /** The chip's instruction applies the block scales. Tensor scales follow as in {@link #PRODUCT}. */
    INSTRUCTION;

    /** Reads an order as it prints, such as {@code a-then-b}. */
    public static ScaleOrder parse(String name) {
        return Labels.parse("scale order", name, values());
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
