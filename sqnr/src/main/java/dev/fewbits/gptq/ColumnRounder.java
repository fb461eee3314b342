package dev.fewbits.gptq;

import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** Rounds single weights as their scheme does, and collects the codes and scales. Threads may share it, row by row. */
final class ColumnRounder {
    private final Scheme scheme;
    private final Scales original;
    private final BlockGrid grid;
    private final ElementRule rule;
    private final boolean keepsScales;
    private final int rows;
    private final int columns;
    private final int[] codes;
    private final float[] stored;
    private final float[] zeros;
    private final List<Scales> found = new ArrayList<>();

    /** @param rounded the weights rounded without feedback */
    ColumnRounder(QuantizedTensor rounded, boolean keepsScales) {
        scheme = rounded.scheme();
        original = rounded.scales();
        grid = rounded.grid();
        rule = new ElementRule(scheme, original.tensorScale().orElse(1f));
        rows = Math.toIntExact(rounded.codes().rows());
        columns = Math.toIntExact(rounded.codes().columns());
        this.keepsScales = keepsScales || grid.gridColumns() == 1;
        codes = new int[Math.multiplyExact(rows, columns)];
        stored = original.multipliers().toFloatArray();
        zeros = original.zeroPoints().map(Tensor::toFloatArray).orElseGet(() -> new float[stored.length]);
    }

    /** The columns whose scales are found together as the work reaches them, or 0 if scales stay as they are. */
    int rescaledWidth() {
        return keepsScales ? 0 : (int) grid.blockColumns();
    }

    /** Finds the scales of the next column of blocks from its weights. */
    void rescale(Tensor weights) {
        Scales scales = scheme.quantize(weights).scales();
        for (int gridRow = 0; gridRow < scales.multipliers().size(); gridRow++) {
            int block = gridRow * (int) grid.gridColumns() + found.size();
            stored[block] = (float) scales.multipliers().get(gridRow);
            if (scales.zeroPoints().isPresent()) {
                zeros[block] = (float) scales.zeroPoints().get().get(gridRow);
            }
        }
        found.add(scales);
    }

    /** Stores the code of a value and returns what it stands for. */
    float round(int row, int column, float value) {
        int block = (int) grid.blockOf(row, column);
        int index = row * columns + column;
        float finite = Math.clamp(value, -Float.MAX_VALUE, Float.MAX_VALUE);
        codes[index] = rule.encode(finite, rule.factor(stored[block]), zeros[block], index);
        return rule.decode(codes[index], rule.scale(stored[block]), zeros[block]);
    }

    QuantizedTensor result() {
        return QuantizedTensor.of(
                scheme, Tensor.ofCodes(scheme.format(), codes, rows, columns), keepsScales ? original : joined());
    }

    private Scales joined() {
        Scales scales = Scales.of(
                Tensor.concat(1, found.stream().map(Scales::multipliers).toList()));
        List<Tensor> zeroPoints =
                found.stream().flatMap(part -> part.zeroPoints().stream()).toList();
        return zeroPoints.isEmpty() ? scales : scales.withZeroPoints(Tensor.concat(1, zeroPoints));
    }
}
