package dev.fewbits.transforms;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.internal.rows.LayerShapes;
import dev.fewbits.tensor.Tensor;

/**
 * Moves the range of outlier channels from the activations into the weights. Channel j's activations are divided and its
 * weights multiplied by max|x|<sup>α</sup> / max|w|<sup>1−α</sup>, or by 1 if either side is all zero.
 */
public final class SmoothQuant implements LayerTransform {
    private final float[] factors;
    private final float[] reciprocals;

    private SmoothQuant(float[] factors) {
        this.factors = factors;
        reciprocals = new float[factors.length];
        for (int channel = 0; channel < factors.length; channel++) {
            reciprocals[channel] = 1 / factors[channel];
        }
    }

    /**
     * Finds the factors from sample activations [..., in] and weights [out, in].
     *
     * @param alpha from 0, which evens out the weights' channels, to 1, which evens out the activations'; usually 0.5
     */
    public static SmoothQuant calibrate(Tensor activations, Tensor weights, double alpha) {
        LayerShapes.requireSameWidth(activations.shape(), weights.shape());
        if (!(alpha >= 0 && alpha <= 1)) {
            throw new BadInputException("SmoothQuant's alpha lies between 0 and 1, as 0.5 does, unlike " + alpha);
        }
        double[] x = Columns.fold("activations", activations, SmoothQuant::larger);
        double[] w = Columns.fold("weights", weights, SmoothQuant::larger);
        float[] factors = new float[x.length];
        for (int j = 0; j < factors.length; j++) {
            double factor = x[j] == 0 || w[j] == 0 ? 1 : StrictMath.pow(x[j], alpha) / StrictMath.pow(w[j], 1 - alpha);
            factors[j] = (float) Math.clamp(factor, 0x1p-126, 0x1p126);
        }
        return new SmoothQuant(factors);
    }

    private static double larger(double amax, double value) {
        return Math.max(amax, Math.abs(value));
    }

    /** One factor per input channel, to fold into the layer before. */
    public float[] factors() {
        return factors.clone();
    }

    @Override
    public Tensor activations(Tensor activations) {
        return scaled(activations, reciprocals);
    }

    @Override
    public Tensor weights(Tensor weights) {
        return scaled(weights, factors);
    }

    private static Tensor scaled(Tensor tensor, float[] by) {
        if (tensor.columns() != by.length) {
            throw new BadInputException(tensor + " is " + tensor.columns() + " wide, but the factors were found for "
                    + by.length + " channels: calibrate on this layer");
        }
        return FloatRows.map(tensor, (values, firstRow) -> {
            for (int row = 0; row < values.length; row += by.length) {
                Columns.multiply(values, row, by);
            }
        });
    }
}
