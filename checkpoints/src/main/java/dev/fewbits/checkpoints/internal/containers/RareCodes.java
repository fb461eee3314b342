package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.function.LongConsumer;

/**
 * Finds the codes at the top of a float format, and its negative zero, eight bytes at a time. NaNs and infinities are
 * among these in every format, and so is every byte that differs between OCP and FNUZ.
 */
public final class RareCodes {
    private final int width;
    private final long signs;
    private final long magnitudes;
    private final long distanceToSign;
    private final long negativeZeros;

    /** Finds codes of {@code bits} (8, 16, 32 or 64) with at least that magnitude, and if asked the sign bit alone. */
    public RareCodes(int bits, long lowestMagnitude, boolean negativeZero) {
        width = bits / Byte.SIZE;
        long ones = Long.divideUnsigned(-1L, -1L >>> (Long.SIZE - bits));
        signs = ones << (bits - 1);
        magnitudes = ~signs;
        distanceToSign = signs - ones * lowestMagnitude;
        negativeZeros = negativeZero ? signs : 0;
    }

    /** Calls back, in order, with the index of each such code. It may also call back for the last few codes. */
    public void forEach(MemorySegment codes, LongConsumer visitor) {
        long words = codes.byteSize() / Long.BYTES;
        for (long word = next(codes, 0, words); word < words; word = next(codes, word + 1, words)) {
            for (long hits = hits(codes.getAtIndex(JAVA_LONG_UNALIGNED, word)); hits != 0; hits &= hits - 1) {
                visitor.accept((word * Long.BYTES + Long.numberOfTrailingZeros(hits) / Byte.SIZE) / width);
            }
        }
        for (long index = words * Long.BYTES / width; index < codes.byteSize() / width; index++) {
            visitor.accept(index);
        }
    }

    private long next(MemorySegment codes, long from, long words) {
        for (long word = from; word < words; word++) {
            if (hits(codes.getAtIndex(JAVA_LONG_UNALIGNED, word)) != 0) {
                return word;
            }
        }
        return words;
    }

    /** Each sum carries into its code's sign bit, and no further. */
    private long hits(long word) {
        long magnitude = word & magnitudes;
        return ((magnitude + distanceToSign) & signs) | (~(magnitude + magnitudes) & word & negativeZeros);
    }
}
