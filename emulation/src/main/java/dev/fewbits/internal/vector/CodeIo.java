package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.HALF_BYTES;
import static dev.fewbits.internal.vector.Lanes.HALF_SHORTS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.QUARTER_BYTES;
import static dev.fewbits.internal.vector.Lanes.SHORTS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static jdk.incubator.vector.VectorOperators.B2I;
import static jdk.incubator.vector.VectorOperators.B2S;
import static jdk.incubator.vector.VectorOperators.I2B;
import static jdk.incubator.vector.VectorOperators.I2S;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.S2B;
import static jdk.incubator.vector.VectorOperators.S2I;

import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;

/**
 * Moves codes between a tensor and an int per element. Memory is touched by bulk copies alone, so that heap, native and
 * mapped segments never meet in a vector loop, which would slow it for all of them.
 */
final class CodeIo {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    /** Codes of up to 8 bits, one a byte. */
    final byte[] bytes;

    private final byte[] packed;
    private final short[] shorts;

    CodeIo(int length) {
        bytes = new byte[length];
        packed = new byte[length];
        shorts = new short[length];
    }

    static boolean handles(int bits) {
        return bits <= 8 || bits == 16 || bits == 32;
    }

    void read(Tensor source, Tile tile, int[] codes) {
        long offset = Packing.offset(source, tile.row(), tile.column());
        switch (source.format().bits()) {
            case 32 -> MemorySegment.copy(source.data(), JAVA_INT_UNALIGNED, offset, codes, 0, tile.size());
            case 16 -> {
                MemorySegment.copy(source.data(), JAVA_SHORT_UNALIGNED, offset, shorts, 0, tile.size());
                widen(shorts, codes, tile.size());
            }
            default -> widen(readBytes(source, tile), codes, tile.size());
        }
    }

    void readBf16(Tensor source, Tile tile, float[] values) {
        long offset = Packing.offset(source, tile.row(), tile.column());
        MemorySegment.copy(source.data(), JAVA_SHORT_UNALIGNED, offset, shorts, 0, tile.size());
        widenBf16(shorts, values, tile.size());
    }

    /** Codes of up to 8 bits, one a byte. */
    byte[] readBytes(Tensor source, Tile tile) {
        int bits = source.format().bits();
        long offset = Packing.offset(source, tile.row(), tile.column());
        if (bits == 8) {
            MemorySegment.copy(source.data(), JAVA_BYTE, offset, bytes, 0, tile.size());
            return bytes;
        }
        int rowBytes = (tile.columns() * bits + 7) / 8;
        MemorySegment.copy(source.data(), JAVA_BYTE, offset, packed, 0, rowBytes * tile.rows());
        int span = unpaddedSpan(tile, bits);
        for (int start = 0, from = 0; start < tile.size(); start += span, from += rowBytes) {
            if (bits == 4) {
                unpackNibbles(packed, from, bytes, start, span);
            } else {
                unpackBits(packed, from, bytes, start, span, bits);
            }
        }
        return bytes;
    }

    void write(int[] codes, Tensor target, Tile tile) {
        int bits = target.format().bits();
        long offset = Packing.offset(target, tile.row(), tile.column());
        switch (bits) {
            case 32 -> MemorySegment.copy(codes, 0, target.data(), JAVA_INT_UNALIGNED, offset, tile.size());
            case 16 -> {
                narrow(codes, shorts, tile.size());
                MemorySegment.copy(shorts, 0, target.data(), JAVA_SHORT_UNALIGNED, offset, tile.size());
            }
            default -> {
                narrow(codes, bytes, tile.size());
                writeBytes(target, tile);
            }
        }
    }

    /** Stores the codes that are in {@link #bytes}. */
    void writeBytes(Tensor target, Tile tile) {
        int bits = target.format().bits();
        long offset = Packing.offset(target, tile.row(), tile.column());
        if (bits == 8) {
            MemorySegment.copy(bytes, 0, target.data(), JAVA_BYTE, offset, tile.size());
        } else {
            MemorySegment.copy(packed, 0, target.data(), JAVA_BYTE, offset, pack(tile, bits));
        }
    }

    private int pack(Tile tile, int bits) {
        int span = unpaddedSpan(tile, bits);
        int spanBytes = (span * bits + 7) / 8;
        int end = 0;
        for (int start = 0; start < tile.size(); start += span) {
            if (bits == 4) {
                packNibbles(bytes, start, packed, end, span);
            } else {
                packBits(bytes, start, packed, end, span, bits);
            }
            end += spanBytes;
            packed[end - 1] &= (byte) (0xFF >>> (spanBytes * 8 - span * bits));
        }
        return end;
    }

    /** The codes that follow each other without padding. */
    private static int unpaddedSpan(Tile tile, int bits) {
        return tile.columns() * bits % 8 == 0 ? tile.size() : tile.columns();
    }

    private static void widen(byte[] from, int[] to, int size) {
        for (int i = 0; i < size; i += COUNT) {
            ((IntVector) ByteVector.fromArray(QUARTER_BYTES, from, i).convertShape(B2I, INTS, 0))
                    .and(0xFF)
                    .intoArray(to, i);
        }
    }

    private static void widen(short[] from, int[] to, int size) {
        for (int i = 0; i < size; i += COUNT) {
            ((IntVector) ShortVector.fromArray(HALF_SHORTS, from, i).convertShape(S2I, INTS, 0))
                    .and(0xFFFF)
                    .intoArray(to, i);
        }
    }

    private static void widenBf16(short[] from, float[] to, int size) {
        for (int i = 0; i < size; i += COUNT) {
            ((IntVector) ShortVector.fromArray(HALF_SHORTS, from, i).convertShape(S2I, INTS, 0))
                    .lanewise(LSHL, 16)
                    .reinterpretAsFloats()
                    .intoArray(to, i);
        }
    }

    private static void narrow(int[] from, byte[] to, int size) {
        for (int i = 0; i < size; i += COUNT) {
            ((ByteVector) IntVector.fromArray(INTS, from, i).convertShape(I2B, QUARTER_BYTES, 0)).intoArray(to, i);
        }
    }

    private static void narrow(int[] from, short[] to, int size) {
        for (int i = 0; i < size; i += COUNT) {
            ((ShortVector) IntVector.fromArray(INTS, from, i).convertShape(I2S, HALF_SHORTS, 0)).intoArray(to, i);
        }
    }

    private static void packNibbles(byte[] from, int start, byte[] to, int at, int size) {
        for (int i = 0; i < (size + 1) / 2; i += 2 * COUNT) {
            ShortVector pairs =
                    ByteVector.fromArray(Lanes.BYTES, from, start + 2 * i).reinterpretAsShorts();
            ((ByteVector) pairs.or(pairs.lanewise(LSHR, 4)).convertShape(S2B, HALF_BYTES, 0)).intoArray(to, at + i);
        }
    }

    private static void unpackNibbles(byte[] from, int at, byte[] to, int start, int size) {
        for (int i = 0; i < (size + 1) / 2; i += 2 * COUNT) {
            ShortVector pairs =
                    (ShortVector) ByteVector.fromArray(HALF_BYTES, from, at + i).convertShape(B2S, SHORTS, 0);
            pairs.and((short) 0x0F)
                    .or(pairs.lanewise(LSHL, 4).and((short) 0x0F00))
                    .reinterpretAsBytes()
                    .intoArray(to, start + 2 * i);
        }
    }

    // Eight codes make `bits` whole bytes, and one bit-compress instruction packs them.
    private static void packBits(byte[] from, int start, byte[] to, int at, int size, int bits) {
        long mask = 0x0101010101010101L * ((1 << bits) - 1);
        for (int i = 0; i < (size + 7) / 8; i++) {
            WORDS.set(to, at + i * bits, Long.compress((long) WORDS.get(from, start + i * 8), mask));
        }
    }

    private static void unpackBits(byte[] from, int at, byte[] to, int start, int size, int bits) {
        long mask = 0x0101010101010101L * ((1 << bits) - 1);
        for (int i = 0; i < (size + 7) / 8; i++) {
            WORDS.set(to, start + i * 8, Long.expand((long) WORDS.get(from, at + i * bits), mask));
        }
    }
}
