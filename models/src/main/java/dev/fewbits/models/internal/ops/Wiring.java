package dev.fewbits.models.internal.ops;

import java.util.Arrays;

/** Adds signals and takes them apart. */
public final class Wiring {
    private Wiring() {}

    public static Signal add(Execution pass, Signal a, Signal b) {
        Signal sum = new Signal(a.rows, a.columns);
        for (int i = 0; i < sum.values.length; i++) {
            sum.values[i] = a.values[i] + b.values[i];
        }
        pass.onTheWayBack(() -> {
            a.addGradient(0, sum.gradient());
            b.addGradient(0, sum.gradient());
        });
        return sum;
    }

    public static Signal columns(Execution pass, Signal x, int from, int width) {
        Signal part = new Signal(x.rows, width);
        for (int row = 0; row < x.rows; row++) {
            System.arraycopy(x.values, row * x.columns + from, part.values, row * width, width);
        }
        pass.onTheWayBack(() -> {
            for (int row = 0; row < x.rows; row++) {
                x.addGradient(
                        row * x.columns + from, Arrays.copyOfRange(part.gradient(), row * width, (row + 1) * width));
            }
        });
        return part;
    }

    /** The given rows, in the given order. */
    public static Signal rows(Execution pass, Signal x, int[] rows) {
        int width = x.columns;
        Signal picked = new Signal(rows.length, width);
        for (int i = 0; i < rows.length; i++) {
            System.arraycopy(x.values, rows[i] * width, picked.values, i * width, width);
        }
        pass.onTheWayBack(() -> {
            for (int i = 0; i < rows.length; i++) {
                x.addGradient(rows[i] * width, Arrays.copyOfRange(picked.gradient(), i * width, (i + 1) * width));
            }
        });
        return picked;
    }
}
