package dev.fewbits.python;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.function.LongUnaryOperator;

/** Results in Python's memory. Each is described by a line: its format, its address and its lengths. */
final class Results implements SegmentAllocator {
    private final LongUnaryOperator memory;
    private final String types;

    Results(LongUnaryOperator memory, String types) {
        this.memory = memory;
        this.types = types;
    }

    @Override
    public MemorySegment allocate(long bytes, long alignment) {
        long address = memory.applyAsLong(bytes);
        if (address == 0) {
            throw new OutOfMemoryError("no room for a result of " + bytes + " bytes");
        }
        return MemorySegment.ofAddress(address).reinterpret(bytes);
    }

    /** In the library's own type if it has one, and otherwise in a float type that holds every value. */
    String values(Tensor tensor) {
        Format format = tensor.format();
        if (!hasType(format)) {
            return line(Backends.java().run(Cast.ieee(tensor, format.fitsF32() ? Formats.F32 : Formats.F64), this));
        }
        if (format.bits() >= Byte.SIZE) {
            return line(tensor);
        }
        MemorySegment bytes = allocate(tensor.size(), 1);
        for (long i = 0; i < tensor.size(); i++) {
            bytes.set(JAVA_BYTE, i, (byte) tensor.code(i));
        }
        return line(format, bytes, tensor.shape());
    }

    /** As kernels take them: in the library's own type if that has whole bytes, and otherwise as packed rows. */
    String codes(Tensor codes) {
        if (codes.format().bits() >= Byte.SIZE && hasType(codes.format())) {
            return line(codes);
        }
        long[] shape = codes.shape();
        if (shape.length > 0) {
            shape[shape.length - 1] = Packing.rowBytes(codes.format(), codes.columns());
        }
        return line(Formats.UINT8, codes.data(), shape);
    }

    private boolean hasType(Format format) {
        return types.contains(" " + format.name() + " ");
    }

    private String line(Tensor tensor) {
        return line(tensor.format(), tensor.data(), tensor.shape());
    }

    private static String line(Format format, MemorySegment data, long[] shape) {
        StringBuilder line = new StringBuilder(format.name()).append(' ').append(data.address());
        for (long length : shape) {
            line.append(' ').append(length);
        }
        return line.append('\n').toString();
    }
}
