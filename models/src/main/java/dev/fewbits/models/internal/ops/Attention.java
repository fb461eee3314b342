package dev.fewbits.models.internal.ops;

import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;

/**
 * Causal attention, in which several query heads may share a head of keys and values.
 *
 * @param window how many positions a token sees, itself included
 */
public record Attention(int keyHeads, int headSize, float scale, int window) {
    /** Queries are taken so many at a time, with the keys that they see, which bounds the scores in memory. */
    private static final int QUERIES = 128;

    /** Mixes the values. Each row has its place in its sequence among the positions. */
    public Signal apply(Execution pass, Signal queries, Signal keys, Signal values, int[] positions) {
        Signal out = new Signal(queries.rows, queries.columns);
        for (int from = 0, to; from < positions.length; from = to) {
            to = from + 1;
            while (to < positions.length && to - from < QUERIES && positions[to] > 0) {
                to++;
            }
            Tile tile = new Tile(this, pass, from, to, from - Math.min(positions[from], window - 1));
            float[] weights = tile.weights(queries, keys);
            tile.addTo(
                    out.values,
                    out.columns,
                    from,
                    to,
                    tile.times(weights, tile.byHead(values.values, values.columns, tile.firstKey, to)));
            pass.onTheWayBack(() -> tile.back(queries, keys, values, out));
        }
        return out;
    }

    /** The queries of rows {@code from} to {@code to}, and the keys from {@code firstKey} up to their last. */
    private record Tile(Attention of, Execution pass, int from, int to, int firstKey) {
        private int keys() {
            return to - firstKey;
        }

        /** Rows [tokens, heads × size] as [key heads, tokens × sharing heads, size]. */
        float[] byHead(float[] rows, int width, int first, int end) {
            int share = width / of.keyHeads;
            float[] heads = new float[(end - first) * width];
            for (int head = 0; head < of.keyHeads; head++) {
                for (int row = first; row < end; row++) {
                    System.arraycopy(
                            rows,
                            row * width + head * share,
                            heads,
                            (head * (end - first) + row - first) * share,
                            share);
                }
            }
            return heads;
        }

        /** The inverse of {@link #byHead}. */
        void addTo(float[] rows, int width, int first, int end, float[] heads) {
            int share = width / of.keyHeads;
            for (int head = 0; head < of.keyHeads; head++) {
                for (int row = first; row < end; row++) {
                    int source = (head * (end - first) + row - first) * share;
                    int target = row * width + head * share;
                    for (int i = 0; i < share; i++) {
                        rows[target + i] += heads[source + i];
                    }
                }
            }
        }

        private Tensor matrices(float[] values, int columns) {
            return Tensor.of(values, of.keyHeads, values.length / of.keyHeads / columns, columns);
        }

        private float[] product(Tensor a, Tensor b) {
            return pass.floats(Gemm.of(a, b), a.rows() * b.length(1));
        }

        /** Each query's vector against each key's. */
        float[] scores(float[] ofQueries, float[] ofKeys) {
            return product(matrices(ofQueries, of.headSize), matrices(ofKeys, of.headSize));
        }

        /** For each query, the keys' vectors under its weights. */
        float[] times(float[] weights, float[] ofKeys) {
            return product(
                    matrices(weights, keys()), matrices(ofKeys, of.headSize).transpose());
        }

        /** For each key, the queries' vectors under their weights. */
        float[] transposedTimes(float[] weights, float[] ofQueries) {
            return product(
                    matrices(weights, keys()).transpose(),
                    matrices(ofQueries, of.headSize).transpose());
        }

        float[] weights(Signal queries, Signal keys) {
            float[] scores = scores(
                    byHead(queries.values, queries.columns, from, to), byHead(keys.values, keys.columns, firstKey, to));
            int sharing = queries.columns / keys.columns;
            pass.eachRow(scores.length / keys(), keys(), row -> {
                int start = row * keys();
                int end = start + from - firstKey + row / sharing % (to - from) + 1;
                int first = end - Math.min(end - start, of.window);
                float scale = of.scale;
                for (int i = first; i < end; i++) {
                    scores[i] *= scale;
                }
                Exp.softmax(scores, first, end);
                Arrays.fill(scores, start, first, 0);
                Arrays.fill(scores, end, start + keys(), 0);
            });
            return scores;
        }

        void back(Signal queries, Signal keys, Signal values, Signal out) {
            float[] weights = weights(queries, keys);
            float[] outer = byHead(out.gradient(), out.columns, from, to);
            addTo(values.gradient(), values.columns, firstKey, to, transposedTimes(weights, outer));
            float[] slopes = scores(outer, byHead(values.values, values.columns, firstKey, to));
            pass.eachRow(slopes.length / keys(), keys(), row -> {
                int start = row * keys();
                float mean = (float) Sums.dot(weights, start, slopes, start, keys());
                for (int i = start; i < start + keys(); i++) {
                    slopes[i] = weights[i] * (slopes[i] - mean) * of.scale;
                }
            });
            addTo(
                    queries.gradient(),
                    queries.columns,
                    from,
                    to,
                    times(slopes, byHead(keys.values, keys.columns, firstKey, to)));
            addTo(
                    keys.gradient(),
                    keys.columns,
                    firstKey,
                    to,
                    transposedTimes(slopes, byHead(queries.values, queries.columns, from, to)));
        }
    }
}
