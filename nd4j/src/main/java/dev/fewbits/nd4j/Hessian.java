package dev.fewbits.nd4j;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.apache.commons.math3.linear.NonPositiveDefiniteMatrixException;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * XᵀX in f64 for a linear layer's input X: all that {@link Gptq} needs of any number of tokens. Immutable, and in no
 * workspace. Layers that read the same input, as q, k and v do, share one.
 */
public final class Hessian {
    private static final int TOKENS_AT_ONCE = 4096;

    /** Relative to the mean of the diagonal. A smaller pivot is rounding error. */
    private static final double SMALLEST_PIVOT = 1e-10;

    private final INDArray sums;
    private final long tokens;

    private Hessian(INDArray sums, long tokens) {
        this.sums = sums;
        this.tokens = tokens;
    }

    /** From activations [..., in]. */
    public static Hessian of(INDArray activations) {
        return of(ArrayMemory.borrow(activations));
    }

    /** From activations [..., in]. */
    public static Hessian of(Tensor activations) {
        if (activations.rank() == 0 || activations.size() == 0) {
            throw new BadInputException("there are no activations in " + activations + ": pass [tokens, in]");
        }
        FloatRows.requireFinite("activations", activations);
        long width = activations.columns();
        Tensor matrix = activations.reshape(activations.rows(), width);
        return ArrayMemory.outsideWorkspaces(() -> {
            INDArray sums = Nd4j.zeros(DataType.DOUBLE, width, width);
            for (long from = 0; from < matrix.rows(); from += TOKENS_AT_ONCE) {
                Tensor batch = matrix.slice(0, from, Math.min(from + TOKENS_AT_ONCE, matrix.rows()));
                try (INDArray x = NdArrays.toArray(Backends.java().run(Cast.ieee(batch, Formats.F64)));
                        INDArray product = x.transpose().mmul(x)) {
                    // The product is symmetric, so its order does not matter, and adding like orders is far faster.
                    sums.addi(product.ordering() == 'c' ? product : product.transpose());
                }
            }
            return new Hessian(sums, matrix.rows());
        });
    }

    /** The Hessian of this one's tokens and another's together. */
    public Hessian merge(Hessian other) {
        if (other.width() != width()) {
            throw new BadInputException("cannot add activations that are " + other.width() + " wide to some that are "
                    + width() + " wide: keep one Hessian for each layer");
        }
        return new Hessian(ArrayMemory.outsideWorkspaces(() -> sums.add(other.sums)), tokens + other.tokens);
    }

    /** The number of inputs. */
    public int width() {
        return (int) sums.size(0);
    }

    public long tokens() {
        return tokens;
    }

    /** The inputs from the loudest to the quietest. */
    int[] byEnergy() {
        double[] diagonal = diagonal();
        return IntStream.range(0, width())
                .boxed()
                .sorted(Comparator.comparingDouble(input -> -diagonal[input]))
                .mapToInt(Integer::intValue)
                .toArray();
    }

    private double[] diagonal() {
        Tensor matrix = ArrayMemory.borrow(sums);
        return IntStream.range(0, width())
                .mapToDouble(i -> matrix.get(i * (width() + 1L)))
                .toArray();
    }

    /** The upper Cholesky factor of the inverse of the damped matrix, up to a constant, with inputs in the given order. */
    INDArray inverseFactor(int[] order, double damping) {
        double mean = Arrays.stream(diagonal()).average().orElseThrow();
        if (mean == 0) {
            throw new BadInputException("the Hessian is singular, as all activations are zero: calibrate on real"
                    + " inputs, or quantize this layer with Scheme.quantize");
        }
        long[] positions = Arrays.stream(order).asLongStream().toArray();
        boolean reordered = IntStream.range(0, order.length).anyMatch(i -> order[i] != i);
        Tensor matrix = ArrayMemory.borrow(sums);
        try (INDArray damped =
                NdArrays.toArray(reordered ? matrix.select(0, positions).select(1, positions) : matrix)) {
            damped.divi(mean);
            for (int i = 0; i < order.length; i++) {
                damped.putScalar(i, i, damped.getDouble(i, i) + damping);
            }
            return InverseCholesky.of(damped, SMALLEST_PIVOT);
        } catch (NonPositiveDefiniteMatrixException e) {
            throw new BadInputException(
                    "the Hessian of " + tokens + " tokens and " + width() + " inputs is singular at damping " + damping
                            + ": raise it, as with withDamping(0.01)"
                            + (tokens < width()
                                    ? ", or calibrate on more tokens than there are inputs"
                                    : ", since some inputs are dead or copies of others"),
                    e);
        }
    }
}
