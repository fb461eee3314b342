package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.BYTES;
import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.HALF_BYTES;
import static dev.fewbits.internal.vector.Lanes.SHORTS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.S2B;
import static jdk.incubator.vector.VectorOperators.ZERO_EXTEND_B2S;

import dev.fewbits.formats.Format;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;

/** A tile's codes with one, two or four bytes to each, on their way to or from a tensor's packed rows. */
final class CodeBuffer {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);
    private static final VarHandle HALF_WORDS = MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);
    private static final long LOW_BIT_OF_EACH_BYTE = 0x0101010101010101L;

    private static final WarmUp PACKING = new WarmUp();
    private static final WarmUp UNPACKING = new WarmUp();

    final byte[] bytes;
    final MemorySegment segment;
    private final byte[] packed;

    CodeBuffer(int length) {
        bytes = new byte[length * Integer.BYTES];
        segment = MemorySegment.ofArray(bytes);
        packed = new byte[length];
    }

    static int bytesPerCode(Format format) {
        return format.bits() <= Byte.SIZE ? 1 : format.bits() <= Short.SIZE ? 2 : 4;
    }

    /** Whether a tensor holds its codes as this buffer would. */
    static boolean isUnpacked(Format format) {
        return format.bits() == bytesPerCode(format) * Byte.SIZE;
    }

    /** The pieces in which a tile lies in memory: rows that end inside a byte are padded. */
    private static int pieces(Format format, Tile tile) {
        return tile.columns() * format.bits() % Byte.SIZE == 0 ? 1 : tile.rows();
    }

    void read(Tensor source, Tile tile) {
        int bits = source.format().bits();
        int width = bytesPerCode(source.format());
        int pieces = pieces(source.format(), tile);
        int count = pieces == 1 ? tile.size() : tile.columns();
        int length = (count * bits + 7) >>> 3;
        long offset = Packing.offset(source, tile.row(), tile.column());
        if (isUnpacked(source.format())) {
            MemorySegment.copy(source.data(), JAVA_BYTE, offset, bytes, 0, length);
        } else if (width > 1) {
            for (int row = 0, at = 0; row < tile.rows(); row++) {
                for (int column = 0; column < tile.columns(); column++, at += width) {
                    HALF_WORDS.set(bytes, at, (int) Packing.read(source, tile.row() + row, tile.column() + column));
                }
            }
        } else {
            for (int piece = 0; piece < pieces; piece++) {
                MemorySegment.copy(source.data(), JAVA_BYTE, offset + (long) piece * length, packed, 0, length);
                if (bits == 4) {
                    for (int calls = UNPACKING.emptyCalls(count); calls > 0; calls--) {
                        unpackNibbles(packed, 0, bytes, 0);
                    }
                    unpackNibbles(packed, length, bytes, piece * count);
                } else {
                    unpack(bits, count, piece * count);
                }
            }
        }
    }

    void write(Tensor target, Tile tile) {
        int bits = target.format().bits();
        int width = bytesPerCode(target.format());
        int pieces = pieces(target.format(), tile);
        int count = pieces == 1 ? tile.size() : tile.columns();
        int length = (count * bits + 7) >>> 3;
        long offset = Packing.offset(target, tile.row(), tile.column());
        if (isUnpacked(target.format())) {
            MemorySegment.copy(bytes, 0, target.data(), JAVA_BYTE, offset, length);
        } else if (width > 1) {
            for (int row = 0, at = 0; row < tile.rows(); row++) {
                for (int column = 0; column < tile.columns(); column++, at += width) {
                    Packing.write(target, tile.row() + row, tile.column() + column, (int) HALF_WORDS.get(bytes, at));
                }
            }
        } else {
            for (int piece = 0; piece < pieces; piece++) {
                if (bits == 4) {
                    for (int calls = PACKING.emptyCalls(count); calls > 0; calls--) {
                        packNibbles(bytes, 0, 0, packed);
                    }
                    packNibbles(bytes, piece * count, length, packed);
                } else {
                    pack(bits, count, piece * count);
                }
                packed[length - 1] &= (byte) (0xFF >>> (-count * bits & 7));
                MemorySegment.copy(packed, 0, target.data(), JAVA_BYTE, offset + (long) piece * length, length);
            }
        }
    }

    /** Fills the buffer with codes of 8, 16 or 32 bits. */
    void set(int[] codes, int count, Format format) {
        int width = bytesPerCode(format);
        for (int i = 0; width > 1 && i < count; i++) {
            HALF_WORDS.set(bytes, i * width, codes[i]);
        }
        for (int i = 0; width == 1 && i < count; i++) {
            bytes[i] = (byte) codes[i];
        }
    }

    // Eight codes of any width fill whole bytes.
    private void unpack(int bits, int count, int to) {
        long mask = LOW_BIT_OF_EACH_BYTE * ((1 << bits) - 1);
        for (int i = 0, at = 0; i < count; i += Long.BYTES, at += bits) {
            WORDS.set(bytes, to + i, Long.expand((long) WORDS.get(packed, at), mask));
        }
    }

    private void pack(int bits, int count, int from) {
        long mask = LOW_BIT_OF_EACH_BYTE * ((1 << bits) - 1);
        for (int i = 0, at = 0; i < count; i += Long.BYTES, at += bits) {
            WORDS.set(packed, at, Long.compress((long) WORDS.get(bytes, from + i), mask));
        }
    }

    private static void unpackNibbles(byte[] packed, int length, byte[] bytes, int to) {
        for (int i = 0; i < length; i += 2 * COUNT) {
            IntVector pairs = ByteVector.fromArray(HALF_BYTES, packed, i)
                    .convertShape(ZERO_EXTEND_B2S, SHORTS, 0)
                    .reinterpretAsInts();
            pairs.or(pairs.lanewise(LSHL, 4))
                    .and(0x0F0F0F0F)
                    .reinterpretAsBytes()
                    .intoArray(bytes, to + 2 * i);
        }
    }

    private static void packNibbles(byte[] bytes, int from, int length, byte[] packed) {
        for (int i = 0; i < length; i += 2 * COUNT) {
            IntVector codes = ByteVector.fromArray(BYTES, bytes, from + 2 * i)
                    .reinterpretAsInts()
                    .and(0x0F0F0F0F);
            ShortVector pairs = codes.or(codes.lanewise(LSHR, 4)).reinterpretAsShorts();
            ((ByteVector) pairs.convertShape(S2B, HALF_BYTES, 0)).intoArray(packed, i);
        }
    }
}
