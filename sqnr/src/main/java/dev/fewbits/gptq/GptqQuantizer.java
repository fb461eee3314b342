package dev.fewbits.gptq;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.rows.LayerShapes;
import dev.fewbits.internal.rows.Pruning;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.transforms.Sparsity;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * GPTQ (Frantar et al., 2022) for any scheme: weights are rounded one input at a time, and each error is spread over the
 * inputs still to come so as to cancel in the layer's output. The result is an ordinary tensor of the scheme.
 *
 * <p>Threads may share one. It factors its Hessian once, so keep it for other schemes, and for layers that read the same input.
 *
 * <p>The same input gives the same codes on any machine.
 */
public final class GptqQuantizer {
    private final LayerHessian hessian;
    private final double damping;
    private final boolean activationOrder;
    private final @Nullable Sparsity sparsity;
    private @Nullable ErrorShares shares;

    private GptqQuantizer(LayerHessian hessian, double damping, boolean activationOrder, @Nullable Sparsity sparsity) {
        if (!(damping >= 0 && Double.isFinite(damping))) {
            throw new BadInputException("damping is zero or more, such as 0.01, and not " + damping);
        }
        if (activationOrder && sparsity != null) {
            throw new BadInputException(
                    sparsity + " sparsity is chosen among neighbouring inputs, which activation order parts: drop one");
        }
        this.hessian = hessian;
        this.damping = damping;
        this.activationOrder = activationOrder;
        this.sparsity = sparsity;
    }

    /** With a damping of 0.01, taking the inputs in their own order. */
    public static GptqQuantizer of(LayerHessian hessian) {
        return new GptqQuantizer(hessian, 0.01, false, null);
    }

    /** Adds this share of the mean of the Hessian's diagonal to the diagonal. More of it trusts the calibration less. */
    public GptqQuantizer withDamping(double share) {
        return new GptqQuantizer(hessian, share, activationOrder, sparsity);
    }

    /** Takes the loudest inputs first. Scales are then found beforehand, so the result needs no {@code g_idx}. */
    public GptqQuantizer withActivationOrder() {
        return new GptqQuantizer(hessian, damping, true, sparsity);
    }

    /** Also prunes, as SparseGPT does: each run keeps the weights that would cost the output most to lose. */
    public GptqQuantizer withSparsity(Sparsity pattern) {
        return new GptqQuantizer(hessian, damping, activationOrder, pattern);
    }

    /**
     * Quantizes weights [out, in]. A block's scale is found when its first input is reached, from the weights as they
     * then stand. In activation order, and for a two-level scheme, all scales are those of the original weights.
     *
     * @throws BadInputException if the widths differ, a weight is not finite, or the damped Hessian is singular
     */
    public QuantizedTensor quantize(Tensor weights, Scheme scheme) {
        return quantize(
                weights,
                scheme.quantize(weights),
                activationOrder || scheme.scaleRule().isTwoLevel());
    }

    /** Finds the codes under scales that stay as they are. */
    public QuantizedTensor quantize(Tensor weights, Scheme scheme, Scales given) {
        if (given.groupIndex().isPresent()) {
            throw new BadInputException("GPTQ takes scales without a g_idx: drop it, and use withActivationOrder()");
        }
        return quantize(weights, scheme.quantize(weights, given), true);
    }

    private QuantizedTensor quantize(Tensor weights, QuantizedTensor rounded, boolean keepsScales) {
        LayerShapes.requireSameWidth(new long[] {hessian.width()}, weights.shape());
        if (sparsity != null) {
            Pruning.requireExactZero(rounded.scheme());
        }
        if (weights.size() == 0) {
            return rounded;
        }
        return new ErrorFeedback(new ColumnRounder(rounded, keepsScales), shares(), sparsity, hessian.matrices())
                .run(weights);
    }

    private synchronized ErrorShares shares() {
        if (shares == null) {
            int[] order = activationOrder
                    ? hessian.byEnergy()
                    : IntStream.range(0, hessian.width()).toArray();
            shares = new ErrorShares(hessian, order, damping);
        }
        return shares;
    }
}
