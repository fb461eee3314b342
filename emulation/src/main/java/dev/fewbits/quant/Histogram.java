package dev.fewbits.quant;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * How often each bf16 value was the nearest to an observed one. The bins are fixed, so the order of the batches does
 * not matter, and a late outlier costs no resolution.
 */
final class Histogram {
    private static final int SIGN = 0x8000;
    private static final int LARGEST = 0x7F7F;
    private static final int SHARES = 128;

    private final long[] counts = new long[2 * SIGN];

    void add(float[] values) {
        for (float value : values) {
            int bits = Float.floatToRawIntBits(value);
            int magnitude = ((bits & Integer.MAX_VALUE) + 0x7FFF + (bits >>> 16 & 1)) >>> 16;
            counts[(bits >>> 16 & SIGN) | Math.min(magnitude, LARGEST)]++;
        }
    }

    private static float valueOf(int bin) {
        return Float.intBitsToFloat(bin << 16);
    }

    /** The scale of a per-tensor scheme with {@code percentile=} or {@code scale=mse}, given the exact extremes. */
    Scales scales(Scheme scheme, float low, float high, Format source) {
        ScaleRule rule = scheme.scaleRule();
        if (rule.percentile() == 100) {
            String fixed = rule.scaleFormat().equals(Formats.E8M0) ? "scale=floor" : "scale=amax";
            return leastError(scheme.with(fixed), low, high, source);
        }
        boolean signed = rule.zeroPoint() != ZeroPoint.NONE;
        float top = percentile(rule.percentile(), signed);
        float bottom = signed ? percentile(100 - rule.percentile(), true) : 0;
        Scheme unclipped = scheme.with("percentile=100");
        return top > bottom ? ofRange(unclipped, bottom, top, source) : ofRange(unclipped, low, high, source);
    }

    private static Scales ofRange(Scheme scheme, float low, float high, Format source) {
        return Observer.scalesOfRanges(scheme, new float[] {low}, new float[] {high}, source);
    }

    private float percentile(double percent, boolean signed) {
        double position = percent / 100 * (double) (Arrays.stream(counts).sum() - 1);
        double below = ranked((long) position, signed);
        double above = ranked((long) Math.ceil(position), signed);
        return (float) (below + (above - below) * (position - Math.floor(position)));
    }

    /** The value, or unless {@code signed} the magnitude, that has {@code rank} others below it. */
    private float ranked(long rank, boolean signed) {
        long seen = 0;
        for (int place = signed ? -SIGN : 0; ; place++) {
            int bin = place < 0 ? SIGN | ~place : place;
            seen += counts[bin] + (signed ? 0 : counts[SIGN | bin]);
            if (seen > rank) {
                return valueOf(bin);
            }
        }
    }

    /** Tries the whole range first, and then every 128th of it up to twice the range. */
    private Scales leastError(Scheme fixed, float low, float high, Format source) {
        int[] bins =
                IntStream.range(0, counts.length).filter(bin -> counts[bin] > 0).toArray();
        Tensor values = Tensor.ofCodes(Formats.BF16, bins, bins.length).cast(source);
        double centre = fixed.scaleRule().zeroPoint() == ZeroPoint.FLOAT ? ((double) low + high) / 2 : 0;
        Scales best = ofRange(fixed, low, high, source);
        double least = squaredError(fixed.quantize(values, best), bins);
        for (int share = 1; share <= 2 * SHARES; share++) {
            Scales candidate = ofRange(fixed, stretched(low, centre, share), stretched(high, centre, share), source);
            double error = squaredError(fixed.quantize(values, candidate), bins);
            if (error < least) {
                least = error;
                best = candidate;
            }
        }
        return best;
    }

    private static float stretched(float end, double centre, int share) {
        return (float) Math.clamp(centre + (end - centre) * share / SHARES, -Float.MAX_VALUE, Float.MAX_VALUE);
    }

    private double squaredError(QuantizedTensor quantized, int[] bins) {
        float[] decoded = quantized.dequantize().toFloatArray();
        double sum = 0;
        for (int i = 0; i < bins.length; i++) {
            double error = (double) decoded[i] - valueOf(bins[i]);
            sum += (double) counts[bins[i]] * error * error;
        }
        return Double.isNaN(sum) ? Double.POSITIVE_INFINITY : sum;
    }
}
