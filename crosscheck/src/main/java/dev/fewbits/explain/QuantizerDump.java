package dev.fewbits.explain;

import dev.fewbits.explain.Decoding.Cells;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** The input of a quantization kernel, and the codes and scales that it gave. */
final class QuantizerDump {
    final Tensor input;
    final QuantizedTensor output;
    final QuantizedTensor expected;
    final int rows;
    final int columns;
    final Cells values;
    final Scaling stored;
    final QuantizerReplay right;

    private final float[] amax;
    private final Map<Scheme, Scaling> scalesByScheme = new HashMap<>();

    QuantizerDump(Tensor input, QuantizedTensor output) {
        this.input = input;
        this.output = output;
        expected = hasGivenScales() ? scheme().quantize(input, output.scales()) : scheme().quantize(input);
        rows = Math.toIntExact(input.rows());
        columns = Math.toIntExact(input.columns());
        values = Decoding.cells(input);
        stored = Scaling.of(output);
        right = QuantizerReplay.right(scheme(), stored);
        scalesByScheme.put(scheme(), Scaling.of(expected));
        amax = new float[stored.blocks().size()];
        for (int row = 0; row < rows; row++) {
            int first =
                    stored.blocks().rowOf().applyAsInt(row) * stored.blocks().columns();
            for (int column = 0; column < columns; column++) {
                int block = first + stored.blocks().columnOf().applyAsInt(column);
                amax[block] = Math.max(amax[block], Math.abs((float) values.at(row, column)));
            }
        }
    }

    Scheme scheme() {
        return output.scheme();
    }

    /** Static scales are an input of the kernel, and cannot be wrong. */
    boolean hasGivenScales() {
        return scheme().scaleRule().method() == ScaleRule.Method.GIVEN
                || output.scales().groupIndex().isPresent();
    }

    long size() {
        return input.size();
    }

    long code(int row, int column) {
        return Packing.read(output.codes(), row, column);
    }

    float amax(int blockRow, int blockColumn) {
        return amax[blockRow * stored.blocks().columns() + blockColumn];
    }

    boolean hasZeroBlock() {
        return IntStream.range(0, amax.length).anyMatch(block -> amax[block] == 0);
    }

    /** The scales that a scheme finds for the input. */
    Scaling scalesUnder(Scheme scheme) {
        return scalesByScheme.computeIfAbsent(scheme, _ -> Scaling.of(scheme.quantize(input)));
    }
}
