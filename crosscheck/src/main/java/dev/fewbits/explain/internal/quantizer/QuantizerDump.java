package dev.fewbits.explain.internal.quantizer;

import dev.fewbits.internal.judge.Decoding;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.internal.judge.ScalesAsRead;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** The input of a quantization kernel, and the codes and scales that it gave. */
public final class QuantizerDump {
    public final Tensor input;
    public final QuantizedTensor output;
    public final QuantizedTensor expected;
    public final int rows;
    public final int columns;
    public final Cells values;
    public final ScalesAsRead stored;
    public final QuantizerReplay right;

    private final float[] amax;
    private final Map<Scheme, ScalesAsRead> scalesByScheme = new HashMap<>();

    public QuantizerDump(Tensor input, QuantizedTensor output) {
        this.input = input;
        this.output = output;
        expected = hasGivenScales() ? scheme().quantize(input, output.scales()) : scheme().quantize(input);
        rows = Math.toIntExact(input.rows());
        columns = Math.toIntExact(input.columns());
        values = Decoding.cells(input);
        stored = ScalesAsRead.of(output);
        right = QuantizerReplay.right(scheme(), stored);
        scalesByScheme.put(scheme(), ScalesAsRead.of(expected));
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

    public Scheme scheme() {
        return output.scheme();
    }

    /** Static scales are an input of the kernel, and cannot be wrong. */
    public boolean hasGivenScales() {
        return scheme().scaleRule().method() == ScaleRule.Method.GIVEN
                || output.scales().groupIndex().isPresent();
    }

    public long size() {
        return input.size();
    }

    public long code(int row, int column) {
        return Packing.read(output.codes(), row, column);
    }

    public float amax(int blockRow, int blockColumn) {
        return amax[blockRow * stored.blocks().columns() + blockColumn];
    }

    public boolean hasZeroBlock() {
        return IntStream.range(0, amax.length).anyMatch(block -> amax[block] == 0);
    }

    /** The scales that a scheme finds for the input. */
    public ScalesAsRead scalesUnder(Scheme scheme) {
        return scalesByScheme.computeIfAbsent(scheme, _ -> ScalesAsRead.of(scheme.quantize(input)));
    }
}
