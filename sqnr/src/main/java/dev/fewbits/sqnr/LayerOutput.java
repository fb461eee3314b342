package dev.fewbits.sqnr;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.internal.rows.LayerShapes;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;

/**
 * The output of a linear layer without its bias, against which quantized versions are measured. Products are of
 * dequantized values under the {@code f32} accumulator, so the error is that of quantization and not of a chip's sums.
 */
public final class LayerOutput {
    private final Tensor activations;
    private final Tensor weights;
    private final Backend backend;
    private final Tensor reference;

    private LayerOutput(Tensor activations, Tensor weights, Backend backend) {
        this.backend = backend;
        this.activations = activations;
        this.weights = weights;
        reference = product(activations, weights);
    }

    /** Multiplies activations [..., in] by weights [out, in], once. */
    public static LayerOutput of(Tensor activations, Tensor weights) {
        return of(activations, weights, Backends.java());
    }

    /**
     * With all products on a backend.
     *
     * @throws BadInputException if the widths differ, or the activations are none or not finite
     */
    public static LayerOutput of(Tensor activations, Tensor weights, Backend backend) {
        LayerShapes.requireSameWidth(activations.shape(), weights.shape());
        if (activations.size() == 0) {
            throw new BadInputException("there are no activations in " + activations + ": pass [tokens, in]");
        }
        FloatRows.requireFinite("activations", activations);
        return new LayerOutput(activations, weights, backend);
    }

    /** With the weights quantized and the activations as they are. */
    public ErrorStats errors(Scheme weightScheme) {
        return errors(activations, weightScheme.fakeQuantize(weights));
    }

    /** With both sides quantized. */
    public ErrorStats errors(Scheme activationScheme, Scheme weightScheme) {
        return errors(activationScheme.fakeQuantize(activations), weightScheme.fakeQuantize(weights));
    }

    /** With any stand-ins for the two sides, such as transformed, quantized and dequantized ones. */
    public ErrorStats errors(Tensor otherActivations, Tensor otherWeights) {
        return ErrorStats.between(reference, product(otherActivations, otherWeights));
    }

    private Tensor product(Tensor activations, Tensor weights) {
        LayerShapes.requireSameWidth(activations.shape(), weights.shape());
        return backend.run(Gemm.of(activations, weights).withAccumulator(Accumulator.F32));
    }
}
