package dev.fewbits.internal.judge;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntBinaryOperator;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The scales of an operand as a kernel reads them.
 *
 * @param scheme null for a bare operand, whose one scale is 1
 * @param zeros what is subtracted from an element
 * @param offsets what is added to a scaled element: the float zero points
 * @param outer the tensor scale as it is stored
 * @param gain a further factor on every scale
 */
public record ScalesAsRead(
        @Nullable Scheme scheme, Blocks blocks, Cells scales, Cells zeros, Cells offsets, float outer, float gain) {

    /** Which of {@code rows} × {@code columns} blocks, each {@code height} × {@code width}, an element takes. */
    public record Blocks(
            int rows, int columns, int height, int width, IntUnaryOperator rowOf, IntUnaryOperator columnOf) {
        public int size() {
            return rows * columns;
        }

        public boolean isGrid() {
            return rows > 1 && columns > 1;
        }

        /** Where a block's scale lies in a column-major buffer. */
        public int columnMajorPosition(int row, int column) {
            return column * rows + row;
        }

        /** The block whose scale a column-major buffer holds where a row-major one has this block's. */
        public int positionIfColumnMajor(int row, int column) {
            int at = row * columns + column;
            return at % rows * columns + at / rows;
        }

        public Blocks withRowOf(IntUnaryOperator other) {
            return new Blocks(rows, columns, height, width, other, columnOf);
        }

        public Blocks withColumnOf(IntUnaryOperator other) {
            return new Blocks(rows, columns, height, width, rowOf, other);
        }
    }

    private static final Cells NONE = (_, _) -> 0;

    public static ScalesAsRead bare(int rows, int depth) {
        return new ScalesAsRead(null, new Blocks(1, 1, rows, depth, _ -> 0, _ -> 0), (_, _) -> 1, NONE, NONE, 1, 1);
    }

    public static ScalesAsRead of(QuantizedTensor tensor) {
        BlockGrid grid = tensor.grid();
        Tensor multipliers = tensor.scales().multipliers();
        int width = (int) grid.blockColumns();
        IntUnaryOperator columnOf = tensor.scales()
                .groupIndex()
                .<IntUnaryOperator>map(index -> k -> (int) index.code(k))
                .orElse(k -> k / width);
        Blocks blocks = new Blocks(
                (int) multipliers.rows(),
                (int) multipliers.columns(),
                (int) grid.blockRows(),
                width,
                row -> (int) grid.gridRowOf(row),
                columnOf);
        Format format = tensor.scheme().format();
        Cells stored = tensor.scales().zeroPoints().map(Decoding::cells).orElse(NONE);
        boolean floats = tensor.scheme().scaleRule().zeroPoint() == ZeroPoint.FLOAT;
        double middle = format.min() + (1 << (format.bits() - 1));
        return new ScalesAsRead(
                tensor.scheme(),
                blocks,
                Decoding.cells(multipliers),
                floats ? (_, _) -> middle : stored,
                floats ? stored : NONE,
                tensor.scales().tensorScale().orElse(1f),
                1);
    }

    /** All that a block's elements are multiplied by. */
    public float multiplier(int row, int column) {
        return scheme == null ? gain : scheme.scaleRule().effectiveScale((float) scales.at(row, column), outer) * gain;
    }

    public double value(double element, int row, int column) {
        return (element - zeros.at(row, column)) * multiplier(row, column) + offsets.at(row, column);
    }

    /** Each block with the scale at another row-major position, or with {@code padding} for one outside. */
    public ScalesAsRead reordered(IntBinaryOperator position, double padding, boolean zerosToo) {
        ScalesAsRead changed = withScales(reordered(scales, position, padding));
        return zerosToo ? changed.withZeros(reordered(zeros, position, 0), reordered(offsets, position, 0)) : changed;
    }

    private Cells reordered(Cells cells, IntBinaryOperator position, double padding) {
        return (row, column) -> {
            int at = position.applyAsInt(row, column);
            return at < 0 || at >= blocks.size() ? padding : cells.at(at / blocks.columns, at % blocks.columns);
        };
    }

    public boolean exists() {
        return scheme != null;
    }

    public Format format() {
        return scheme == null ? Formats.F32 : scheme.scaleRule().scaleFormat();
    }

    public ZeroPoint zeroPoint() {
        return scheme == null ? ZeroPoint.NONE : scheme.scaleRule().zeroPoint();
    }

    public boolean isTwoLevel() {
        return scheme != null && scheme.scaleRule().isTwoLevel();
    }

    public ScalesAsRead withBlocks(Blocks other) {
        return new ScalesAsRead(scheme, other, scales, zeros, offsets, outer, gain);
    }

    public ScalesAsRead withScales(Cells other) {
        return new ScalesAsRead(scheme, blocks, other, zeros, offsets, outer, gain);
    }

    public ScalesAsRead withEachScale(DoubleUnaryOperator change) {
        return withScales((row, column) -> change.applyAsDouble(scales.at(row, column)));
    }

    public ScalesAsRead withZeros(Cells otherZeros, Cells otherOffsets) {
        return new ScalesAsRead(scheme, blocks, scales, otherZeros, otherOffsets, outer, gain);
    }

    public ScalesAsRead withEachZero(DoubleUnaryOperator change) {
        return withZeros((row, column) -> change.applyAsDouble(zeros.at(row, column)), offsets);
    }

    public ScalesAsRead withOuter(float other) {
        return new ScalesAsRead(scheme, blocks, scales, zeros, offsets, other, gain);
    }

    public ScalesAsRead times(float factor) {
        return new ScalesAsRead(scheme, blocks, scales, zeros, offsets, outer, gain * factor);
    }
}
