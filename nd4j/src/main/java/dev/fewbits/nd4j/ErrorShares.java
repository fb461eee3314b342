package dev.fewbits.nd4j;

import java.util.Arrays;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The share U[i, j] / U[i, i] of step i's error that step j takes up, where U is the Cholesky factor of the inverse
 * Hessian. It does not depend on the weights or the scheme. Immutable.
 */
final class ErrorShares {
    private final int[] order;
    private final double[] pivots;
    private final INDArray shares;

    ErrorShares(Hessian hessian, int[] order, double damping) {
        this.order = order;
        pivots = new double[order.length];
        try (INDArray factor = hessian.inverseFactor(order, damping)) {
            Arrays.setAll(pivots, i -> factor.getDouble(i, i));
            shares = factor.diviColumnVector(Nd4j.createFromArray(pivots).reshape(order.length, 1))
                    .castTo(DataType.FLOAT);
        }
    }

    /** The input that each step rounds. */
    int[] order() {
        return order.clone();
    }

    /** U[step, step]. */
    double pivot(int step) {
        return pivots[step];
    }

    /** A row-major copy. */
    INDArray part(int top, int bottom, int left, int right) {
        return InverseCholesky.part(shares, top, bottom, left, right);
    }
}
