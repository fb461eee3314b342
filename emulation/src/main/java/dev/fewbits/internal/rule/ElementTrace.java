package dev.fewbits.internal.rule;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.SchemeDifference.Computation;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** Retraces how one element was quantized under scales found from the data, with the rule that did it. */
public final class ElementTrace {
    private final QuantizedTensor quantized;
    private final ElementRule rule;
    private final long block;
    private final List<String> steps = new ArrayList<>();
    private float low = Float.POSITIVE_INFINITY;
    private float high = Float.NEGATIVE_INFINITY;

    private ElementTrace(Tensor source, QuantizedTensor quantized, long index) {
        this.quantized = quantized;
        rule = new ElementRule(
                quantized.scheme(), quantized.scales().tensorScale().orElse(1f), source.format());
        BlockGrid grid = quantized.grid();
        long columns = source.columns();
        block = grid.blockOf(index / columns, index % columns);
        long gridRow = grid.gridRowOf(index / columns);
        long left = block % grid.gridColumns() * grid.blockColumns();
        for (long row = grid.firstRowOf(gridRow); row < Math.min(grid.firstRowOf(gridRow + 1), source.rows()); row++) {
            for (long column = left; column < Math.min(left + grid.blockColumns(), columns); column++) {
                float value = (float) source.get(row * columns + column);
                low = Math.min(low, value);
                high = Math.max(high, value);
            }
        }
    }

    public static Computation of(Tensor source, QuantizedTensor quantized, long index) {
        return new ElementTrace(source, quantized, index).retrace((float) source.get(index), index);
    }

    private Computation retrace(float value, long index) {
        Scales scales = quantized.scales();
        float stored = (float) scales.multipliers().get(block);
        float scale = rule.scale(stored);
        float zero = scales.zeroPoints().map(zeros -> (float) zeros.get(block)).orElse(0f);
        float amax = Math.max(Math.abs(low), Math.abs(high));
        float factor = rule.foundFactor(
                (int) scales.multipliers().code(block),
                stored,
                Math.max(amax, quantized.scheme().scaleRule().minAmax()));
        steps.add("block " + block
                + (rule.resolved.zeroPoint == ZeroPoint.NONE ? " has amax " + amax : " spans " + low + " to " + high));
        describeScale(stored, scale, zero);
        float scaled = rule.scaled(value, factor, zero);
        steps.add(formula(value, factor, zero) + " = " + scaled
                + (rule.resolved.working.equals(Formats.F32) ? "" : ", each step rounded to " + rule.resolved.working));
        int code = (int) quantized.codes().code(index);
        Format format = quantized.scheme().format();
        float origin = rule.resolved.shiftsRounded ? zero : rule.resolved.origin;
        steps.add((rule.clips(value, factor, zero)
                        ? "clipped"
                        : "rounded " + quantized.scheme().rounding())
                + (origin == 0 ? "" : " and shifted by " + origin) + " to " + (float) format.decode(code) + ", "
                + describeCode(format, code));
        float decoded = rule.decode(code, scale, zero);
        steps.add("decodes to " + decoded);
        return new Computation(quantized.scheme(), scale, scaled, code, decoded, List.copyOf(steps));
    }

    private void describeScale(float stored, float scale, float zero) {
        Tensor multipliers = quantized.scales().multipliers();
        steps.add("its scale is " + stored + ", " + describeCode(multipliers.format(), multipliers.code(block))
                + (rule.resolved.zeroPoint == ZeroPoint.NONE ? "" : ", and its zero point " + zero));
        if (quantized.scheme().scaleRule().isTwoLevel()) {
            steps.add("with the tensor scale, " + stored + (rule.resolved.tensorScaleDivides ? " / " : " * ")
                    + rule.tensorScale + " = " + scale);
        }
    }

    private String formula(float value, float factor, float zero) {
        String centred = rule.resolved.zeroPoint == ZeroPoint.FLOAT
                ? "(" + value + " - " + rule.offset(zero, factor) + ")"
                : Float.toString(value);
        return centred
                + (rule.resolved.multiplies ? " * " : " / ")
                + factor
                + (rule.resolved.zeroPoint == ZeroPoint.INT && rule.resolved.shiftsFirst ? " + " + zero : "");
    }

    private static String describeCode(Format format, long code) {
        return format + " code 0x" + Long.toHexString(code);
    }
}
