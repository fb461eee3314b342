package dev.fewbits.gemm;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/** How the shapes of two operands make that of their product. */
final class GemmShapes {
    private static final int LONGEST_K = 1 << 24;

    private GemmShapes() {}

    static long[] batch(Operand operand) {
        return Arrays.copyOf(
                operand.elements().shape(), Math.max(operand.elements().rank() - 2, 0));
    }

    /** A 1-D operand is one row. */
    static long[] result(Operand a, Operand b) {
        long k = a.elements().columns();
        if (k != b.elements().columns()) {
            boolean looksTransposed = b.elements().rank() > 1 && b.elements().length(-2) == k;
            throw new BadInputException(
                    "K differs: " + k + " in A, " + a + ", and " + b.elements().columns() + " in B, " + b
                            + ". A is [M, K] and B is [N, K]" + (looksTransposed ? ": transpose B" : ""));
        }
        if (k > LONGEST_K) {
            throw new BadInputException("K is " + k + ", and the limit is " + LONGEST_K + ": split the product");
        }
        long[] batch = batch(a).length == 0 ? batch(b) : batch(a);
        if (batch(b).length != 0 && !Arrays.equals(batch, batch(b))) {
            throw new BadInputException("the batches differ: " + Arrays.toString(batch) + " in A, " + a + ", and "
                    + Arrays.toString(batch(b)) + " in B, " + b);
        }
        long[] shape = Arrays.copyOf(batch, batch.length + 2);
        shape[batch.length] = height(a.elements());
        shape[batch.length + 1] = height(b.elements());
        return shape;
    }

    private static long height(Tensor matrix) {
        return matrix.rank() < 2 ? 1 : matrix.length(-2);
    }
}
