package dev.fewbits.layout;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import java.util.OptionalInt;
import java.util.function.IntBinaryOperator;

/**
 * A layout as equal tiles that follow each other row-major.
 *
 * @param offset where the element at a row and column of a tile lies within it
 * @param run how many neighbours in a row stay together
 * @param padding the code that fills ragged tiles, or empty if the layout takes whole tiles only
 * @param rowMultiple what the rows are padded to
 */
record TileOrder(int rows, int columns, IntBinaryOperator offset, int run, OptionalInt padding, int rowMultiple) {
    private static final int E8M0_ONE = 0x7F;
    private static final int PRESHUFFLED_ROW_BITS = 128;

    static TileOrder of(TensorLayout layout, Format format) {
        return switch (layout) {
            case ROW_MAJOR, COLUMN_MAJOR -> whole(1, 1, 1, (r, c) -> 0);
            case NIBBLES_HIGH_FIRST -> nibbles(layout, format, 2, (r, c) -> c ^ 1);
            case NIBBLES_AWQ -> nibbles(layout, format, 8, (r, c) -> c / 2 + 4 * (c % 2));
            case NIBBLES_GGML -> nibbles(layout, format, 32, (r, c) -> 2 * (c % 16) + c / 16);
            case PRESHUFFLED -> preshuffled(format);
            case SWIZZLED_128X4 ->
                new TileOrder(128, 4, (r, c) -> 16 * (r % 32) + 4 * (r / 32) + c, 4, OptionalInt.of(0), 128);
            case PRESHUFFLED_32X8 ->
                new TileOrder(
                        32,
                        8,
                        (r, c) -> 64 * (c % 4) + 4 * (r % 16) + 2 * (c / 4) + r / 16,
                        1,
                        OptionalInt.of(E8M0_ONE),
                        256);
            case PRESHUFFLED_32X4 -> new TileOrder(32, 4, (r, c) -> 4 * r + c, 4, OptionalInt.of(E8M0_ONE), 32);
        };
    }

    private static TileOrder whole(int rows, int columns, int run, IntBinaryOperator offset) {
        return new TileOrder(rows, columns, offset, run, OptionalInt.empty(), rows);
    }

    private static TileOrder nibbles(TensorLayout layout, Format format, int columns, IntBinaryOperator offset) {
        if (format.bits() != 4) {
            throw new BadInputException("the layout " + layout + " orders 4-bit codes, and " + format + " has "
                    + format.bits() + " bits: state the format of the packed codes");
        }
        return whole(1, columns, 1, offset);
    }

    private static TileOrder preshuffled(Format format) {
        if (PRESHUFFLED_ROW_BITS % format.bits() != 0) {
            throw new BadInputException("the layout preshuffled moves runs of 16 bytes, which the " + format.bits()
                    + "-bit codes of " + format + " do not fill: use row-major");
        }
        int columns = PRESHUFFLED_ROW_BITS / format.bits();
        return whole(16, columns, columns, (r, c) -> columns * r + c);
    }
}
