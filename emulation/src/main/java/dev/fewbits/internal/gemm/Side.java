package dev.fewbits.internal.gemm;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.cpu.RowReader;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** An operand as its schedule presents it: values for the accumulator, and scales for the sums. Threads may share it. */
public final class Side {
    public final long rows;

    /** The lowest exponent that a value brings to a chip's product. */
    public final int minExponent;

    /** The lowest exponent of a scale that the instruction applies. */
    public final int minScaleExponent;

    /** The most binary places that the values given to the accumulator can span. */
    final int places;

    /** For integers, the largest magnitude that reaches the accumulator, in steps of the format. */
    final double mostSteps;

    private final Schedule schedule;
    private final Supplier<RowReader> readers;
    private final @Nullable BlockGrid grid;
    private final @Nullable ScaleRule rule;
    private final float[] multipliers;
    private final float tensorScale;

    public Side(Schedule schedule, Operand operand, IntFunction<TileKernels> kernels) {
        this.schedule = schedule;
        rows = operand.elements().rows();
        QuantizedTensor quantized = operand.quantized().orElse(null);
        Format format = operand.elements().format();
        if (quantized == null || schedule.order == ScaleOrder.DEQUANTIZE) {
            format = quantized == null ? format : schedule.gemm.dequantizedFormat();
            readers = quantized == null
                    ? RowReader.values(operand.elements(), kernels)
                    : RowReader.dequantized(quantized, format, kernels);
            grid = null;
            rule = null;
            multipliers = new float[0];
            tensorScale = 1;
        } else {
            readers = RowReader.centred(quantized, kernels);
            grid = quantized.grid();
            rule = quantized.scheme().scaleRule();
            multipliers = quantized.scales().multipliers().toFloatArray();
            tensorScale = quantized.scales().tensorScale().orElse(1f);
        }
        minExponent = format instanceof FloatFormat floats ? floats.minExponent() : 0;
        // One more for a zero point that is taken off.
        places = Math.getExponent(format.max())
                - Math.getExponent(format.minPositive())
                + (format instanceof Codebook ? 2 + Float.PRECISION : 2);
        Format zeros =
                quantized == null ? null : quantized.scheme().zeroPointFormat().orElse(null);
        mostSteps = Math.max(
                        format.max() - (zeros == null ? 0 : zeros.min()),
                        (zeros == null ? 0 : zeros.max()) - format.min())
                / format.minPositive();
        minScaleExponent = quantized == null
                ? 0
                : quantized.scheme().scaleRule().scaleFormat().minExponent();
    }

    /** A reader for one thread. */
    public RowReader reader() {
        return readers.get();
    }

    /** What a segment's sum is multiplied by. */
    public float scale(long row, int segment) {
        if (rule == null) {
            return 1;
        }
        float stored = schedule.order == ScaleOrder.INSTRUCTION ? 1 : blockScale(row, schedule.segmentStarts[segment]);
        return rule.effectiveScale(stored, tensorScale);
    }

    /** The stored scale of an element's block. */
    public float blockScale(long row, int k) {
        return grid == null ? 1 : multipliers[(int) grid.blockOf(row, k)];
    }

    /** The first k after the block that holds this one. */
    public long blockEnd(int k) {
        return grid == null ? Integer.MAX_VALUE : k - k % grid.blockColumns() + grid.blockColumns();
    }

    public Row newRow() {
        return new Row(
                schedule.gemm.k(),
                schedule.segmentStarts.length,
                schedule.order == ScaleOrder.INSTRUCTION,
                schedule.model != null);
    }

    /** Every row, decoded. */
    public List<Row> readAll() {
        RowReader reader = reader();
        return LongStream.range(0, rows)
                .mapToObj(row -> read(reader, row, newRow()))
                .toList();
    }

    /** Decodes a whole row into {@code target}, and returns it. */
    public Row read(RowReader reader, long row, Row target) {
        reader.read(row, 0, target.values.length, target.values, 0);
        for (int segment = 0; segment < target.scales.length; segment++) {
            target.scales[segment] = scale(row, segment);
        }
        for (int k = 0; k < target.exponents.length; k++) {
            target.exponents[k] = Math.max(Math.getExponent(target.values[k]), minExponent);
        }
        for (int k = 0; k < target.blockScales.length; k++) {
            target.blockScales[k] = blockScale(row, k);
            target.exponents[k] += Math.max(Math.getExponent(target.blockScales[k]), minScaleExponent);
        }
        return target;
    }
}
