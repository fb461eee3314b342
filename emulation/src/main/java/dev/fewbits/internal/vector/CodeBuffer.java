package dev.fewbits.internal.vector;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.fewbits.formats.Format;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** A tile's codes with one, two or four bytes to each, where a loop cannot work on the tensor's own packed rows. */
final class CodeBuffer {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);
    private static final VarHandle HALF_WORDS = MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);
    private static final long LOW_BIT_OF_EACH_BYTE = 0x0101010101010101L;

    private byte[] bytes = {};
    private byte[] packed = {};
    private MemorySegment segment = MemorySegment.ofArray(bytes);

    /** Makes room for so many codes, and returns it. */
    MemorySegment reserve(int count) {
        if (packed.length < count + Tile.SLACK) {
            packed = new byte[count + Tile.SLACK];
            bytes = new byte[packed.length * Integer.BYTES];
            segment = MemorySegment.ofArray(bytes);
        }
        return segment;
    }

    /** The bits that a code takes here. */
    static int width(Format format) {
        return format.bits() <= Byte.SIZE ? Byte.SIZE : format.bits() <= Short.SIZE ? Short.SIZE : Integer.SIZE;
    }

    /** Whether a loop can work on a tile where it lies. */
    static boolean isNeedless(Format format, Tile tile) {
        return format.bits() == width(format) || (format.bits() == 4 && tile.columns() % 2 == 0);
    }

    /** The pieces in which a tile lies in memory: rows that end inside a byte are padded. */
    private static int pieces(Format format, Tile tile) {
        return tile.columns() * format.bits() % Byte.SIZE == 0 ? 1 : tile.rows();
    }

    void read(Tensor source, Tile tile) {
        int bits = source.format().bits();
        int width = width(source.format());
        int pieces = pieces(source.format(), tile);
        int count = tile.size() / pieces;
        int length = (count * bits + 7) >>> 3;
        long offset = Packing.offset(source, tile.row(), tile.column());
        if (bits == width) {
            MemorySegment.copy(source.data(), JAVA_BYTE, offset, bytes, 0, length);
        } else if (width > Byte.SIZE) {
            for (int row = 0, at = 0; row < tile.rows(); row++) {
                for (int column = 0; column < tile.columns(); column++, at += width / Byte.SIZE) {
                    HALF_WORDS.set(bytes, at, (int) Packing.read(source, tile.row() + row, tile.column() + column));
                }
            }
        } else {
            for (int piece = 0; piece < pieces; piece++) {
                MemorySegment.copy(source.data(), JAVA_BYTE, offset + (long) piece * length, packed, 0, length);
                unpack(bits, count, piece * count);
            }
        }
    }

    void write(Tensor target, Tile tile) {
        int bits = target.format().bits();
        int width = width(target.format());
        int pieces = pieces(target.format(), tile);
        int count = tile.size() / pieces;
        int length = (count * bits + 7) >>> 3;
        long offset = Packing.offset(target, tile.row(), tile.column());
        if (bits == width) {
            MemorySegment.copy(bytes, 0, target.data(), JAVA_BYTE, offset, length);
        } else if (width > Byte.SIZE) {
            for (int row = 0, at = 0; row < tile.rows(); row++) {
                for (int column = 0; column < tile.columns(); column++, at += width / Byte.SIZE) {
                    Packing.write(target, tile.row() + row, tile.column() + column, (int) HALF_WORDS.get(bytes, at));
                }
            }
        } else {
            for (int piece = 0; piece < pieces; piece++) {
                pack(bits, count, piece * count);
                packed[length - 1] &= (byte) (0xFF >>> (-count * bits & 7));
                MemorySegment.copy(packed, 0, target.data(), JAVA_BYTE, offset + (long) piece * length, length);
            }
        }
    }

    void set(int[] codes, int count, Format format) {
        reserve(count);
        int step = width(format) / Byte.SIZE;
        for (int i = 0; step > 1 && i < count; i++) {
            HALF_WORDS.set(bytes, i * step, codes[i]);
        }
        for (int i = 0; step == 1 && i < count; i++) {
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
}
