package dev.fewbits.internal;

import dev.fewbits.formats.BadInputException;
import java.util.Arrays;

/** Checked arithmetic on shapes. */
public final class Shapes {
    private Shapes() {}

    public static long size(long[] shape) {
        long nonZeroProduct = 1;
        boolean empty = false;
        for (long length : shape) {
            if (length < 0) {
                throw new BadInputException("the shape " + Arrays.toString(shape) + " has a negative length");
            }
            empty |= length == 0;
            if (length > Long.MAX_VALUE / nonZeroProduct) {
                throw new BadInputException("the shape " + Arrays.toString(shape) + " has more than 2^63 elements");
            }
            nonZeroProduct *= Math.max(length, 1);
        }
        return empty ? 0 : nonZeroProduct;
    }

    public static long rows(long[] shape) {
        return size(Arrays.copyOf(shape, Math.max(shape.length - 1, 0)));
    }

    public static long columns(long[] shape) {
        return shape.length == 0 ? 1 : shape[shape.length - 1];
    }

    /** Resolves an axis that may count from the end. */
    public static int axis(long[] shape, int axis) {
        if (axis < -shape.length || axis >= shape.length) {
            throw new BadInputException("the shape " + Arrays.toString(shape) + " has no axis " + axis);
        }
        return axis < 0 ? axis + shape.length : axis;
    }

    public static long[] withLength(long[] shape, int axis, long length) {
        long[] changed = shape.clone();
        changed[axis] = length;
        return changed;
    }

    /** Whether two shapes differ only in axes of length 1, and so lay their elements out alike. */
    public static boolean equalApartFromOnes(long[] a, long[] b) {
        return Arrays.equals(withoutOnes(a), withoutOnes(b));
    }

    private static long[] withoutOnes(long[] shape) {
        return Arrays.stream(shape).filter(length -> length != 1).toArray();
    }

    public static void requireSize(long[] shape, long count) {
        if (size(shape) != count) {
            throw new BadInputException("the shape " + Arrays.toString(shape) + " holds " + size(shape)
                    + " elements, but there are " + count);
        }
    }

    public static void requireEqual(long[] reference, long[] test) {
        if (!Arrays.equals(reference, test)) {
            throw new BadInputException("the shapes differ: " + Arrays.toString(reference) + " against "
                    + Arrays.toString(test) + "; reshape or transpose one of them");
        }
    }

    public static void requireRange(long[] shape, int axis, long from, long to) {
        if (from < 0 || from > to || to > shape[axis]) {
            throw new BadInputException(
                    from + " to " + to + " is no range of axis " + axis + " in the shape " + Arrays.toString(shape));
        }
    }

    public static void requirePositions(long[] shape, int axis, long[] positions) {
        for (long position : positions) {
            if (position < 0 || position >= shape[axis]) {
                throw new BadInputException(
                        position + " is no position of axis " + axis + " in the shape " + Arrays.toString(shape));
            }
        }
    }

    /** A row-major index with its coordinates, such as {@code index 7 [1, 3]}. */
    public static String describeIndex(long[] shape, long index) {
        long[] coordinates = new long[shape.length];
        long rest = index;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            coordinates[axis] = rest % shape[axis];
            rest /= shape[axis];
        }
        return "index " + index + (shape.length < 2 ? "" : " " + Arrays.toString(coordinates));
    }
}
