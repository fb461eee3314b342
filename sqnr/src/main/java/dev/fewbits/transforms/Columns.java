package dev.fewbits.transforms;

import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.tensor.Tensor;
import java.util.function.DoubleBinaryOperator;

/** Work on the input channels of a layer, which are the columns of its activations and of its weights. */
final class Columns {
    private Columns() {}

    /** Multiplies the row that starts at {@code row} by one factor per column. */
    static void multiply(float[] values, int row, float[] factors) {
        for (int column = 0; column < factors.length; column++) {
            values[row + column] *= factors[column];
        }
    }

    /** Folds each column from the top, starting with zero. A value that is not finite is refused. */
    static double[] fold(String what, Tensor tensor, DoubleBinaryOperator next) {
        FloatRows.requireFinite(what, tensor);
        double[] totals = new double[Math.toIntExact(tensor.columns())];
        FloatRows.forEach(tensor, (values, firstRow) -> {
            for (int row = 0; row < values.length; row += totals.length) {
                for (int column = 0; column < totals.length; column++) {
                    totals[column] = next.applyAsDouble(totals[column], values[row + column]);
                }
            }
        });
        return totals;
    }
}
