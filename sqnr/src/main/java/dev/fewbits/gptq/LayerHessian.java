package dev.fewbits.gptq;

import dev.fewbits.backend.Backend;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.tensor.Tensor;
import java.util.Comparator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.commons.math3.linear.NonPositiveDefiniteMatrixException;

/**
 * XᵀX for a linear layer's input X: all that {@link GptqQuantizer} needs of any number of tokens. Immutable. Layers that
 * read the same input, as q, k and v do, share one.
 */
public final class LayerHessian {
    private static final int TOKENS_AT_ONCE = 4096;
    /** Relative to the mean of the diagonal. A smaller pivot is rounding error. */
    private static final double SMALLEST_PIVOT = 1e-5;

    /** Those of X / 2^exponent, so that no square leaves f32's range. */
    private final float[] sums;

    private final int exponent;
    private final int width;
    private final long tokens;
    private final Matrices matrices;

    private LayerHessian(float[] sums, int exponent, int width, long tokens, Matrices matrices) {
        this.sums = sums;
        this.exponent = exponent;
        this.width = width;
        this.tokens = tokens;
        this.matrices = matrices;
    }

    /** From activations [..., in]. Its products, and those of a quantizer made from it, run on the backend. */
    public static LayerHessian of(Tensor activations, Backend backend) {
        if (activations.rank() == 0 || activations.size() == 0) {
            throw new BadInputException("there are no activations in " + activations + ": pass [tokens, in]");
        }
        FloatRows.requireFinite("activations", activations);
        Tensor matrix = activations.reshape(activations.rows(), activations.columns());
        return LongStream.iterate(0, from -> from < matrix.rows(), from -> from + TOKENS_AT_ONCE)
                .mapToObj(from -> matrix.slice(0, from, Math.min(from + TOKENS_AT_ONCE, matrix.rows())))
                .map(batch -> ofBatch(batch, new Matrices(backend)))
                .reduce(LayerHessian::merge)
                .orElseThrow();
    }

    private static LayerHessian ofBatch(Tensor batch, Matrices matrices) {
        float[] byInput = batch.transpose().toFloatArray();
        float largest = 0;
        for (float value : byInput) {
            largest = Math.max(largest, Math.abs(value));
        }
        int exponent = Math.getExponent(largest);
        float unit = Math.scalb(1f, -exponent);
        for (int i = 0; i < byInput.length; i++) {
            byInput[i] *= unit;
        }
        Tensor x = Tensor.of(byInput, batch.columns(), batch.rows());
        return new LayerHessian(
                matrices.product(x, x).toFloatArray(), exponent, (int) x.rows(), batch.rows(), matrices);
    }

    /** The Hessian of this one's tokens and another's together. */
    public LayerHessian merge(LayerHessian other) {
        if (other.width != width) {
            throw new BadInputException("cannot add activations that are " + other.width + " wide to some that are "
                    + width + " wide: keep one Hessian for each layer");
        }
        int common = Math.max(exponent, other.exponent);
        float mine = Math.scalb(1f, 2 * (exponent - common));
        float theirs = Math.scalb(1f, 2 * (other.exponent - common));
        float[] both = new float[sums.length];
        for (int i = 0; i < both.length; i++) {
            both[i] = sums[i] * mine + other.sums[i] * theirs;
        }
        return new LayerHessian(both, common, width, tokens + other.tokens, matrices);
    }

    /** The number of inputs. */
    public int width() {
        return width;
    }

    public long tokens() {
        return tokens;
    }

    /** Whether all activations were zero, so that it says nothing. */
    public boolean isZero() {
        return meanEnergy() == 0;
    }

    Matrices matrices() {
        return matrices;
    }

    private double energy(int input) {
        return sums[input * (width + 1)];
    }

    private double meanEnergy() {
        return IntStream.range(0, width).mapToDouble(this::energy).sum() / width;
    }

    /** The inputs from the loudest to the quietest. */
    int[] byEnergy() {
        return IntStream.range(0, width)
                .boxed()
                .sorted(Comparator.comparingDouble(input -> -energy(input)))
                .mapToInt(Integer::intValue)
                .toArray();
    }

    /** For each block, the squared output error that its own weights' errors cause, up to a common factor. */
    double[] costs(Tensor errors, BlockGrid grid) {
        double[] costs = new double[Math.toIntExact(Shapes.size(grid.shape()))];
        Tensor whole = Tensor.of(sums, width, width);
        for (int from = 0, to; from < width; from = to) {
            to = (int) Math.min(from + grid.blockColumns(), width);
            Tensor part = errors.slice(1, from, to);
            float[] plain = part.toFloatArray();
            float[] weighed = matrices.product(part, Matrices.part(whole, from, to, from, to))
                    .toFloatArray();
            for (int row = 0, at = 0; row < errors.rows(); row++) {
                double cost = 0;
                for (int column = from; column < to; column++, at++) {
                    cost += (double) plain[at] * weighed[at];
                }
                costs[(int) grid.blockOf(row, from)] += cost;
            }
        }
        return costs;
    }

    /** The upper Cholesky factor of the inverse of the damped matrix, up to a constant, with inputs in the given order. */
    Tensor inverseFactor(int[] order, double damping) {
        if (isZero()) {
            throw new BadInputException("the Hessian is singular, as all activations are zero: calibrate on real"
                    + " inputs, or quantize this layer with Scheme.quantize");
        }
        double mean = meanEnergy();
        float[] damped = new float[sums.length];
        for (int row = 0; row < width; row++) {
            for (int column = 0; column < width; column++) {
                damped[row * width + column] =
                        (float) (sums[order[row] * width + order[column]] / mean + (row == column ? damping : 0));
            }
        }
        try {
            return new InverseCholesky(matrices, SMALLEST_PIVOT).of(Tensor.of(damped, width, width));
        } catch (NonPositiveDefiniteMatrixException e) {
            throw new BadInputException(
                    "the Hessian of " + tokens + " tokens and " + width + " inputs is singular at damping " + damping
                            + ": raise it, as with withDamping(0.01)"
                            + (tokens < width
                                    ? ", or calibrate on more tokens than there are inputs"
                                    : ", since some inputs are dead or copies of others"),
                    e);
        }
    }
}
