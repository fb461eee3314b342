package dev.fewbits.backend;

import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;

/** Sums the error between the exact values of two tensors of one shape, in any formats. */
public record Compare(Tensor reference, Tensor test) implements Request<ErrorSums> {
    public Compare {
        Shapes.requireEqual(reference.shape(), test.shape());
    }

    @Override
    public Class<ErrorSums> resultType() {
        return ErrorSums.class;
    }
}
