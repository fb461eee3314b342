package dev.fewbits.nd4j;

import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.CholeskyDecomposition;
import org.apache.commons.math3.linear.NonPositiveDefiniteMatrixException;
import org.apache.commons.math3.linear.RealMatrix;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The upper triangular U with UᵀU = H⁻¹, found without forming H⁻¹. ND4J has no triangular inverse, so the matrix is
 * halved until Commons Math can take it, and nearly all the work is ND4J's matrix products.
 */
final class InverseCholesky {
    private static final int SMALL = 64;

    private InverseCholesky() {}

    /** @throws NonPositiveDefiniteMatrixException if a pivot is not above {@code smallestPivot} */
    static INDArray of(INDArray h, double smallestPivot) {
        int n = (int) h.size(0);
        if (n <= SMALL) {
            return Nd4j.createFromArray(ofSmall(h.data().asDouble(), n, smallestPivot));
        }
        int half = n / 2;
        // With H = [A B; Bᵀ D] = RRᵀ for an upper triangular R, U is the inverse of R.
        INDArray lower = of(part(h, half, n, half, n), smallestPivot);
        INDArray corner = part(h, 0, half, half, n).mmul(lower.transpose());
        INDArray upper = of(part(h, 0, half, 0, half).subi(corner.mmul(corner.transpose())), smallestPivot);
        INDArray u = Nd4j.zeros(DataType.DOUBLE, n, n);
        u.get(interval(0, half), interval(0, half)).assign(upper);
        u.get(interval(0, half), interval(half, n))
                .assign(upper.mmul(corner).mmul(lower).negi());
        u.get(interval(half, n), interval(half, n)).assign(lower);
        return u;
    }

    /** A row-major copy. */
    static INDArray part(INDArray matrix, long top, long bottom, long left, long right) {
        return matrix.get(interval(top, bottom), interval(left, right)).dup('c');
    }

    private static double[][] ofSmall(double[] h, int n, double smallestPivot) {
        // Reversing both axes turns the usual LLᵀ into RRᵀ.
        RealMatrix reversed = new Array2DRowRealMatrix(n, n);
        for (int i = 0; i < n * n; i++) {
            reversed.setEntry(n - 1 - i / n, n - 1 - i % n, (h[i] + h[i % n * n + i / n]) / 2);
        }
        CholeskyDecomposition cholesky = new CholeskyDecomposition(reversed, 0, smallestPivot);
        double[][] inverse =
                cholesky.getLT().multiply(cholesky.getSolver().getInverse()).getData();
        double[][] u = new double[n][n];
        for (int row = 0; row < n; row++) {
            for (int column = row; column < n; column++) {
                u[row][column] = inverse[n - 1 - row][n - 1 - column];
            }
        }
        return u;
    }
}
