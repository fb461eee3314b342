package dev.fewbits.models.internal.ops;

import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Activations, one row for each token. */
public final class Signal {
    public final float[] values;
    public final int rows;
    public final int columns;
    private float @Nullable [] gradient;

    public Signal(int rows, int columns) {
        this(new float[Math.multiplyExact(rows, columns)], rows, columns);
    }

    public Signal(float[] values, int rows, int columns) {
        this.values = values;
        this.rows = rows;
        this.columns = columns;
    }

    /** A view of the values. */
    public Tensor tensor() {
        return Tensor.of(values, rows, columns);
    }

    /** A view of some rows. */
    public Tensor tensor(int from, int to) {
        return tensor().slice(0, from, to);
    }

    /** A copy of some rows, without their gradient. */
    public Signal rows(int from, int to) {
        return new Signal(Arrays.copyOfRange(values, from * columns, to * columns), to - from, columns);
    }

    /** The loss's gradient, to which each operation that read the signal adds its share. */
    public float[] gradient() {
        if (gradient == null) {
            gradient = new float[values.length];
        }
        return gradient;
    }

    /** Adds to the gradient, from a position on. */
    public void addGradient(int from, float[] share) {
        float[] sum = gradient();
        for (int i = 0; i < share.length; i++) {
            sum[from + i] += share[i];
        }
    }
}
