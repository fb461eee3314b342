package dev.fewbits.internal.gemm;

/** One decoded row of an operand. */
public final class Row {
    /** What the accumulator multiplies. */
    public final float[] values;

    /** What each segment's sum is multiplied by; all 1 where sums are not scaled. */
    public final float[] scales;

    /** For each k, the scale that the chip's instruction applies; otherwise empty. */
    final float[] blockScales;

    /** For a chip, the exponent that each value brings to its product: it is not renormalized below the format's range. */
    public final int[] exponents;

    Row(int k, int segments, boolean hasBlockScales, boolean hasExponents) {
        values = new float[k];
        scales = new float[segments];
        blockScales = new float[hasBlockScales ? k : 0];
        exponents = new int[hasExponents ? k : 0];
    }

    /** The value at {@code k} times any scale that the instruction applies, exactly. */
    public double scaledValue(int k) {
        return blockScales.length == 0 ? values[k] : (double) values[k] * blockScales[k];
    }
}
