package dev.fewbits.checkpoints.internal.containers;

import dev.fewbits.formats.Format;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Packing;
import java.util.Arrays;
import java.util.Optional;

/** A tensor as a safetensors header lists it. */
@SuppressWarnings("ArrayRecordComponent") // slots are never compared
public record Slot(String name, DType dtype, long[] shape) {
    /** A format that safetensors has no type for is stored as its packed rows, in U8. */
    public static Slot of(String name, Format format, long... shape) {
        Optional<DType> dtype = DType.of(format);
        if (dtype.isPresent()) {
            return new Slot(name, dtype.get(), shape);
        }
        long[] packed = shape.length == 0 ? new long[1] : shape.clone();
        packed[packed.length - 1] = Packing.rowBytes(format, Shapes.columns(shape));
        return new Slot(name, DType.U8, packed);
    }

    public long byteSize() {
        return dtype.byteSize(shape);
    }

    @Override
    public String toString() {
        return dtype + Arrays.toString(shape);
    }
}
