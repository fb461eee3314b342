package dev.fewbits.models.internal.ops;

import java.util.Arrays;
import java.util.List;

/**
 * Rotary positions, which turn each head's two halves into each other.
 *
 * @param frequencies the angle for each position, pair by pair, in f32 as transformers has them
 */
public record Rotary(List<Float> frequencies) {
    /** The cosines and sines of some positions. */
    public Angles at(int[] positions) {
        int pairs = frequencies.size();
        int count = Arrays.stream(positions).max().orElse(0) + 1;
        float[] cosines = new float[count * pairs];
        float[] sines = new float[count * pairs];
        for (int position = 0; position < count; position++) {
            for (int pair = 0; pair < pairs; pair++) {
                float angle = position * frequencies.get(pair);
                cosines[position * pairs + pair] = (float) StrictMath.cos(angle);
                sines[position * pairs + pair] = (float) StrictMath.sin(angle);
            }
        }
        return new Angles(positions, pairs, cosines, sines);
    }

    /** The rotation of one batch of tokens. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    public record Angles(int[] positions, int pairs, float[] cosines, float[] sines) {
        public Signal apply(Execution pass, Signal x) {
            Signal y = new Signal(turned(pass, x.values, x.columns, 1), x.rows, x.columns);
            pass.onTheWayBack(() -> x.addGradient(0, turned(pass, y.gradient(), x.columns, -1)));
            return y;
        }

        private float[] turned(Execution pass, float[] in, int width, float direction) {
            float[] out = new float[in.length];
            pass.eachRow(positions.length, width, row -> {
                int angles = positions[row] * pairs;
                for (int head = row * width; head < (row + 1) * width; head += 2 * pairs) {
                    for (int i = 0; i < pairs; i++) {
                        float sine = direction * sines[angles + i];
                        out[head + i] = in[head + i] * cosines[angles + i] - in[head + pairs + i] * sine;
                        out[head + pairs + i] = in[head + pairs + i] * cosines[angles + i] + in[head + i] * sine;
                    }
                }
            });
            return out;
        }
    }
}
