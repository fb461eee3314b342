package dev.fewbits.testkit;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomGenerator;

/** Arbitrary f32 matrices. A failing one is reported with its values. */
public final class AnyTensor {
    private AnyTensor() {}

    /** From 1×1 to the given size. They shrink by losing rows and columns, and then value by value. */
    public static Arbitrary<Tensor> of(Arbitrary<Float> values, int maxRows, int maxColumns) {
        requireSizes(maxRows, maxColumns);
        return Arbitraries.fromGeneratorWithSize(size -> {
            RandomGenerator<Float> generator = values.generator(size, true);
            return random -> ShrinkableMatrix.draw(
                    generator, 1 + random.nextInt(maxRows), 1 + random.nextInt(maxColumns), random);
        });
    }

    /** Standard normal values, from 1×1 to the given size. They shrink by losing their last rows and columns. */
    public static Arbitrary<Tensor> gaussian(int maxRows, int maxColumns) {
        requireSizes(maxRows, maxColumns);
        return Combinators.combine(
                        Arbitraries.integers().between(1, maxRows),
                        Arbitraries.integers().between(1, maxColumns),
                        Arbitraries.randomValue(Random::nextLong))
                .as((rows, columns, seed) -> seeded(seed, rows, columns));
    }

    /** One matrix of standard normal values, the same on every machine. A smaller one is its top left corner. */
    public static Tensor seeded(long seed, int rows, int columns) {
        float[] values = new float[Math.multiplyExact(rows, columns)];
        Random seeds = new Random(seed);
        for (int row = 0; row < rows; row++) {
            Random random = new Random(seeds.nextLong());
            for (int column = 0; column < columns; column++) {
                values[row * columns + column] = (float) random.nextGaussian();
            }
        }
        return Tensor.of(values, rows, columns);
    }

    static void requireSizes(int maxRows, int maxColumns) {
        if (maxRows < 1 || maxColumns < 1) {
            throw new BadInputException("the largest size is at least 1×1, unlike " + maxRows + "×" + maxColumns);
        }
    }
}
