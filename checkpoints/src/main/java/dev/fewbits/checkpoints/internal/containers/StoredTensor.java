package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A tensor as it lies in a file, before any convention gives it a role. */
public final class StoredTensor {
    private final Slot slot;
    private final MemorySegment data;
    private final String file;
    private final @Nullable Tensor typed;
    private final boolean untyped;

    private StoredTensor(Slot slot, MemorySegment data, String file, @Nullable Tensor typed, boolean untyped) {
        this.slot = slot;
        this.data = data;
        this.file = file;
        this.typed = typed;
        this.untyped = untyped;
    }

    public static StoredTensor of(Slot slot, MemorySegment data, String file) {
        return new StoredTensor(slot, data, file, null, false);
    }

    public static StoredTensor of(String name, Tensor tensor, String file) {
        return new StoredTensor(Slot.of(name, tensor.format(), tensor.shape()), tensor.data(), file, tensor, false);
    }

    /** One code a byte, in a format that the file does not name. */
    static StoredTensor untyped(String name, long[] shape, MemorySegment data, String file) {
        return new StoredTensor(new Slot(name, DType.U8, shape), data, file, null, true);
    }

    public String name() {
        return slot.name();
    }

    public Slot slot() {
        return slot;
    }

    public DType dtype() {
        return slot.dtype();
    }

    public MemorySegment data() {
        return data;
    }

    /** The path of the file that holds it, for messages. */
    public String file() {
        return file;
    }

    public long[] shape() {
        return typed != null ? typed.shape() : slot.shape().clone();
    }

    public boolean isUntyped() {
        return untyped;
    }

    public Optional<Format> format() {
        return Optional.ofNullable(untyped ? null : typed != null ? typed.format() : dtype().format);
    }

    /** Whether every byte is zero. */
    public boolean isAllZero() {
        // If each byte equals the next, they all equal the first.
        long size = data.byteSize();
        return size == 0
                || (data.get(JAVA_BYTE, 0) == 0 && MemorySegment.mismatch(data, 0, size - 1, data, 1, size) < 0);
    }

    /** The values: a view, except that 64-bit integers are copied to f64. */
    public Tensor tensor() {
        if (typed != null) {
            return typed;
        }
        if (untyped) {
            throw new BadInputException(file + " holds one-byte values and does not say which format they have: "
                    + "state it, as in " + file + "::e4m3fn");
        }
        Format format = dtype() == DType.BOOL ? Formats.UINT8 : dtype().format;
        if (format != null) {
            return Tensor.of(format, data, Shapes.size(slot.shape())).reshape(slot.shape());
        }
        if (dtype() == DType.I64 || dtype() == DType.U64) {
            return asDoubles();
        }
        throw new BadInputException(this + " cannot be read as numbers: "
                + (dtype() == DType.C64
                        ? "save its real and imaginary parts apart"
                        : "safetensors defines no bit order for 6-bit types, so save it as U8"));
    }

    private Tensor asDoubles() {
        Tensor doubles = Tensor.allocate(Formats.F64, Tensor.HEAP, slot.shape());
        for (long i = 0; i < doubles.size(); i++) {
            long value = data.getAtIndex(JAVA_LONG_UNALIGNED, i);
            if (value > 1L << 53 || value < (dtype() == DType.U64 ? 0 : -(1L << 53))) {
                throw new BadInputException(this + " has an integer beyond 2^53 at index " + i
                        + ", which no format holds exactly: save it as floats");
            }
            doubles.data().setAtIndex(JAVA_DOUBLE_UNALIGNED, i, (double) value);
        }
        return doubles;
    }

    /** The bytes as codes of a stated format. Wider integers hold packed rows, lowest bits first. */
    public Tensor as(Format stated) {
        if (format().equals(Optional.of(stated))) {
            return tensor();
        }
        long[] shape = shape();
        if (untyped && stated.bits() < Byte.SIZE) {
            return packed(stated);
        }
        int bits = format().map(Format::bits).orElse(dtype().bits);
        if (bits == stated.bits() && !(format().orElse(null) instanceof FloatFormat && bits > Byte.SIZE)) {
            return dtype() == DType.F4 ? Tensor.of(stated, tensor().data(), shape) : Tensor.of(stated, data, shape);
        }
        boolean packs = format().orElse(null) instanceof IntFormat && bits > stated.bits() && shape.length > 0;
        if (packs && Shapes.columns(shape) * bits % stated.bits() == 0) {
            shape[shape.length - 1] = Shapes.columns(shape) * bits / stated.bits();
            return Tensor.of(stated, data, shape);
        }
        throw new BadInputException(this + " cannot hold " + stated + " codes: save them as integers of "
                + stated.bits() + " bits, or packed in uint8");
    }

    private Tensor packed(Format narrow) {
        Tensor codes = Tensor.allocate(narrow, Tensor.HEAP, slot.shape());
        for (long i = 0; i < codes.size(); i++) {
            int code = Byte.toUnsignedInt(data.get(JAVA_BYTE, i));
            boolean signExtended =
                    narrow instanceof IntFormat && narrow.min() < 0 && (byte) code >> (narrow.bits() - 1) == -1;
            if (code >>> narrow.bits() != 0 && !signExtended) {
                throw new BadInputException(this + " has the byte " + code + " at index " + i + ", which is no "
                        + narrow + " code: state the format that it was saved in");
            }
            Packing.write(codes, i / codes.columns(), i % codes.columns(), code);
        }
        return codes;
    }

    @Override
    public String toString() {
        return "'" + name() + "' (" + slot + ") in " + file;
    }
}
