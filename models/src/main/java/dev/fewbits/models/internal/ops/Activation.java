package dev.fewbits.models.internal.ops;

import org.jspecify.annotations.Nullable;

/** x × sigmoid(linear × x + cubic × x³). */
public record Activation(float linear, float cubic) {
    public static final Activation SILU = new Activation(1, 0);
    /** The tanh form of GELU. */
    public static final Activation GELU =
            new Activation((float) Math.sqrt(8 / Math.PI), (float) (0.044715 * Math.sqrt(8 / Math.PI)));

    /** The activation of x, times the gated signal if there is one. */
    public Signal apply(Execution pass, Signal x, @Nullable Signal gated) {
        int width = x.columns;
        Signal y = new Signal(x.rows, width);
        pass.eachRow(x.rows, width, row -> {
            int from = row * width;
            int to = from + width;
            float[] in = x.values;
            float[] out = y.values;
            sigmoid(in, out, from, to);
            for (int i = from; i < to; i++) {
                out[i] *= in[i];
            }
            if (gated != null) {
                float[] other = gated.values;
                for (int i = from; i < to; i++) {
                    out[i] *= other[i];
                }
            }
        });
        pass.onTheWayBack(() -> back(x, gated, y.gradient()));
        return y;
    }

    private void sigmoid(float[] in, float[] out, int from, int to) {
        for (int i = from; i < to; i++) {
            out[i] = -in[i] * (linear + cubic * in[i] * in[i]);
        }
        Exp.of(out, from, to, 0);
        for (int i = from; i < to; i++) {
            out[i] = 1 / (1 + out[i]);
        }
    }

    private void back(Signal x, @Nullable Signal gated, float[] outer) {
        float[] open = new float[outer.length];
        sigmoid(x.values, open, 0, open.length);
        float[] inner = x.gradient();
        for (int i = 0; i < outer.length; i++) {
            float value = x.values[i];
            float slope = open[i] * (1 + value * (1 - open[i]) * (linear + 3 * cubic * value * value));
            inner[i] += outer[i] * slope * (gated == null ? 1 : gated.values[i]);
            if (gated != null) {
                gated.gradient()[i] += outer[i] * value * open[i];
            }
        }
    }
}
