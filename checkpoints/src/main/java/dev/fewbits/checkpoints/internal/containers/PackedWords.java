package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Matrices of 32-bit words that hold narrow unsigned fields, lowest bits first. */
public final class PackedWords {
    private static final int SQUARE = 32;

    private PackedWords() {}

    public static long count(long fields, int bits) {
        return Math.ceilDiv(fields * bits, Integer.SIZE);
    }

    public static int word(MemorySegment words, long index) {
        return words.getAtIndex(JAVA_INT_UNALIGNED, index);
    }

    /** A field of the bit stream whose words are {@code first}, {@code first + stride} and so on. It may span two words. */
    public static int field(MemorySegment words, long first, long stride, long index, int bits) {
        long at = first + index * bits / Integer.SIZE * stride;
        int shift = (int) (index * bits % Integer.SIZE);
        int low = word(words, at) >>> shift;
        int high = shift + bits > Integer.SIZE ? word(words, at + stride) << -shift : 0;
        return (low | high) & ((1 << bits) - 1);
    }

    /** Codes whose rows are bit streams padded to whole words: a view, unless that padding is more than a tensor's. */
    public static Tensor rows(Format format, MemorySegment words, long[] shape, SegmentAllocator memory) {
        if (words.byteSize() == Tensor.byteSize(format, shape)) {
            return Tensor.of(format, words, shape);
        }
        Tensor codes = Tensor.allocate(format, memory, shape);
        copyRows(words, codes.data(), codes.rows());
        return codes;
    }

    /** The inverse of {@link #rows}. */
    public static Tensor words(Tensor codes, SegmentAllocator memory) {
        Tensor words = Tensor.allocate(
                Formats.INT32,
                memory,
                codes.rows(),
                count(codes.columns(), codes.format().bits()));
        words.data().fill((byte) 0);
        copyRows(codes.data(), words.data(), codes.rows());
        return words;
    }

    private static void copyRows(MemorySegment from, MemorySegment to, long rows) {
        for (long row = 0; row < rows; row++) {
            MemorySegment.copy(
                    from,
                    row * (from.byteSize() / rows),
                    to,
                    row * (to.byteSize() / rows),
                    Math.min(from.byteSize(), to.byteSize()) / rows);
        }
    }

    public static MemorySegment transpose(MemorySegment words, long height, long width, SegmentAllocator memory) {
        MemorySegment target = memory.allocate(words.byteSize(), Long.BYTES);
        for (long top = 0; top < height; top += SQUARE) {
            for (long column = 0; column < width; column++) {
                for (long row = top; row < Math.min(top + SQUARE, height); row++) {
                    target.setAtIndex(JAVA_INT_UNALIGNED, column * height + row, word(words, row * width + column));
                }
            }
        }
        return target;
    }

    /** The code that a matrix has at a position. */
    public interface Lookup {
        int at(long row, long column);
    }

    /** A matrix of codes, looked up one by one. */
    public static Tensor gather(Format format, long rows, long columns, SegmentAllocator memory, Lookup lookup) {
        Tensor codes = Tensor.allocate(format, memory, rows, columns);
        for (long row = 0; row < rows; row++) {
            for (long column = 0; column < columns; column++) {
                Packing.write(codes, row, column, lookup.at(row, column));
            }
        }
        return codes;
    }

    /** Adds a stored g_idx to the scales, unless it only says that groups are runs of neighbours. */
    public static Scales withGroupIndex(Scales scales, @Nullable StoredTensor index, Scheme scheme) {
        if (index == null) {
            return scales;
        }
        float[] stored = index.tensor().toFloatArray();
        int[] groups = IntStream.range(0, stored.length)
                .map(column -> (int) stored[column])
                .toArray();
        boolean plain = IntStream.range(0, groups.length)
                .allMatch(column ->
                        groups[column] == column / scheme.granularity().blockColumns());
        return plain ? scales : scales.withGroupIndex(groups);
    }
}
