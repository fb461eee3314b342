package dev.fewbits.tensor;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.internal.Services;
import dev.fewbits.internal.Shapes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * A shape, a format, and the codes in row-major order. A row is a run along the last axis. Each row starts on a byte
 * and is a little-endian bit stream: two 4-bit codes share a byte with the even element low, and four 6-bit codes
 * share three.
 *
 * <p>A tensor is a view: it neither copies nor owns its memory, and fewbits never writes to one that it is given.
 */
public final class Tensor {
    /** Allocates on the Java heap, so that results need no arena. One allocation holds up to 16 GiB. */
    public static final SegmentAllocator HEAP = Tensor::allocateOnHeap;

    private static final int MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;

    private final Format format;
    private final MemorySegment data;
    private final long[] shape;
    private final long rows;
    private final long columns;

    private Tensor(Format format, MemorySegment data, long[] shape) {
        this.format = format;
        this.data = data;
        this.shape = shape.clone();
        long bytes = byteSize(format, this.shape);
        if (data.byteSize() != bytes) {
            throw new BadInputException("a tensor of " + this + " takes " + bytes + " bytes, not " + data.byteSize());
        }
        rows = Shapes.rows(this.shape);
        columns = Shapes.columns(this.shape);
    }

    /** A view of the values as a 1-D f32 tensor. */
    public static Tensor of(float[] values) {
        return of(values, values.length);
    }

    /** A view of the values as an f32 tensor. */
    public static Tensor of(float[] values, long... shape) {
        Shapes.requireSize(shape, values.length);
        return new Tensor(Formats.F32, MemorySegment.ofArray(values), shape);
    }

    /** A view of the values as a 1-D f64 tensor. */
    public static Tensor of(double[] values) {
        return of(values, values.length);
    }

    /** A view of the values as an f64 tensor. */
    public static Tensor of(double[] values, long... shape) {
        Shapes.requireSize(shape, values.length);
        return new Tensor(Formats.F64, MemorySegment.ofArray(values), shape);
    }

    /** A view of packed codes, which must fill the segment exactly. They need no alignment. */
    public static Tensor of(Format format, MemorySegment data, long... shape) {
        return new Tensor(format, data, shape);
    }

    /** Packs the low {@code format.bits()} bits of each code into a new tensor. */
    public static Tensor ofCodes(Format format, int[] codes, long... shape) {
        Shapes.requireSize(shape, codes.length);
        Tensor tensor = allocate(format, HEAP, shape);
        for (int i = 0; i < codes.length; i++) {
            Packing.write(tensor, i / tensor.columns, i % tensor.columns, codes[i]);
        }
        return tensor;
    }

    /** A tensor over new memory, which holds whatever the allocator left in it. */
    public static Tensor allocate(Format format, SegmentAllocator memory, long... shape) {
        return new Tensor(format, memory.allocate(byteSize(format, shape), Long.BYTES), shape);
    }

    /** The bytes that a tensor of this format and shape takes. */
    public static long byteSize(Format format, long... shape) {
        try {
            return Shapes.size(shape) == 0
                    ? 0
                    : Math.multiplyExact(Shapes.rows(shape), Packing.rowBytes(format, Shapes.columns(shape)));
        } catch (ArithmeticException e) {
            throw new BadInputException(
                    "a " + format + " tensor of shape " + Arrays.toString(shape) + " is too large", e);
        }
    }

    private static MemorySegment allocateOnHeap(long bytes, long alignment) {
        long words = Math.ceilDiv(bytes, Long.BYTES);
        if (words > MAX_ARRAY_LENGTH) {
            throw new BadInputException(bytes + " bytes do not fit one heap array: pass an Arena as the allocator");
        }
        return MemorySegment.ofArray(new long[(int) words]).asSlice(0, bytes, alignment);
    }

    public Format format() {
        return format;
    }

    /** The packed codes themselves, not a copy. */
    public MemorySegment data() {
        return data;
    }

    public long[] shape() {
        return shape.clone();
    }

    public int rank() {
        return shape.length;
    }

    /** The length of an axis. Here and elsewhere, −1 is the last axis. */
    public long length(int axis) {
        return shape[Shapes.axis(shape, axis)];
    }

    /** The number of elements. */
    public long size() {
        return rows * columns;
    }

    /** The product of all lengths but the last. */
    public long rows() {
        return rows;
    }

    /** The length of the last axis, or 1 for a scalar. */
    public long columns() {
        return columns;
    }

    /** The code at a row-major index. */
    public long code(long index) {
        Objects.checkIndex(index, size());
        return Packing.read(this, index / columns, index % columns);
    }

    /** The exact value at a row-major index. */
    public double get(long index) {
        return format.decode(code(index));
    }

    /** A copy of the values, rounded to f32 where they have more digits. */
    public float[] toFloatArray() {
        if (size() > MAX_ARRAY_LENGTH) {
            throw new BadInputException(size() + " elements do not fit an array: take a slice first");
        }
        float[] values = new float[(int) size()];
        MemorySegment target = MemorySegment.ofArray(values);
        if (format.equals(Formats.F32)) {
            target.copyFrom(data);
        } else {
            Services.get(Caster.class).cast(this, Formats.F32, Overflow.NON_FINITE, (bytes, alignment) -> target);
        }
        return values;
    }

    /** The values rounded once to another format: to nearest, ties to even, saturating. The {@code Cast} request has the other modes. */
    public Tensor cast(Format target) {
        return Services.get(Caster.class).cast(this, target, Overflow.SATURATE, HEAP);
    }

    /** The same elements in another shape: a view, unless padded rows have to be repacked. */
    public Tensor reshape(long... newShape) {
        Shapes.requireSize(newShape, size());
        return Rearranging.reshape(this, newShape);
    }

    /** Positions {@code from} (inclusive) to {@code to} (exclusive) of an axis: a view where they are contiguous. */
    public Tensor slice(int axis, long from, long to) {
        return Rearranging.slice(this, Shapes.axis(shape, axis), from, to);
    }

    /** A copy of the given positions of an axis, in the given order. */
    public Tensor select(int axis, long... positions) {
        return Rearranging.select(this, Shapes.axis(shape, axis), positions);
    }

    /** A copy with the last two axes swapped. */
    public Tensor transpose() {
        return Transposing.lastTwoAxes(this);
    }

    /** Joins tensors of one format that differ in shape along {@code axis} alone. */
    public static Tensor concat(int axis, List<Tensor> parts) {
        return Rearranging.concat(axis, parts);
    }

    /** Whether the format, the shape and every code are the same. The padding of rows does not count. */
    public boolean sameBits(Tensor other) {
        if (!format.equals(other.format) || !Arrays.equals(shape, other.shape)) {
            return false;
        }
        if (data.mismatch(other.data) < 0) {
            return true;
        }
        long rowBytes = Packing.rowBytes(format, columns);
        int lastByteMask = 0xFF >>> (rowBytes * Byte.SIZE - columns * format.bits());
        for (long start = 0; start < data.byteSize(); start += rowBytes) {
            long last = start + rowBytes - 1;
            int difference = data.get(ValueLayout.JAVA_BYTE, last) ^ other.data.get(ValueLayout.JAVA_BYTE, last);
            if ((difference & lastByteMask) != 0
                    || MemorySegment.mismatch(data, start, last, other.data, start, last) >= 0) {
                return false;
            }
        }
        return true;
    }

    /** The format and shape, such as {@code bf16[768, 3072]}. */
    @Override
    public String toString() {
        return format + Arrays.toString(shape);
    }
}
