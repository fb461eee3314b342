package dev.fewbits.noise;

import dev.fewbits.tensor.Tensor;
import java.util.SplittableRandom;

/** Synthetic data, drawn from the definitions and not from the densities under test. */
public final class Draw {
    private Draw() {}

    public static Tensor gaussian(long seed, int rows, int columns) {
        return from(Distribution.gaussian(1), seed, rows, columns);
    }

    public static Tensor from(Distribution data, long seed, int rows, int columns) {
        SplittableRandom random = new SplittableRandom(seed);
        float[] values = new float[rows * columns];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) (data.deviation() * withUnitVariance(data, random));
        }
        return Tensor.of(values, rows, columns);
    }

    private static double withUnitVariance(Distribution data, SplittableRandom random) {
        return switch (data.family()) {
            case GAUSSIAN -> random.nextGaussian();
            case LAPLACE -> (random.nextBoolean() ? 1 : -1) * random.nextExponential() / Math.sqrt(2);
            case STUDENT_T -> {
                double chiSquared = 0;
                for (int i = 0; i < data.degreesOfFreedom(); i++) {
                    chiSquared += Math.pow(random.nextGaussian(), 2);
                }
                yield random.nextGaussian() * Math.sqrt((data.degreesOfFreedom() - 2) / chiSquared);
            }
        };
    }
}
