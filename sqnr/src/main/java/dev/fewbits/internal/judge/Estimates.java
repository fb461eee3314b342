package dev.fewbits.internal.judge;

import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.ValueLayout;

/** For each element of a product of plain values, a value and how far from it a sum in f32, in any order, can be. */
public final class Estimates {
    /** From this K on, the error of the quick values is under 5% of the bound. */
    public static final int LEAST_QUICK_DEPTH = 2048;

    /** Besides its K additions, a term may be rounded when it is dequantized, scaled and joined to others. */
    public static final int OTHER_ROUNDINGS = 10;

    private static final int INTERVAL = 64;
    private static final Accumulator PROMOTED = Accumulator.parse("f32/promote=" + INTERVAL);

    public final double[] values;
    public final double[] errors;

    private Estimates(double[] values, double[] errors) {
        this.values = values;
        this.errors = errors;
    }

    /** Around the exact values. */
    public static Estimates exact(Gemm product) {
        GemmBound bound = GemmBound.anyOrder(product);
        return new Estimates(
                bound.exact().data().toArray(ValueLayout.JAVA_DOUBLE_UNALIGNED),
                bound.bounds().data().toArray(ValueLayout.JAVA_DOUBLE_UNALIGNED));
    }

    /** In half the time, around values summed in f32 in short intervals. Their own bound is added to the errors. */
    public static Estimates quick(Gemm product) {
        Gemm sizes = Gemm.of(
                magnitudes(product.a().elements()), magnitudes(product.b().elements()));
        sizes = product.start().map(Estimates::magnitudes).map(sizes::withStart).orElse(sizes);
        sizes = product.bias().map(Estimates::magnitudes).map(sizes::withBias).orElse(sizes);
        float[] magnitudes = sizes.run().toFloatArray();
        float[] sums = product.withAccumulator(PROMOTED).run().toFloatArray();
        int roundings = product.k() + OTHER_ROUNDINGS + INTERVAL + Math.ceilDiv(product.k(), INTERVAL) + 3;
        double growth = Math.expm1(roundings * 0x1p-24);
        Estimates estimates = new Estimates(new double[sums.length], new double[sums.length]);
        for (int i = 0; i < sums.length; i++) {
            if (!(magnitudes[i] < Float.MAX_VALUE / 4)) {
                return exact(product);
            }
            estimates.values[i] = sums[i];
            estimates.errors[i] = magnitudes[i] * growth * (1 + 2 * growth) + roundings * 0x1p-148;
        }
        return estimates;
    }

    private static Tensor magnitudes(Tensor tensor) {
        float[] values = tensor.toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] = Math.abs(values[i]);
        }
        return Tensor.of(values, tensor.shape());
    }
}
