package dev.fewbits.gptq;

import static dev.fewbits.gptq.Matrices.part;

import dev.fewbits.tensor.Tensor;
import java.util.List;
import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.CholeskyDecomposition;
import org.apache.commons.math3.linear.NonPositiveDefiniteMatrixException;
import org.apache.commons.math3.linear.RealMatrix;

/**
 * The upper triangular U with UᵀU = H⁻¹, found without forming H⁻¹. The matrix is halved until Commons Math can take it,
 * so that nearly all the work is matrix products.
 */
record InverseCholesky(Matrices matrices, double smallestPivot) {
    private static final int SMALL = 64;

    /** @throws NonPositiveDefiniteMatrixException if a pivot is not above the smallest */
    Tensor of(Tensor h) {
        int n = (int) h.rows();
        if (n <= SMALL) {
            return ofSmall(h.toFloatArray(), n);
        }
        int half = n / 2;
        // With H = [A B; Bᵀ D] = RRᵀ for an upper triangular R, U is the inverse of R.
        Tensor lower = of(part(h, half, n, half, n));
        Tensor corner = matrices.product(part(h, 0, half, half, n), lower);
        Tensor negated = Matrices.negated(corner);
        Tensor upper = of(matrices.productAddedTo(part(h, 0, half, 0, half), negated, corner));
        Tensor right = matrices.product(matrices.product(upper, negated.transpose()), lower.transpose());
        Tensor zeros = Tensor.of(new float[(n - half) * half], n - half, half);
        return Tensor.concat(
                0, List.of(Tensor.concat(1, List.of(upper, right)), Tensor.concat(1, List.of(zeros, lower))));
    }

    private Tensor ofSmall(float[] h, int n) {
        // Reversing both axes turns the usual LLᵀ into RRᵀ.
        RealMatrix reversed = new Array2DRowRealMatrix(n, n);
        for (int i = 0; i < n * n; i++) {
            reversed.setEntry(n - 1 - i / n, n - 1 - i % n, ((double) h[i] + h[i % n * n + i / n]) / 2);
        }
        CholeskyDecomposition cholesky = new CholeskyDecomposition(reversed, 0, smallestPivot);
        double[][] inverse =
                cholesky.getLT().multiply(cholesky.getSolver().getInverse()).getData();
        float[] u = new float[n * n];
        for (int row = 0; row < n; row++) {
            for (int column = row; column < n; column++) {
                u[row * n + column] = (float) inverse[n - 1 - row][n - 1 - column];
            }
        }
        return Tensor.of(u, n, n);
    }
}
