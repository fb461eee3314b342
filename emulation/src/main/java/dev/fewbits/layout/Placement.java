package dev.fewbits.layout;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A layout laid over one format and shape, which moves codes into it and out of it. */
final class Placement {
    private final TensorLayout layout;
    private final TileOrder tile;
    private final long[] shape;
    private final long rows;
    private final long columns;
    private final long matrices;
    private final long paddedColumns;

    Placement(TensorLayout layout, Format format, long[] shape) {
        this.layout = layout;
        this.shape = shape.clone();
        tile = TileOrder.of(layout, format);
        rows = shape.length < 2 ? 1 : shape[shape.length - 2];
        columns = Shapes.columns(shape);
        matrices = Shapes.size(shape) == 0 ? 0 : Shapes.rows(shape) / rows;
        paddedColumns = roundUp(columns, tile.columns());
        if (tile.padding().isEmpty() && (rows % tile.rows() != 0 || columns != paddedColumns)) {
            throw new BadInputException("the layout " + layout + " holds " + format + " in whole tiles of "
                    + tile.rows() + "x" + tile.columns() + ", which do not fill " + Arrays.toString(shape)
                    + ": pad the tensor first");
        }
    }

    private static long roundUp(long length, int multiple) {
        return Math.ceilDiv(length, multiple) * multiple;
    }

    long[] storedShape() {
        if (layout == TensorLayout.COLUMN_MAJOR && shape.length >= 2) {
            return withMatrix(columns, rows);
        }
        return tile.padding().isEmpty() ? shape.clone() : withMatrix(roundUp(rows, tile.rowMultiple()), paddedColumns);
    }

    private long[] withMatrix(long height, long width) {
        long[] changed = Arrays.copyOf(shape, Math.max(shape.length, 2));
        changed[changed.length - 2] = height;
        changed[changed.length - 1] = width;
        return changed;
    }

    private boolean isTiled() {
        return tile.columns() > 1;
    }

    private Tensor untiled(Tensor tensor) {
        return layout == TensorLayout.COLUMN_MAJOR && shape.length >= 2 ? tensor.transpose() : tensor;
    }

    Tensor store(Tensor logical) {
        if (!isTiled()) {
            return untiled(logical);
        }
        Tensor stored = Tensor.allocate(logical.format(), Tensor.HEAP, storedShape());
        Tensor flat = stored.reshape(stored.size());
        for (long i = 0; stored.size() > logical.size() && i < stored.size(); i++) {
            Packing.write(flat, 0, i, tile.padding().orElseThrow());
        }
        move(logical, flat, true);
        return stored;
    }

    Tensor load(Tensor stored) {
        // Kernels read whole tiles, so a buffer that ends with the last of them is complete too.
        long needed = matrices * roundUp(rows, tile.rows()) * paddedColumns;
        if (stored.size() != Shapes.size(storedShape()) && stored.size() != needed) {
            throw new BadInputException(Arrays.toString(shape) + " in the layout " + layout + " is stored as "
                    + Arrays.toString(storedShape()) + ", but there is " + stored
                    + ": check the layout and the shape");
        }
        if (!isTiled()) {
            return untiled(stored.reshape(storedShape()));
        }
        Tensor logical = Tensor.allocate(stored.format(), Tensor.HEAP, shape);
        move(logical, stored.reshape(stored.size()), false);
        return logical;
    }

    private void move(Tensor logical, Tensor flat, boolean storing) {
        for (long row = 0; row < matrices * rows; row++) {
            long inMatrix = row % rows;
            int inTile = (int) (inMatrix % tile.rows());
            long tileStart = row / rows * (flat.size() / matrices) + (inMatrix - inTile) * paddedColumns;
            for (long left = 0; left < columns; left += tile.columns()) {
                int width = (int) Math.min(tile.columns(), columns - left);
                for (int column = 0; column < width; column += tile.run()) {
                    long at = tileStart + left * tile.rows() + tile.offset().applyAsInt(inTile, column);
                    int count = Math.min(tile.run(), width - column);
                    if (storing) {
                        copy(logical, row, left + column, flat, 0, at, count);
                    } else {
                        copy(flat, 0, at, logical, row, left + column, count);
                    }
                }
            }
        }
    }

    private static void copy(Tensor from, long row, long column, Tensor to, long toRow, long toColumn, int count) {
        int bits = count * from.format().bits();
        // Eight codes fill whole bytes, and a run that long starts on a multiple of eight.
        if (count % Byte.SIZE == 0) {
            long source = Packing.offset(from, row, column);
            MemorySegment.copy(from.data(), source, to.data(), Packing.offset(to, toRow, toColumn), bits / Byte.SIZE);
            return;
        }
        for (int i = 0; i < count; i++) {
            Packing.write(to, toRow, toColumn + i, Packing.read(from, row, column + i));
        }
    }
}
