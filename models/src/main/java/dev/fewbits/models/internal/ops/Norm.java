package dev.fewbits.models.internal.ops;

import org.jspecify.annotations.Nullable;

/**
 * RMSNorm, or with a bias LayerNorm. It works on runs as long as its weight, so one as long as a head norms each head.
 */
@SuppressWarnings("ArrayRecordComponent") // norms are never compared
public record Norm(float[] weight, float @Nullable [] bias, float epsilon) {
    public Signal apply(Execution pass, Signal x) {
        int width = weight.length;
        int runs = x.values.length / width;
        Signal y = new Signal(x.rows, x.columns);
        pass.eachRow(runs, width, run -> {
            float[] unit = new float[width];
            normalize(x.values, run * width, unit);
            for (int i = 0; i < width; i++) {
                unit[i] *= weight[i];
            }
            for (int i = 0; bias != null && i < width; i++) {
                unit[i] += bias[i];
            }
            System.arraycopy(unit, 0, y.values, run * width, width);
        });
        pass.onTheWayBack(() -> {
            float[] from = y.gradient();
            float[] into = x.gradient();
            pass.eachRow(runs, width, run -> back(x.values, from, into, run * width));
        });
        return y;
    }

    /** Returns the factor that it applied. */
    private float normalize(float[] values, int from, float[] unit) {
        int width = unit.length;
        System.arraycopy(values, from, unit, 0, width);
        float mean = bias == null ? 0 : (float) (Sums.of(unit, 0, width) / width);
        for (int i = 0; i < width; i++) {
            unit[i] -= mean;
        }
        float factor = (float) (1 / Math.sqrt(Sums.dot(unit, 0, unit, 0, width) / width + epsilon));
        for (int i = 0; i < width; i++) {
            unit[i] *= factor;
        }
        return factor;
    }

    private void back(float[] values, float[] outer, float[] inner, int from) {
        int width = weight.length;
        float[] unit = new float[width];
        float factor = normalize(values, from, unit);
        float[] slope = new float[width];
        for (int i = 0; i < width; i++) {
            slope[i] = outer[from + i] * weight[i];
        }
        float mean = bias == null ? 0 : (float) (Sums.of(slope, 0, width) / width);
        float along = (float) (Sums.dot(slope, 0, unit, 0, width) / width);
        for (int i = 0; i < width; i++) {
            inner[from + i] += factor * (slope[i] - mean - unit[i] * along);
        }
    }
}
