package dev.fewbits.gptq;

import dev.fewbits.tensor.Tensor;

/**
 * The share U[i, j] / U[i, i] of step i's error that step j takes up, where U is the Cholesky factor of the inverse
 * Hessian. It does not depend on the weights or the scheme. Immutable.
 */
final class ErrorShares {
    private final int[] order;
    private final double[] pivots;
    private final Tensor shares;

    ErrorShares(LayerHessian hessian, int[] order, double damping) {
        this.order = order;
        int width = order.length;
        pivots = new double[width];
        float[] factor = hessian.inverseFactor(order, damping).toFloatArray();
        for (int step = 0; step < width; step++) {
            float pivot = factor[step * (width + 1)];
            pivots[step] = pivot;
            for (int i = step * width; i < (step + 1) * width; i++) {
                factor[i] /= pivot;
            }
        }
        shares = Tensor.of(factor, width, width);
    }

    /** The input that each step rounds. */
    int[] order() {
        return order.clone();
    }

    /** U[step, step]. */
    double pivot(int step) {
        return pivots[step];
    }

    Tensor part(int top, int bottom, int left, int right) {
        return Matrices.part(shares, top, bottom, left, right);
    }
}
