package dev.fewbits.gptq;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.rows.LayerShapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/**
 * Finds the scales under which rounding harms a layer's output least. The error of the weights alone is a poor guide,
 * since the few large weights that it would clip often meet the loudest inputs.
 */
public final class OutputScales {
    private static final float[] POWERS_OF_TWO = {1, 2, 0.5f};
    private static final float[] FOR_INTEGERS = {1, 0.96f, 0.92f, 0.88f, 0.84f, 0.8f, 0.74f, 0.68f, 0.6f, 0.5f};
    /** A float's grid is coarsest at the top, so a larger scale may fit better. */
    private static final float[] FOR_FLOATS = {1, 0.94f, 0.88f, 0.8f, 1.125f, 1.25f, 1.375f, 1.5f};

    private OutputScales() {}

    /**
     * For weights [out, in], tries each block under some multiples of the scale that its largest value gives. No block's
     * own share of the output error is worse than under that scale.
     */
    public static Scales search(LayerHessian hessian, Tensor weights, Scheme scheme) {
        LayerShapes.requireSameWidth(new long[] {hessian.width()}, weights.shape());
        Backend backend = hessian.matrices().backend();
        Format format = scheme.scaleRule().scaleFormat();
        boolean isPowerOfTwo = format.equals(Formats.E8M0);
        Scheme fixed = scheme.scaleRule().method() == ScaleRule.Method.MSE
                ? scheme.with(isPowerOfTwo ? "scale=floor" : "scale=amax")
                : scheme;
        Scales start = backend.run(Quantize.of(weights, fixed)).scales();
        float[] exact = weights.toFloatArray();
        float[] first = start.multipliers().toFloatArray();
        float[] best = first.clone();
        double[] least = new double[first.length];
        Arrays.fill(least, Double.POSITIVE_INFINITY);
        for (float factor :
                isPowerOfTwo ? POWERS_OF_TWO : scheme.format() instanceof IntFormat ? FOR_INTEGERS : FOR_FLOATS) {
            float[] tried = new float[first.length];
            for (int block = 0; block < tried.length; block++) {
                float scale =
                        (float) format.decode(format.encode(Math.min((double) first[block] * factor, format.max())));
                tried[block] = scale > 0 ? scale : first[block];
            }
            QuantizedTensor codes = backend.run(Quantize.of(weights, scheme, replaced(start, tried)));
            float[] errors = backend.run(new Dequantize(codes, Formats.F32)).toFloatArray();
            for (int i = 0; i < errors.length; i++) {
                errors[i] -= exact[i];
            }
            double[] costs = hessian.costs(Tensor.of(errors, weights.shape()), codes.grid());
            for (int block = 0; block < tried.length; block++) {
                if (costs[block] < least[block]) {
                    least[block] = costs[block];
                    best[block] = tried[block];
                }
            }
        }
        return replaced(start, best);
    }

    private static Scales replaced(Scales scales, float[] multipliers) {
        Scales plain = Scales.of(Tensor.of(multipliers, scales.multipliers().shape()));
        Scales shifted = scales.zeroPoints().map(plain::withZeroPoints).orElse(plain);
        return scales.tensorScale().map(shifted::withTensorScale).orElse(shifted);
    }
}
