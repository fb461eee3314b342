package dev.fewbits.layout;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Labels;
import dev.fewbits.tensor.Tensor;

/**
 * An order of the codes or scales of a matrix in memory. {@link #undo} inverts {@link #apply}, and neither changes a
 * code. Each matrix of a higher-rank tensor is laid out by itself. A column is an element, not a byte.
 */
public enum TensorLayout {
    /** The order of {@link Tensor} itself, in which the even one of two 4-bit codes is the low nibble. */
    ROW_MAJOR("row-major"),
    /** Each matrix transposed, as cuBLAS and DeepGEMM take block scales. */
    COLUMN_MAJOR("column-major"),
    /** The even 4-bit code in the high nibble, as in tinygemm and in torchao before 0.15. */
    NIBBLES_HIGH_FIRST("nibbles-high-first"),
    /** Columns 0, 2, 4, 6, 1, 3, 5, 7 in each 32-bit word, from the lowest nibble up, as in AWQ and Quark. */
    NIBBLES_AWQ("nibbles-awq"),
    /** Columns j and j + 16 of each 32 in the low and high nibble of byte j, as in ggml. */
    NIBBLES_GGML("nibbles-ggml"),
    /** Tiles of 16 rows by 16 bytes, one after another: the B operand of AITER's {@code shuffle_weight}. */
    PRESHUFFLED("preshuffled"),
    /** NVIDIA's MX and NVFP4 scales: interleaved tiles of 128 rows by 4, padded with zero bytes. */
    SWIZZLED_128X4("swizzled-128x4"),
    /** AITER's MX scales for gfx950: interleaved tiles of 32 rows by 8, padded with 0x7F to a multiple of 256 rows. */
    PRESHUFFLED_32X8("preshuffled-32x8"),
    /** AITER's MX scales for gfx1250: plain tiles of 32 rows by 4, padded with 0x7F. */
    PRESHUFFLED_32X4("preshuffled-32x4");

    private final String label;

    TensorLayout(String label) {
        this.label = label;
    }

    /** Reads a name such as {@code swizzled-128x4}, in any letter case. */
    public static TensorLayout parse(String name) {
        return Labels.parse("layout", name, values());
    }

    /**
     * The shape that {@link #apply} gives, padding included.
     *
     * @throws dev.fewbits.formats.BadInputException if the layout cannot hold this format or shape
     */
    public long[] storedShape(Format format, long... shape) {
        return new Placement(this, format, shape).storedShape();
    }

    /** A tensor whose memory holds the codes of {@code logical} in this layout. */
    public Tensor apply(Tensor logical) {
        return new Placement(this, logical.format(), logical.shape()).store(logical);
    }

    /**
     * The row-major tensor of the given shape that lies in {@code stored}. Only the size of {@code stored} counts, so it
     * may be flat; the padding is never read.
     */
    public Tensor undo(Tensor stored, long... shape) {
        return new Placement(this, stored.format(), shape).load(stored);
    }

    @Override
    public String toString() {
        return label;
    }
}
