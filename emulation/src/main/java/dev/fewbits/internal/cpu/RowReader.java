package dev.fewbits.internal.cpu;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decodes pieces of a tensor's rows to f32, for a GEMM. An instance belongs to one thread. */
public final class RowReader {
    private final Tensor elements;
    private final @Nullable StoredScales scales;
    private final boolean appliesScales;
    private final @Nullable Tensor rounded;
    private final Workspace workspace;

    private RowReader(
            Tensor elements,
            @Nullable StoredScales scales,
            boolean appliesScales,
            Format format,
            IntFunction<TileKernels> kernels) {
        this.elements = elements;
        this.scales = scales;
        this.appliesScales = appliesScales;
        Tiling tiling = scales == null ? Tiling.plain(elements) : new Tiling(scales.granularity, elements);
        int capacity = (int) Math.min(tiling.capacity(), elements.columns());
        workspace = new Workspace(kernels.apply(capacity), tiling, capacity);
        rounded = format.equals(Formats.F32) ? null : Tensor.allocate(format, Tensor.HEAP, tiling.capacity());
    }

    /** Makes readers of plain values. */
    public static Supplier<RowReader> values(Tensor tensor, IntFunction<TileKernels> kernels) {
        return () -> new RowReader(tensor, null, false, Formats.F32, kernels);
    }

    /** Makes readers of elements less their integer zero points, without scales. */
    public static Supplier<RowReader> centred(QuantizedTensor tensor, IntFunction<TileKernels> kernels) {
        if (tensor.scheme().scaleRule().zeroPoint() == ZeroPoint.NONE) {
            return values(tensor.codes(), kernels);
        }
        StoredScales scales = new StoredScales(tensor.scheme(), tensor.scales(), false);
        return () -> new RowReader(tensor.codes(), scales, false, Formats.F32, kernels);
    }

    /** Makes readers of the values that dequantizing to {@code format} gives. */
    public static Supplier<RowReader> dequantized(
            QuantizedTensor tensor, Format format, IntFunction<TileKernels> kernels) {
        StoredScales scales = new StoredScales(tensor.scheme(), tensor.scales(), false);
        return () -> new RowReader(tensor.codes(), scales, true, format, kernels);
    }

    /** Reads {@code count} values of a row, from a column that is a multiple of 8, to {@code target} at {@code offset}. It may overwrite a few more. */
    public void read(long row, int column, int count, float[] target, int offset) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            Tile tile = new Tile(row, 1, column + done, Math.min(count - done, Tile.CAPACITY));
            read(tile, target, offset + done);
        }
    }

    private void read(Tile tile, float[] target, int offset) {
        TileKernels kernels = workspace.kernels;
        if (scales == null) {
            kernels.readValues(elements, tile, target, offset);
            return;
        }
        long first = workspace.band.grid.blockOf(tile.row(), tile.column());
        int blocks = (int) (workspace.band.grid.blockOf(tile.row(), tile.column() + tile.columns() - 1) - first + 1);
        Band band = new Band(tile.row(), 1, tile.column(), tile.columns(), first, blocks, Tile.CAPACITY, 1);
        workspace.band.moveTo(band);
        scales.finish(band, workspace);
        if (!appliesScales) {
            Arrays.fill(workspace.band.scale, 0, blocks, 1);
        }
        if (rounded == null) {
            kernels.dequantize(scales.rule, elements, tile, workspace.band, target, offset);
            return;
        }
        Tile start = new Tile(0, 1, 0, tile.columns());
        kernels.dequantize(scales.rule, elements, tile, workspace.band, workspace.decoded(), 0);
        kernels.writeValues(workspace.decoded(), Overflow.SATURATE_FINITE, rounded, start);
        kernels.readValues(rounded, start, target, offset);
    }
}
