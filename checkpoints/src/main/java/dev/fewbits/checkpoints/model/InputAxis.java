package dev.fewbits.checkpoints.model;

import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/** Where a weight has its inputs. The blocks of a scheme run along them. */
public enum InputAxis {
    /** [out, in], or [experts, out, in]. */
    LAST,
    /** [in, out] as in GPT-2, or [experts, in, out]. */
    SECOND_LAST,
    /** A convolution, [out, in, kh, kw], which is the matrix [out, in·kh·kw]. */
    ALL_BUT_FIRST;

    /** The shape in which a tensor is quantized. */
    public long[] matrixShape(long... shape) {
        return this == ALL_BUT_FIRST && shape.length > 2
                ? new long[] {shape[0], Shapes.size(Arrays.copyOfRange(shape, 1, shape.length))}
                : shape.clone();
    }

    /** A view of the tensor in {@link #matrixShape}. */
    public Tensor matrix(Tensor stored) {
        return this == ALL_BUT_FIRST ? stored.reshape(matrixShape(stored.shape())) : stored;
    }

    /** The scheme that forms, on {@link #matrix}, the blocks that {@code scheme} forms on [out, in]. */
    public Scheme orient(Scheme scheme) {
        return this == SECOND_LAST ? scheme.transposed() : scheme;
    }
}
