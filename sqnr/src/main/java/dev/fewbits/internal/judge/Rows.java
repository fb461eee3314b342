package dev.fewbits.internal.judge;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Chosen rows of a {@link OperandAsRead}, gathered into an operand that the emulation can multiply. */
public final class Rows {
    private static final int FEW_ELEMENTS = 1 << 14;

    private Rows() {}

    /**
     * The rows as they reach the multipliers. One with a NaN or an infinity makes all its results non-finite, so it is
     * marked in {@code nonFinite} and cleared.
     */
    static Matrix values(OperandAsRead side, int[] rows, Arithmetic arithmetic, BitSet nonFinite) {
        int length = side.walk().length();
        float[] values = dequantized(side, rows);
        for (int i = 0; i < rows.length; i++) {
            int largest = 0;
            for (int at = i * length; at < (i + 1) * length; at++) {
                largest = Math.max(largest, Float.floatToRawIntBits(values[at]) & Integer.MAX_VALUE);
            }
            if (!Float.isFinite(Float.intBitsToFloat(largest))) {
                nonFinite.set(i);
                Arrays.fill(values, i * length, (i + 1) * length, 0);
            }
        }
        Matrix matrix = new Matrix(values, rows.length, length);
        Format inputs = arithmetic.inputs();
        boolean rounds = inputs.equals(Formats.TF32) || (side.scaling().exists() && !inputs.equals(Formats.F32));
        return rounds ? matrix.roundedTo(inputs, arithmetic.rounding()) : matrix;
    }

    private static float[] dequantized(OperandAsRead side, int[] rows) {
        int length = side.walk().length();
        Operand untouched = side.untouched();
        if (untouched != null && (long) rows.length * length > FEW_ELEMENTS) {
            Operand some = selected(untouched, side, rows);
            return some.quantized()
                    .map(QuantizedTensor::dequantize)
                    .orElse(some.elements())
                    .toFloatArray();
        }
        float[] values = new float[Math.multiplyExact(rows.length, length)];
        for (int i = 0; i < rows.length; i++) {
            side.read(rows[i], values, i * length);
        }
        return values;
    }

    /** The rows as codes and scales, where a scheme can say how the side reads them, and otherwise as values. */
    public static Operand operand(OperandAsRead side, int[] rows) {
        Operand untouched = side.untouched();
        if (untouched != null) {
            return selected(untouched, side, rows);
        }
        return scaledCodes(side, rows)
                .orElseGet(() -> Operand.of(Tensor.of(
                        dequantized(side, rows), rows.length, side.walk().length())));
    }

    private static Operand selected(Operand operand, OperandAsRead side, int[] rows) {
        Tensor codes = select(operand.elements(), rows);
        if (operand.quantized().isEmpty()) {
            return Operand.of(codes);
        }
        QuantizedTensor whole = operand.quantized().get();
        int[] blockRows = Arrays.stream(rows).map(side.blocks().rowOf()).toArray();
        UnaryOperator<Tensor> perRow = grid -> select(grid, blockRows);
        Scales scales = Scales.of(perRow.apply(whole.scales().multipliers()));
        scales = whole.scales()
                .zeroPoints()
                .map(perRow)
                .map(scales::withZeroPoints)
                .orElse(scales);
        scales = whole.scales().tensorScale().map(scales::withTensorScale).orElse(scales);
        if (whole.scales().groupIndex().isPresent()) {
            int[] groups = new int[side.depth()];
            Arrays.setAll(groups, side.blocks().columnOf());
            scales = scales.withGroupIndex(groups);
        }
        long width = whole.scheme().granularity().blockColumns();
        Granularity rowWise = width == Granularity.WHOLE_AXIS ? Granularity.ROW : Granularity.group((int) width);
        Scheme scheme = whole.scheme().granularity().blockRows() == 1
                ? whole.scheme()
                : whole.scheme().with(rowWise);
        return Operand.of(QuantizedTensor.of(scheme, codes, scales));
    }

    public static Tensor select(Tensor tensor, int[] rows) {
        return tensor.reshape(tensor.rows(), tensor.columns())
                .select(0, Arrays.stream(rows).asLongStream().toArray());
    }

    private static Optional<Operand> scaledCodes(OperandAsRead side, int[] rows) {
        int length = side.walk().length();
        if (!(side.format() instanceof FloatFormat)
                || side.format().bits() > Short.SIZE
                || side.scaling().zeroPoint() != ZeroPoint.NONE
                || length == 0) {
            return Optional.empty();
        }
        int[] ks = new int[length];
        Arrays.setAll(ks, side.walk().k());
        int width = groupWidth(side, ks);
        int groups = Math.ceilDiv(length, width);
        int[] codes = new int[rows.length * length];
        float[] scales = new float[rows.length * groups];
        for (int i = 0; i < rows.length; i++) {
            for (int step = 0; step < length; step++) {
                codes[i * length + step] = side.code(rows[i], ks[step]);
            }
            int blockRow = side.blocks().rowOf().applyAsInt(rows[i]);
            for (int group = 0; group < groups; group++) {
                scales[i * groups + group] = side.scaling().multiplier(blockRow, side.blockColumn(ks[group * width]));
            }
        }
        return Optional.of(Operand.of(QuantizedTensor.of(
                Scheme.parse(side.format() + "/group=" + width),
                Tensor.ofCodes(side.format(), codes, rows.length, length),
                Scales.of(Tensor.of(scales, rows.length, groups)))));
    }

    /** The longest groups within which the scale never changes. */
    private static int groupWidth(OperandAsRead side, int[] ks) {
        int width = 0;
        for (int step = 1; step < ks.length; step++) {
            if (side.blockColumn(ks[step]) != side.blockColumn(ks[step - 1])) {
                width = gcd(step, width);
            }
        }
        return width == 0 ? ks.length : width;
    }

    private static int gcd(int a, int b) {
        return b == 0 ? a : gcd(b, a % b);
    }
}
