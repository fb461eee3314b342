package dev.fewbits.checkpoints.internal.containers;

import dev.fewbits.formats.BadInputException;

/** What a file may ask of its reader. Each limit is above what real models need, and is checked before the cost is paid. */
public final class Limits {
    /** The limit of the safetensors format itself. It holds for a shard index too. */
    static final int HEADER_BYTES = 100_000_000;

    public static final int TENSORS = 500_000;
    static final int METADATA_ENTRIES = TENSORS + 1000;
    public static final int RANK = 32;
    public static final int NAME_CHARS = 4096;
    static final int STRING_CHARS = 16_000_000;
    static final int NESTING = 64;
    public static final int CONFIG_BYTES = 32_000_000;
    static final int CONFIG_TOKENS = 1_000_000;

    /** Of a raw dump whose strides repeat elements, so that it has more than its file. */
    static final int REPEATED_ELEMENTS = 1 << 26;

    /** Of the product of an empty tensor's other lengths. Its rows and columns get scales, though no byte backs them. */
    static final int EMPTY_EXTENT = 1 << 26;

    private Limits() {}

    public static void require(long count, long limit, String what) {
        if (count > limit) {
            throw new BadInputException("it has more than " + limit + " " + what + ", which is the limit");
        }
    }
}
