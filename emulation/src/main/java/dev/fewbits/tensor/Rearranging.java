package dev.fewbits.tensor;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** Moves codes along one axis without decoding them. */
final class Rearranging {
    private Rearranging() {}

    static Tensor reshape(Tensor source, long[] shape) {
        int bits = source.format().bits();
        long columns = Shapes.columns(shape);
        if (columns == source.columns()
                || (columns * bits % Byte.SIZE == 0 && source.columns() * bits % Byte.SIZE == 0)) {
            return Tensor.of(source.format(), source.data(), shape);
        }
        Tensor target = Tensor.allocate(source.format(), Tensor.HEAP, shape);
        for (long i = 0; i < source.size(); i++) {
            Packing.write(target, i / columns, i % columns, source.code(i));
        }
        return target;
    }

    static Tensor slice(Tensor source, int axis, long from, long to) {
        Shapes.requireRange(source.shape(), axis, from, to);
        long[] shape = Shapes.withLength(source.shape(), axis, to - from);
        long bytes = Tensor.byteSize(source.format(), shape);
        if (bytes > 0 && outerCount(source, axis) == 1 && stepBits(source, axis) % Byte.SIZE == 0) {
            long start = from * (stepBits(source, axis) / Byte.SIZE);
            return Tensor.of(source.format(), source.data().asSlice(start, bytes), shape);
        }
        Tensor target = Tensor.allocate(source.format(), Tensor.HEAP, shape);
        copy(source, from, target, 0, to - from, axis);
        return target;
    }

    static Tensor select(Tensor source, int axis, long[] positions) {
        Shapes.requirePositions(source.shape(), axis, positions);
        Tensor target = Tensor.allocate(
                source.format(), Tensor.HEAP, Shapes.withLength(source.shape(), axis, positions.length));
        for (int i = 0; i < positions.length; i++) {
            copy(source, positions[i], target, i, 1, axis);
        }
        return target;
    }

    static Tensor concat(int anyAxis, List<Tensor> parts) {
        if (parts.isEmpty()) {
            throw new BadInputException("there is nothing to concatenate");
        }
        Tensor first = parts.getFirst();
        int axis = Shapes.axis(first.shape(), anyAxis);
        long length = 0;
        for (Tensor part : parts) {
            if (!part.format().equals(first.format())
                    || part.rank() != first.rank()
                    || !Arrays.equals(Shapes.withLength(part.shape(), axis, first.length(axis)), first.shape())) {
                throw new BadInputException("cannot join " + first + " and " + part + " along axis " + axis
                        + ": the formats and all other lengths must be equal");
            }
            length += part.length(axis);
        }
        Tensor target = Tensor.allocate(first.format(), Tensor.HEAP, Shapes.withLength(first.shape(), axis, length));
        long position = 0;
        for (Tensor part : parts) {
            copy(part, 0, target, position, part.length(axis), axis);
            position += part.length(axis);
        }
        return target;
    }

    private static void copy(Tensor source, long from, Tensor target, long to, long count, int axis) {
        if (source.size() == 0 || count == 0) {
            return;
        }
        long outerCount = outerCount(source, axis);
        long step = stepBits(source, axis);
        // Whole bytes move in bulk, which leaves only narrow codes at the end of a row, or all of a misaligned one.
        boolean aligned = from * step % Byte.SIZE == 0 && to * step % Byte.SIZE == 0;
        long bulk = !aligned ? 0 : step % Byte.SIZE == 0 ? count : count - count % Byte.SIZE;
        for (long outer = 0; outer < outerCount; outer++) {
            MemorySegment.copy(
                    source.data(),
                    outer * (source.data().byteSize() / outerCount) + from * step / Byte.SIZE,
                    target.data(),
                    outer * (target.data().byteSize() / outerCount) + to * step / Byte.SIZE,
                    bulk * step / Byte.SIZE);
            for (long i = bulk; i < count; i++) {
                Packing.write(target, outer, to + i, Packing.read(source, outer, from + i));
            }
        }
    }

    private static long outerCount(Tensor tensor, int axis) {
        return Shapes.size(Arrays.copyOf(tensor.shape(), axis));
    }

    /** The distance in bits between neighbouring positions of an axis. */
    private static long stepBits(Tensor tensor, int axis) {
        if (axis == tensor.rank() - 1) {
            return tensor.format().bits();
        }
        return Tensor.byteSize(tensor.format(), Arrays.copyOfRange(tensor.shape(), axis + 1, tensor.rank()))
                * Byte.SIZE;
    }
}
