package dev.fewbits.models;

import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Exp;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.models.internal.ops.Sums;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The distributions that some rows of logits stand for. */
final class Predictions {
    private final Signal logits;
    private final double[] logSums;
    private final int[] likeliest;
    private final float @Nullable [] chances;

    /** @param keepsChances whether others will be held against these, or tokens drawn from them */
    Predictions(Execution pass, Signal logits, boolean keepsChances) {
        this.logits = logits;
        int width = logits.columns;
        logSums = new double[logits.rows];
        likeliest = new int[logits.rows];
        float[] kept = keepsChances ? new float[logits.values.length] : null;
        chances = kept;
        pass.eachRow(logits.rows, width, row -> {
            float[] line = Arrays.copyOfRange(logits.values, row * width, (row + 1) * width);
            int best = 0;
            float highest = line[0];
            for (int token = 1; token < width; token++) {
                if (line[token] > highest) {
                    best = token;
                    highest = line[token];
                }
            }
            likeliest[row] = best;
            logSums[row] = Exp.softmax(line, 0, width);
            if (kept != null) {
                System.arraycopy(line, 0, kept, row * width, width);
            }
        });
    }

    Signal logits() {
        return logits;
    }

    float[] chances() {
        return Objects.requireNonNull(chances);
    }

    /** −log p of a token. */
    double surprise(int row, int token) {
        return logSums[row] - logits.values[row * logits.columns + token];
    }

    boolean agrees(int row, Predictions other) {
        return likeliest[row] == other.likeliest[row];
    }

    /** KL(this ‖ other) for each row. */
    double[] divergences(Execution pass, Predictions other) {
        int width = logits.columns;
        double[] divergences = new double[logits.rows];
        pass.eachRow(logits.rows, width, row -> {
            // Shifted first, so that the rounding of the chances does not multiply a common offset.
            double offset = logSums[row] - other.logSums[row];
            float shift = (float) offset;
            float[] gaps = Arrays.copyOfRange(logits.values, row * width, (row + 1) * width);
            float[] theirs = Arrays.copyOfRange(other.logits.values, row * width, (row + 1) * width);
            for (int i = 0; i < width; i++) {
                gaps[i] = gaps[i] - theirs[i] - shift;
            }
            divergences[row] = Math.max(Sums.dot(chances(), row * width, gaps, 0, width) + (shift - offset), 0);
        });
        return divergences;
    }
}
