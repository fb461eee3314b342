package dev.fewbits.linear;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * y = x · Wᵀ + bias under a {@link LinearRecipe}. The weight [N, K] is quantized once, and once more along N if a
 * backward pass needs that. The output is bf16 or f16 if the input is, and otherwise f32.
 */
public final class QuantizedLinear {
    private final LinearRecipe recipe;
    private final Backend backend;
    private final Feed.Both weight;
    private final @Nullable Tensor bias;
    private final Feed activations;
    private final Feed gradients;

    private QuantizedLinear(Feed.Both weight, @Nullable Tensor bias, LinearRecipe recipe, Backend backend) {
        Tensor elements = weight.asGiven.elements();
        if (elements.rank() != 2) {
            throw new BadInputException("a linear layer's weight is [out, in], not " + elements);
        }
        if (bias != null && !Arrays.equals(bias.shape(), new long[] {elements.rows()})) {
            throw new BadInputException("the bias is " + bias + ", but the weight has " + elements.rows() + " outputs");
        }
        this.weight = weight;
        this.bias = bias;
        this.recipe = recipe;
        this.backend = backend;
        activations = new Feed(recipe.activations().orElse(null), recipe.amaxHistory(), backend);
        gradients = new Feed(recipe.gradients().orElse(null), recipe.amaxHistory(), backend);
    }

    public static QuantizedLinear of(Tensor weight, LinearRecipe recipe) {
        return of(weight, recipe, Backends.java());
    }

    /** The weight must not change while a backward pass may still read it. */
    public static QuantizedLinear of(Tensor weight, LinearRecipe recipe, Backend backend) {
        Feed.Both operands = new Feed(recipe.weights(), 0, backend).operands(weight);
        // A weight-only layer differentiates the very values that it multiplied by.
        return new QuantizedLinear(
                recipe.activations().isEmpty() ? new Feed.Both(operands.asGiven) : operands, null, recipe, backend);
    }

    /** A weight-only layer over a weight that is already quantized, as from a checkpoint. */
    public static QuantizedLinear of(QuantizedTensor weight) {
        Feed.Both operands = new Feed.Both(
                Operand.of(weight), () -> Operand.of(weight.dequantize().transpose()));
        return new QuantizedLinear(operands, null, LinearRecipe.weightOnly(weight.scheme()), Backends.java());
    }

    /** This layer's prepared weight with a bias, and with amax histories of its own. */
    public QuantizedLinear withBias(Tensor perOutput) {
        return new QuantizedLinear(weight, perOutput, recipe, backend);
    }

    /** The weight as the forward pass uses it. */
    public QuantizedTensor weight() {
        return weight.asGiven.quantized().orElseThrow();
    }

    /** Maps [..., K] to [..., N]. */
    public Tensor forward(Tensor input) {
        return train(input).output();
    }

    /** As {@link #forward}, keeping what the backward pass needs. */
    public ForwardPass train(Tensor input) {
        Tensor codes = weight.asGiven.elements();
        if (input.rank() == 0 || input.columns() != codes.columns()) {
            throw new BadInputException(
                    "the input is " + input + ", but the weight takes " + codes.columns() + " features");
        }
        Format format = input.format().equals(Formats.BF16) || input.format().equals(Formats.F16)
                ? input.format()
                : Formats.F32;
        Feed.Both x = activations.operands(asMatrix(input));
        Gemm gemm = gemm(x.asGiven, weight.asGiven).withOutput(format);
        Tensor output = backend.run(bias == null ? gemm : gemm.withBias(bias));
        return new ForwardPass(
                output.reshape(Shapes.withLength(input.shape(), input.rank() - 1, codes.rows())), gradient -> {
                    Tensor rows = asMatrix(gradient);
                    Feed.Both dy = gradients.operands(rows);
                    return new Gradients(
                            backend.run(gemm(dy.asGiven, weight.transposed()).withOutput(format))
                                    .reshape(input.shape()),
                            backend.run(gemm(dy.transposed(), x.transposed())),
                            columnSums(rows));
                });
    }

    private static Tensor asMatrix(Tensor tensor) {
        return tensor.reshape(tensor.rows(), tensor.columns());
    }

    private Gemm gemm(Operand a, Operand b) {
        Gemm gemm = Gemm.of(a, b);
        return recipe.accumulator().map(gemm::withAccumulator).orElse(gemm);
    }

    private Tensor columnSums(Tensor matrix) {
        float[] ones = new float[Math.toIntExact(matrix.rows())];
        Arrays.fill(ones, 1);
        Tensor columns = Operand.of(matrix).elements().transpose();
        return backend.run(Gemm.of(Tensor.of(ones), columns).withAccumulator(Accumulator.EXACT))
                .reshape(matrix.columns());
    }
}
