package dev.fewbits.checkpoints.internal.layouts;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.formats.Format;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;

/** Eight 4-bit codes in a 32-bit word. */
enum Nibbles {
    IN_ORDER(0x76543210),
    /** As AWQ's kernels want them. */
    INTERLEAVED(0x73625140);

    static final int PER_WORD = 8;
    private static final int BAND = 64;

    /** The nibble that each of the eight codes lies in, from the lowest digit up. */
    private final int places;

    Nibbles(int places) {
        this.places = places;
    }

    private int code(int word, int column) {
        return word >>> (4 * (places >>> (4 * column) & 0xF)) & 0xF;
    }

    /** A code of a matrix whose rows have so many words. */
    int at(MemorySegment words, long width, long row, long column) {
        return code(PackedWords.word(words, row * width + column / PER_WORD), (int) (column % PER_WORD));
    }

    /** The codes of [out, in] from words of [out, in / 8]. */
    Tensor rows(Format format, MemorySegment words, long[] shape, SegmentAllocator memory) {
        Tensor codes = Tensor.allocate(format, memory, shape);
        for (long i = 0; i < words.byteSize() / Integer.BYTES; i++) {
            int word = PackedWords.word(words, i);
            int ordered = 0;
            for (int column = 0; column < PER_WORD; column++) {
                ordered |= code(word, column) << (4 * column);
            }
            codes.data().setAtIndex(JAVA_INT_UNALIGNED, i, ordered);
        }
        return codes;
    }

    /** The codes of [out, in] from words of [in, out / 8]. It works in bands of inputs, so that both sides stay in the cache. */
    Tensor transposed(Format format, MemorySegment words, long[] shape, SegmentAllocator memory) {
        Tensor codes = Tensor.allocate(format, memory, shape);
        MemorySegment bytes = codes.data();
        long width = Math.ceilDiv(shape[0], PER_WORD);
        long in = shape[1];
        long rowBytes = Packing.rowBytes(format, in);
        for (long start = 0; start < in; start += BAND) {
            for (long word = 0; word < width; word++) {
                int columns = (int) Math.min(PER_WORD, shape[0] - word * PER_WORD);
                for (long k = start; k < Math.min(start + BAND, in); k += 2) {
                    int even = PackedWords.word(words, k * width + word);
                    int odd = k + 1 < in ? PackedWords.word(words, (k + 1) * width + word) : 0;
                    for (int column = 0; column < columns; column++) {
                        bytes.set(JAVA_BYTE, (word * PER_WORD + column) * rowBytes + k / 2, (byte)
                                (code(even, column) | (code(odd, column) << 4)));
                    }
                }
            }
        }
        return codes;
    }

    /** A code as the byte of the same value. */
    static int widened(int code, Format format) {
        return (int) format.decode(code) & 0xFF;
    }
}
