package dev.fewbits.tensor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.fewbits.formats.Format;
import java.lang.foreign.MemorySegment;

/** The definition of where a code lies in a tensor's memory. */
public final class Packing {
    private Packing() {}

    public static long rowBytes(Format format, long columns) {
        return Math.ceilDiv(Math.multiplyExact(columns, format.bits()), Byte.SIZE);
    }

    /** The byte in which a code starts. */
    public static long offset(Tensor tensor, long row, long column) {
        int bits = tensor.format().bits();
        return row * ((tensor.columns() * bits + 7) >>> 3) + ((column * bits) >>> 3);
    }

    public static long read(Tensor tensor, long row, long column) {
        MemorySegment data = tensor.data();
        int bits = tensor.format().bits();
        long offset = offset(tensor, row, column);
        return switch (bits) {
            case 8 -> Byte.toUnsignedLong(data.get(JAVA_BYTE, offset));
            case 16 -> Short.toUnsignedLong(data.get(JAVA_SHORT_UNALIGNED, offset));
            case 32 -> Integer.toUnsignedLong(data.get(JAVA_INT_UNALIGNED, offset));
            case 64 -> data.get(JAVA_LONG_UNALIGNED, offset);
            default -> readBits(data, offset, (int) ((column * bits) & 7), bits);
        };
    }

    private static long readBits(MemorySegment data, long offset, int shift, int bits) {
        long code = Byte.toUnsignedLong(data.get(JAVA_BYTE, offset)) >>> shift;
        for (int done = Byte.SIZE - shift, next = 1; done < bits; done += Byte.SIZE, next++) {
            code |= Byte.toUnsignedLong(data.get(JAVA_BYTE, offset + next)) << done;
        }
        return code & ((1L << bits) - 1);
    }

    /** Writes one code, and clears the row's padding if it is the last. Threads must not share a byte. */
    public static void write(Tensor tensor, long row, long column, long code) {
        MemorySegment data = tensor.data();
        int bits = tensor.format().bits();
        long offset = offset(tensor, row, column);
        switch (bits) {
            case 8 -> data.set(JAVA_BYTE, offset, (byte) code);
            case 16 -> data.set(JAVA_SHORT_UNALIGNED, offset, (short) code);
            case 32 -> data.set(JAVA_INT_UNALIGNED, offset, (int) code);
            case 64 -> data.set(JAVA_LONG_UNALIGNED, offset, code);
            default -> {
                int shift = (int) ((column * bits) & 7);
                int padding = column == tensor.columns() - 1 ? -(shift + bits) & 7 : 0;
                writeBits(data, offset, shift, bits + padding, code & ((1L << bits) - 1));
            }
        }
    }

    private static void writeBits(MemorySegment data, long offset, int firstShift, int bits, long code) {
        long at = offset;
        for (int done = 0, shift = firstShift; done < bits; done += Byte.SIZE - shift, shift = 0, at++) {
            int mask = ((1 << Math.min(bits - done, Byte.SIZE)) - 1) << shift;
            int kept = data.get(JAVA_BYTE, at) & ~mask;
            data.set(JAVA_BYTE, at, (byte) (kept | ((int) ((code >>> done) << shift) & mask)));
        }
    }
}
