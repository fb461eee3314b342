package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.ScaleRule.Method;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Calibrates the static scales of activations over batches, in constant memory. A batch has any shape whose last axis
 * is the channels. It serves schemes with one scale per tensor or per column, and two-level schemes, of which only the
 * tensor scale is static. It is not safe for use by several threads.
 */
public final class Observer {
    private static final int CHUNK = 1 << 16;

    private final Scheme scheme;
    private final double weight;
    private final @Nullable Histogram histogram;
    private float[] lows = new float[0];
    private float[] highs = new float[0];
    private Format seenFormat = Formats.F32;

    private Observer(Scheme scheme, double weight) {
        this.scheme = scheme;
        this.weight = weight;
        ScaleRule rule = scheme.scaleRule();
        boolean perTensor = scheme.granularity().equals(Granularity.TENSOR);
        if (rule.method() == Method.GIVEN) {
            throw refusal("it has no rule to find scales by. Drop scale=given");
        }
        if (!scheme.hasTensorWideScale() && !isPerColumn()) {
            throw refusal(
                    "its scales belong to the rows of each batch. Use /tensor or /column, or quantize dynamically");
        }
        boolean needsHistogram = !rule.isTwoLevel() && (rule.method() == Method.MSE || rule.percentile() < 100);
        if (needsHistogram && (!perTensor || weight > 0)) {
            throw refusal("scale=mse and percentile= need Observer.of and one scale per tensor. Otherwise join the "
                    + "batches, quantize them, and use the scales of the result");
        }
        histogram = needsHistogram ? new Histogram() : null;
    }

    /**
     * Finds the scales that the scheme would find for all batches joined, in whatever order they come. That holds
     * exactly for the fixed rules. {@code percentile=} and {@code scale=mse} see the values rounded to bf16.
     */
    public static Observer of(Scheme scheme) {
        return new Observer(scheme, 0);
    }

    /** Follows a moving average of each batch's extremes: average += weight × (extreme − average), from the first. */
    public static Observer movingAverage(Scheme scheme, double weight) {
        if (!(weight > 0 && weight <= 1)) {
            throw new BadInputException("the weight of a batch must be above 0 and at most 1, not " + weight);
        }
        return new Observer(scheme, weight);
    }

    private boolean isPerColumn() {
        return scheme.granularity().equals(Granularity.COLUMN)
                && !scheme.scaleRule().isTwoLevel();
    }

    private BadInputException refusal(String reason) {
        return new BadInputException("cannot calibrate " + scheme + ": " + reason);
    }

    /**
     * Takes in a batch, and returns this observer.
     *
     * @throws BadInputException if it has another width or a non-finite value; it then counts for nothing
     */
    public Observer observe(Tensor batch) {
        if (!(batch.format() instanceof FloatFormat)) {
            throw refusal(batch + " holds integers. Cast it to f32 first");
        }
        int width = isPerColumn() ? Math.toIntExact(batch.columns()) : 1;
        if (lows.length > 0 && lows.length != width) {
            throw refusal(
                    "earlier batches had " + lows.length + " columns, unlike " + batch + ". Use an observer a layer");
        }
        if (batch.size() == 0) {
            return this;
        }
        float[] batchLows = new float[width];
        float[] batchHighs = new float[width];
        findExtremes(batch, batchLows, batchHighs);
        if (histogram != null) {
            forEachChunk(batch, (values, start) -> histogram.add(values));
        }
        seenFormat = lows.length == 0 || seenFormat.equals(batch.format()) ? batch.format() : Formats.F32;
        merge(batchLows, batchHighs);
        return this;
    }

    private void findExtremes(Tensor batch, float[] batchLows, float[] batchHighs) {
        Arrays.fill(batchLows, Float.POSITIVE_INFINITY);
        Arrays.fill(batchHighs, Float.NEGATIVE_INFINITY);
        forEachChunk(batch, (values, start) -> {
            int column = (int) (start % batchLows.length);
            for (int i = 0; i < values.length; i++) {
                if (!Float.isFinite(values[i])) {
                    throw refusal("the value " + batch.get(start + i) + " at "
                            + Shapes.describeIndex(batch.shape(), start + i)
                            + " is no finite f32. Leave the batch out");
                }
                if (values[i] < batchLows[column]) {
                    batchLows[column] = values[i];
                }
                if (values[i] > batchHighs[column]) {
                    batchHighs[column] = values[i];
                }
                column = column + 1 == batchLows.length ? 0 : column + 1;
            }
        });
    }

    private static void forEachChunk(Tensor batch, ObjLongConsumer<float[]> action) {
        Tensor flat = batch.reshape(batch.size());
        for (long start = 0; start < flat.size(); start += CHUNK) {
            action.accept(
                    flat.slice(0, start, Math.min(start + CHUNK, flat.size())).toFloatArray(), start);
        }
    }

    private void merge(float[] batchLows, float[] batchHighs) {
        for (int i = 0; i < lows.length; i++) {
            batchLows[i] = weight > 0 ? averaged(lows[i], batchLows[i]) : Math.min(lows[i], batchLows[i]);
            batchHighs[i] = weight > 0 ? averaged(highs[i], batchHighs[i]) : Math.max(highs[i], batchHighs[i]);
        }
        lows = batchLows;
        highs = batchHighs;
    }

    private float averaged(double average, double extreme) {
        return (float) (average + weight * (extreme - average));
    }

    /**
     * The static scales: one, or one per column. Pass them to {@link Scheme#quantize(Tensor, Scales)} with a matrix.
     *
     * @throws BadInputException if the scheme is two-level, whose calibration {@link #scheme()} gives
     */
    public Scales scales() {
        requireObserved();
        if (scheme.scaleRule().isTwoLevel()) {
            throw refusal("its block scales are found anew for each batch. Use scheme() or quantize()");
        }
        if (histogram != null) {
            return histogram.scales(scheme, lows[0], highs[0], seenFormat);
        }
        return scalesOfRanges(scheme, lows, highs, seenFormat);
    }

    /** The scales that a fixed rule gives to columns with these extremes. */
    static Scales scalesOfRanges(Scheme scheme, float[] lows, float[] highs, Format source) {
        Tensor extremes = Tensor.concat(0, List.of(Tensor.of(lows, 1, lows.length), Tensor.of(highs, 1, highs.length)));
        boolean keepsType = scheme.scaleRule().precision() != ScaleRule.Precision.F32
                || scheme.scaleRule().quirks() != ScaleRule.Quirks.NONE;
        return scheme.quantize(keepsType ? extremes.cast(source) : extremes).scales();
    }

    /** A two-level scheme with its calibrated {@code tensor-amax=}, and any other as it was given. */
    public Scheme scheme() {
        requireObserved();
        float amax = Math.max(Math.max(-lows[0], highs[0]), Float.MIN_VALUE);
        return scheme.scaleRule().isTwoLevel() ? scheme.with("tensor-amax=" + amax) : scheme;
    }

    /** Quantizes a batch under the calibration so far, which it does not change. Larger values saturate. */
    public QuantizedTensor quantize(Tensor batch) {
        if (scheme.scaleRule().isTwoLevel()) {
            return scheme().quantize(batch);
        }
        Scales scales = scales();
        long matrices = Shapes.rows(scheme.grid(batch.shape()).shape());
        if (matrices != 1) {
            // Each matrix of a higher-rank tensor has column scales of its own.
            long[] first = new long[Math.toIntExact(matrices)];
            long[] grid = Shapes.withLength(scheme.grid(batch.shape()).shape(), batch.rank() - 1, lows.length);
            scales = new Scales(
                    scales.multipliers().select(0, first).reshape(grid),
                    scales.zeroPoints()
                            .map(zeros -> zeros.select(0, first).reshape(grid))
                            .orElse(null),
                    null,
                    null);
        }
        return scheme.quantize(batch, scales);
    }

    private void requireObserved() {
        if (lows.length == 0) {
            throw refusal("no value has been observed. Call observe first");
        }
    }
}
