package dev.fewbits.internal.judge;

import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Operand;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.function.IntBinaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.LongToDoubleFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A GEMM operand as a kernel reads it. A fault wraps one of its functions, so nothing is copied until a row is needed.
 *
 * @param depth the elements in a stored row
 * @param codes the code at a row and a k
 * @param walk the values of k that are summed over
 * @param knownRows the rows after these were read from beyond a buffer, so that nothing can be said of their results
 * @param untouched the operand itself, as long as no fault has changed it
 */
public record OperandAsRead(
        Format format,
        int rows,
        int depth,
        IntBinaryOperator codes,
        ScalesAsRead scaling,
        Walk walk,
        int knownRows,
        @Nullable Operand untouched) {

    /** The k of each of {@code length} products. A k beyond the row runs on into the next, under the last scale. */
    public record Walk(int length, IntUnaryOperator k) {
        public static Walk upTo(int length) {
            return new Walk(length, step -> step);
        }
    }

    public static OperandAsRead of(Operand operand) {
        Tensor elements = operand.elements();
        int rows = Math.toIntExact(elements.rows());
        int depth = (int) elements.columns();
        return new OperandAsRead(
                elements.format(),
                rows,
                depth,
                (row, k) -> (int) Packing.read(elements, row, k),
                operand.quantized().map(ScalesAsRead::of).orElseGet(() -> ScalesAsRead.bare(rows, depth)),
                Walk.upTo(depth),
                rows,
                operand);
    }

    public OperandAsRead withFormat(Format other) {
        return new OperandAsRead(other, rows, depth, codes, scaling, walk, knownRows, null);
    }

    public OperandAsRead withCodes(IntBinaryOperator other) {
        return new OperandAsRead(format, rows, depth, other, scaling, walk, knownRows, null);
    }

    public OperandAsRead withEachCode(IntUnaryOperator change) {
        return withCodes((row, k) -> change.applyAsInt(codes.applyAsInt(row, k)));
    }

    public OperandAsRead withScaling(UnaryOperator<ScalesAsRead> change) {
        return new OperandAsRead(format, rows, depth, codes, change.apply(scaling), walk, knownRows, null);
    }

    public OperandAsRead withWalk(Walk other) {
        return new OperandAsRead(format, rows, depth, codes, scaling, other, knownRows, null);
    }

    public OperandAsRead knownUpTo(int row) {
        return new OperandAsRead(format, rows, depth, codes, scaling, walk, Math.clamp(row, 0, knownRows), null);
    }

    public ScalesAsRead.Blocks blocks() {
        return scaling.blocks();
    }

    /** The code at a row-major offset, and 0 beyond the last. */
    public int codeAt(long offset) {
        return offset >= (long) rows * depth ? 0 : codes.applyAsInt((int) (offset / depth), (int) (offset % depth));
    }

    public int code(int row, int k) {
        return k < depth ? codes.applyAsInt(row, k) : codeAt((long) row * depth + k);
    }

    public int blockColumn(int k) {
        return blocks().columnOf().applyAsInt(Math.min(k, depth - 1));
    }

    public float[] values(int row) {
        float[] values = new float[walk.length];
        read(row, values, 0);
        return values;
    }

    /** The scale of a row's first block. */
    float firstScale(int row) {
        return scaling.multiplier(blocks().rowOf().applyAsInt(row), 0);
    }

    /** Dequantizes a row to f32. */
    void read(int row, float[] target, int offset) {
        LongToDoubleFunction decode = Decoding.of(format);
        int blockRow = blocks().rowOf().applyAsInt(row);
        int block = -1;
        float scale = 1;
        float zero = 0;
        float shift = 0;
        for (int step = 0; step < walk.length; step++) {
            int k = walk.k.applyAsInt(step);
            int next = blockColumn(k);
            if (next != block) {
                block = next;
                scale = scaling.multiplier(blockRow, block);
                zero = (float) scaling.zeros().at(blockRow, block);
                shift = (float) scaling.offsets().at(blockRow, block);
            }
            target[offset + step] =
                    ((float) decode.applyAsDouble(Integer.toUnsignedLong(code(row, k))) - zero) * scale + shift;
        }
    }
}
