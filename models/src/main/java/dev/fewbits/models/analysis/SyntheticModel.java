package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Random;

/** A small made-up model, the same on every run, so that {@code analyze} has something to show without a download. */
public final class SyntheticModel {
    static final String LABEL = "a synthetic model (seeded random weights, not a real one)";

    private static final int WIDTH = 256;
    private static final float DEVIATION = 0.02f;

    private enum Kind {
        GAUSSIAN,
        HEAVY_TAILED,
        OUTLIER_COLUMNS,
        UNEVEN_ROWS
    }

    private SyntheticModel() {}

    public static Checkpoint create() {
        Random random = new Random(0);
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        for (Kind kind : Kind.values()) {
            int rows = 2 * WIDTH;
            float[] values = new float[rows * WIDTH];
            for (int i = 0; i < values.length; i++) {
                values[i] = (float) (DEVIATION * random.nextGaussian() * gain(kind, i / WIDTH, i % WIDTH, random));
            }
            tensors.put(
                    "synthetic." + kind.name().toLowerCase(Locale.ROOT) + ".weight",
                    Tensor.of(values, rows, WIDTH).cast(Formats.BF16));
        }
        return Checkpoint.of(LABEL, tensors);
    }

    private static double gain(Kind kind, int row, int column, Random random) {
        return switch (kind) {
            case GAUSSIAN -> 1;
            case HEAVY_TAILED -> StrictMath.exp(0.7 * random.nextGaussian());
            case OUTLIER_COLUMNS -> column % 100 == 7 ? 20 : 1;
            case UNEVEN_ROWS -> Math.scalb(1.0, row % 8 - 6);
        };
    }
}
