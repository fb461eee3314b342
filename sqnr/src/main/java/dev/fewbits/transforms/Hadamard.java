package dev.fewbits.transforms;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Draws;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.tensor.Tensor;
import java.util.OptionalLong;

/**
 * An orthonormal rotation of each block of a row, which spreads an outlier over its block: x ↦ (x ∘ signs) · H / √n, with
 * Sylvester's matrix H, in n·log2(n) f32 additions. What is left at the end of a row is cut into ever smaller powers of
 * two, so any width will do. The bits are the same on every machine.
 */
public final class Hadamard implements LayerTransform {
    private final int blockSize;
    private final OptionalLong seed;

    private Hadamard(int blockSize, OptionalLong seed) {
        if (blockSize < 1 || Integer.bitCount(blockSize) != 1) {
            throw new BadInputException("a Hadamard block is a power of two, such as 32 or 128, not " + blockSize);
        }
        this.blockSize = blockSize;
        this.seed = seed;
    }

    /** Without random signs. */
    public static Hadamard of(int blockSize) {
        return new Hadamard(blockSize, OptionalLong.empty());
    }

    /** With random signs: column j is first negated if {@code Draws.at(seed, j)} is below one half. */
    public Hadamard withSeed(long seed) {
        return new Hadamard(blockSize, OptionalLong.of(seed));
    }

    /** Rotates along the last axis. */
    public Tensor rotate(Tensor values) {
        return transform(values, true);
    }

    /** Undoes {@link #rotate}, up to f32 rounding. */
    public Tensor unrotate(Tensor values) {
        return transform(values, false);
    }

    @Override
    public Tensor activations(Tensor activations) {
        return rotate(activations);
    }

    @Override
    public Tensor weights(Tensor weights) {
        return rotate(weights);
    }

    private Tensor transform(Tensor tensor, boolean forward) {
        int width = Math.toIntExact(tensor.columns());
        float[] factors = factors(width);
        return FloatRows.map(tensor, (values, firstRow) -> {
            for (int row = 0; row < values.length; row += width) {
                if (forward) {
                    Columns.multiply(values, row, factors);
                }
                for (int column = 0; column < width; column += blockAt(column, width)) {
                    butterflies(values, row + column, blockAt(column, width));
                }
                if (!forward) {
                    Columns.multiply(values, row, factors);
                }
            }
        });
    }

    private int blockAt(int column, int width) {
        return Math.min(blockSize, Integer.highestOneBit(width - column));
    }

    /** Each column's sign over the root of its block's size. */
    private float[] factors(int width) {
        float[] factors = new float[width];
        for (int start = 0; start < width; start += blockAt(start, width)) {
            float norm = (float) (1 / Math.sqrt(blockAt(start, width)));
            for (int column = start; column < start + blockAt(start, width); column++) {
                factors[column] = seed.isPresent() && Draws.at(seed.getAsLong(), column) < 0.5f ? -norm : norm;
            }
        }
        return factors;
    }

    // Two stages a pass halve the loads and stores.
    private static void butterflies(float[] values, int start, int size) {
        int gap = 1;
        for (; gap <= size / 4; gap *= 4) {
            for (int group = start; group < start + size; group += 4 * gap) {
                for (int i = group; i < group + gap; i++) {
                    float firstSum = values[i] + values[i + gap];
                    float firstDifference = values[i] - values[i + gap];
                    float secondSum = values[i + 2 * gap] + values[i + 3 * gap];
                    float secondDifference = values[i + 2 * gap] - values[i + 3 * gap];
                    values[i] = firstSum + secondSum;
                    values[i + gap] = firstDifference + secondDifference;
                    values[i + 2 * gap] = firstSum - secondSum;
                    values[i + 3 * gap] = firstDifference - secondDifference;
                }
            }
        }
        if (gap < size) {
            for (int i = start; i < start + gap; i++) {
                float sum = values[i] + values[i + gap];
                values[i + gap] = values[i] - values[i + gap];
                values[i] = sum;
            }
        }
    }

    @Override
    public String toString() {
        return "Hadamard[" + blockSize + (seed.isPresent() ? ", seed " + seed.getAsLong() : "") + "]";
    }
}
