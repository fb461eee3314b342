package dev.fewbits.checkpoints.internal.containers;

import dev.fewbits.checkpoints.internal.text.Description;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;

/** Reads bare little-endian bytes as the tensor that the user says they are. */
public final class RawDump {
    private RawDump() {}

    public static boolean isDescribedBy(Description description) {
        return description.option("shape").isPresent()
                || description.option("strides").isPresent()
                || description.option("offset").isPresent();
    }

    public static String example(Object file) {
        return file + "::bf16/shape=128x256";
    }

    /** A view of the bytes, or under other strides than those of a {@link Tensor} a copy in {@code memory}. */
    public static Tensor read(MemorySegment bytes, Description description, String file, SegmentAllocator memory) {
        try {
            return parse(bytes, description, file, memory);
        } catch (BadInputException e) {
            throw new BadInputException("cannot read " + file + " as a raw dump: " + e.getMessage(), e);
        }
    }

    private static Tensor parse(MemorySegment bytes, Description description, String file, SegmentAllocator memory) {
        description.allowOnly("a raw dump", "shape", "strides", "offset");
        Format format = description.format();
        if (format == null || description.option("shape").isEmpty()) {
            throw new BadInputException("state both its format and its shape, as in " + example(file));
        }
        long[] shape = lengths("shape", description.option("shape").get());
        long offset = description.count("offset");
        if (offset > bytes.byteSize()) {
            throw new BadInputException("offset=" + offset + " lies beyond its " + bytes.byteSize() + " bytes");
        }
        MemorySegment data = bytes.asSlice(offset);
        if (description.option("strides").isPresent()) {
            return gather(
                    data,
                    format,
                    shape,
                    lengths("strides", description.option("strides").get()),
                    memory);
        }
        long needed = Tensor.byteSize(format, shape);
        // A wrong format or shape nearly always shows in the size, so spare bytes need an offset= to be ignored.
        boolean isPart = description.option("offset").isPresent();
        if (needed > data.byteSize() || (needed < data.byteSize() && !isPart)) {
            throw new BadInputException(format + Arrays.toString(shape) + " takes " + needed + " bytes, but it has "
                    + data.byteSize() + (offset > 0 ? " after the offset" : "") + ". Check the format and the shape"
                    + (needed < data.byteSize() ? ", or add /offset=0 to read only its start" : ""));
        }
        return Tensor.of(format, data.asSlice(0, needed), shape);
    }

    private static long[] lengths(String key, String text) {
        String[] parts = text.replaceAll("^[(\\[]|,?[)\\]]$", "").split("\\s*[x×,]\\s*", -1);
        if (parts.length > Limits.RANK || !Arrays.stream(parts).allMatch(part -> part.matches("\\d{1,18}"))) {
            throw new BadInputException(
                    key + "= takes numbers from 0 up, as in " + key + "=128x256, not '" + text + "'");
        }
        return Arrays.stream(parts).mapToLong(Long::parseLong).toArray();
    }

    private static Tensor gather(
            MemorySegment data, Format format, long[] shape, long[] strides, SegmentAllocator memory) {
        if (strides.length != shape.length) {
            throw new BadInputException("the shape has " + shape.length + " axes, so strides= needs as many numbers");
        }
        long available = data.byteSize() * Byte.SIZE / format.bits();
        if (Shapes.size(shape) > 0 && reach(shape, strides) >= (double) available) {
            throw new BadInputException("the strides " + Arrays.toString(strides) + " of " + Arrays.toString(shape)
                    + " reach past its " + available + " " + format + " elements. They count elements, not bytes");
        }
        // Strides of 0 repeat elements, so the file's size is no bound on the tensor's.
        Limits.require(Shapes.size(shape), Math.max(available, Limits.REPEATED_ELEMENTS), "elements");
        Tensor flat = Tensor.of(format, data.asSlice(0, Tensor.byteSize(format, available)), available);
        Tensor target = Tensor.allocate(format, memory, shape);
        for (long row = 0; target.size() > 0 && row < target.rows(); row++) {
            copyRow(flat, startOf(row, shape, strides), strides[shape.length - 1], target, row);
        }
        return target;
    }

    /** The position of the last element. A double holds it exactly for any file, and cannot overflow. */
    private static double reach(long[] shape, long[] strides) {
        double last = 0;
        for (int axis = 0; axis < shape.length; axis++) {
            last += (double) (shape[axis] - 1) * (double) strides[axis];
        }
        return last;
    }

    private static long startOf(long row, long[] shape, long[] strides) {
        long start = 0;
        long rest = row;
        for (int axis = shape.length - 2; axis >= 0; axis--) {
            start += rest % shape[axis] * strides[axis];
            rest /= shape[axis];
        }
        return start;
    }

    private static void copyRow(Tensor flat, long start, long stride, Tensor target, long row) {
        if (stride == 1 && flat.format().bits() % Byte.SIZE == 0) {
            long bytes = Packing.rowBytes(flat.format(), target.columns());
            MemorySegment.copy(flat.data(), Packing.offset(flat, 0, start), target.data(), row * bytes, bytes);
            return;
        }
        for (long column = 0; column < target.columns(); column++) {
            Packing.write(target, row, column, Packing.read(flat, 0, start + column * stride));
        }
    }
}
