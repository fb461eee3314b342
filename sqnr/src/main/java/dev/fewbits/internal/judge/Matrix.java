package dev.fewbits.internal.judge;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.tensor.Tensor;

/**
 * The values of some rows of an operand, in f32.
 *
 * @param values row-major, {@code depth} to a row
 */
@SuppressWarnings("ArrayRecordComponent") // matrices are never compared
record Matrix(float[] values, int rows, int depth) {
    /** Rows are scaled to 2^14 or a little more: f16 holds that, and the squares of products can be summed in f32. */
    private static final int USUAL_EXPONENT = 14;

    Tensor tensor() {
        return Tensor.of(values, rows, depth);
    }

    /** For each row, the power of two by which it exceeds the usual size. */
    double[] sizes() {
        double[] sizes = new double[rows];
        for (int row = 0; row < rows; row++) {
            int largest = 0;
            for (int i = row * depth; i < (row + 1) * depth; i++) {
                largest = Math.max(largest, Float.floatToRawIntBits(values[i]) & Integer.MAX_VALUE);
            }
            sizes[row] = largest == 0
                    ? 0
                    : Math.scalb(1.0, Math.getExponent((double) Float.intBitsToFloat(largest)) - USUAL_EXPONENT);
        }
        return sizes;
    }

    /** Columns {@code from} (inclusive) to {@code to} (exclusive), with each row divided by its size. */
    Matrix normalized(double[] sizes, int from, int to) {
        int width = to - from;
        float[] part = new float[rows * width];
        for (int row = 0; row < rows; row++) {
            double factor = sizes[row] == 0 ? 0 : 1 / sizes[row];
            for (int k = 0; k < width; k++) {
                part[row * width + k] = (float) (values[row * depth + from + k] * factor);
            }
        }
        return new Matrix(part, rows, width);
    }

    /** Of normalized rows. What is below 2^-44 of the largest value would send a chip's model down its slow path. */
    Matrix withoutTinyValues() {
        float[] kept = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            kept[i] = Math.abs(values[i]) < 0x1p-30f ? 0 : values[i];
        }
        return new Matrix(kept, rows, depth);
    }

    Matrix squares() {
        float[] squares = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            squares[i] = values[i] * values[i];
        }
        return new Matrix(squares, rows, depth);
    }

    Matrix signs() {
        float[] signs = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            signs[i] = Math.signum(values[i]);
        }
        return new Matrix(signs, rows, depth);
    }

    Matrix roundedTo(Format format, Rounding rounding) {
        return new Matrix(
                Backends.java()
                        .run(new Cast(tensor(), format, rounding, Overflow.SATURATE, 0))
                        .toFloatArray(),
                rows,
                depth);
    }

    /** The columns in another order. */
    Matrix reordered(int[] sources) {
        float[] moved = new float[values.length];
        for (int row = 0; row < rows; row++) {
            for (int k = 0; k < depth; k++) {
                moved[row * depth + k] = values[row * depth + sources[k]];
            }
        }
        return new Matrix(moved, rows, depth);
    }
}
