package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.Formats;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The known wrong orders of 4-bit codes and of scales, as maps from a position to the one whose content it gets. */
final class Reorderings {
    static final List<TensorLayout> SWIZZLES =
            List.of(TensorLayout.SWIZZLED_128X4, TensorLayout.PRESHUFFLED_32X8, TensorLayout.PRESHUFFLED_32X4);

    /** Sources from here on are positions; one below it is the code that a layout pads with. */
    static final int FIRST_POSITION = 256;

    /** An order of the codes within every {@code period}. */
    record Nibbles(String name, int period, IntUnaryOperator within) {
        int source(int position) {
            return position - position % period + within.applyAsInt(position % period);
        }
    }

    private Reorderings() {}

    static List<Nibbles> nibbles() {
        List<Nibbles> orders = new ArrayList<>(List.of(new Nibbles("swapped within each byte", 2, i -> i ^ 1)));
        orders.add(new Nibbles("packed in AWQ's order and unpacked in sequence", 8, i -> i % 4 * 2 + i / 4));
        orders.add(new Nibbles("packed in sequence and unpacked in AWQ's order", 8, i -> i / 2 + i % 2 * 4));
        orders.add(new Nibbles("packed in GGUF's order and unpacked in sequence", 32, i -> i / 2 + i % 2 * 16));
        orders.add(new Nibbles("packed in sequence and unpacked in GGUF's order", 32, i -> i % 16 * 2 + i / 16));
        orders.add(new Nibbles("reversed within each 32-bit word", 8, i -> i ^ 7));
        return orders;
    }

    /** What each place of a buffer in this layout holds, padding included, counted from {@link #FIRST_POSITION}. */
    static Tensor swizzled(TensorLayout layout, int rows, int columns) {
        return layout.apply(positions(rows, columns));
    }

    /** What a kernel that expects this layout finds for each block in a row-major buffer, which it may overrun. */
    static Tensor unswizzled(TensorLayout layout, int rows, int columns) {
        long[] stored = layout.storedShape(Formats.INT32, rows, columns);
        return layout.undo(positions((int) stored[0], (int) stored[1]), rows, columns);
    }

    private static Tensor positions(int rows, int columns) {
        int[] positions =
                IntStream.range(FIRST_POSITION, FIRST_POSITION + rows * columns).toArray();
        return Tensor.of(Formats.INT32, MemorySegment.ofArray(positions), rows, columns);
    }
}
