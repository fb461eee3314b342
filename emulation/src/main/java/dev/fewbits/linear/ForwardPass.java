package dev.fewbits.linear;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.Function;

/** A layer's output, with what its backward pass needs. The input must not change until then. */
public final class ForwardPass {
    private final Tensor output;
    private final Function<Tensor, Gradients> backward;

    ForwardPass(Tensor output, Function<Tensor, Gradients> backward) {
        this.output = output;
        this.backward = backward;
    }

    public Tensor output() {
        return output;
    }

    /** Runs the two backward GEMMs. Each quantizes its operands along the axis that it sums over. */
    public Gradients backward(Tensor outputGradient) {
        if (!Arrays.equals(outputGradient.shape(), output.shape())) {
            throw new BadInputException("the gradient is " + outputGradient + ", but the output was " + output);
        }
        return backward.apply(outputGradient);
    }
}
