package dev.fewbits.sqnr;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Codebook;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A histogram of a tensor's magnitudes, four bins to an octave, that shows which of them a scheme flushes to zero and
 * which it clips, as {@link ErrorStats} counts those. Zeros and values that are not finite are left out.
 */
public final class Magnitudes {
    private static final int DROPPED_BITS = 21;
    private static final int FINITE_BINS = Float.floatToRawIntBits(Float.POSITIVE_INFINITY) >>> DROPPED_BITS;

    /** The magnitudes from {@code from} (inclusive) to {@code to} (exclusive). */
    public record Bin(double from, double to, long count, long flushed, long clipped) {}

    private final long[] counts = new long[FINITE_BINS];
    private final long[] flushed = new long[FINITE_BINS];
    private final long[] clipped = new long[FINITE_BINS];
    private final Tensor codes;
    private final Tensor multipliers;
    private final @Nullable Tensor zeroPoints;
    private final BlockGrid grid;
    private final ElementRule rule;
    private final float twoSteps;

    // Those of the blocks across the current row.
    private final float[] factors;
    private final float[] scales;
    private final float[] zeros;
    private long firstLoaded = -1;

    private Magnitudes(QuantizedTensor quantized) {
        codes = quantized.codes();
        multipliers = quantized.scales().multipliers();
        zeroPoints = quantized.scales().zeroPoints().orElse(null);
        grid = quantized.grid();
        rule = new ElementRule(
                quantized.scheme(), quantized.scales().tensorScale().orElse(1f));
        twoSteps = codes.format() instanceof Codebook
                ? Float.POSITIVE_INFINITY
                : 2 * (float) codes.format().minPositive();
        factors = new float[Math.toIntExact(grid.gridColumns())];
        scales = new float[factors.length];
        zeros = new float[factors.length];
    }

    /** The bins from the lowest that holds a value to the highest. */
    public static List<Bin> histogram(Tensor source, Scheme scheme) {
        // Off the heap, since a checkpoint's largest tensor may not fit it.
        try (Arena arena = Arena.ofShared()) {
            Magnitudes tally = new Magnitudes(Backends.java().run(Quantize.of(source, scheme), arena));
            FloatRows.forEach(source, tally::addRows);
            return tally.bins();
        }
    }

    private void addRows(float[] values, long firstRow) {
        int width = (int) codes.columns();
        int blockWidth = (int) grid.blockColumns();
        for (int start = 0; start < values.length; start += width) {
            long row = firstRow + start / width;
            loadScales(grid.blockOf(row, 0));
            for (int block = 0, column = 0; column < width; block++, column += blockWidth) {
                addBlock(values, start, row, block, column, Math.min(column + blockWidth, width));
            }
        }
    }

    /** Where blocks run down the columns, many rows share these. */
    private void loadScales(long firstBlock) {
        if (firstBlock == firstLoaded) {
            return;
        }
        firstLoaded = firstBlock;
        for (int block = 0; block < factors.length; block++) {
            float stored = (float) multipliers.get(firstBlock + block);
            factors[block] = rule.factor(stored);
            scales[block] = rule.scale(stored);
            zeros[block] = zeroPoints == null ? 0 : (float) zeroPoints.get(firstBlock + block);
        }
    }

    private void addBlock(float[] values, int start, long row, int block, int from, int to) {
        float mayFlushBelow = rule.resolved.zeroPoint == ScaleRule.ZeroPoint.FLOAT
                ? Float.POSITIVE_INFINITY
                : twoSteps * scales[block];
        for (int column = from; column < to; column++) {
            float value = values[start + column];
            int bin = Float.floatToRawIntBits(Math.abs(value)) >>> DROPPED_BITS;
            if (value == 0 || bin >= FINITE_BINS) {
                continue;
            }
            counts[bin]++;
            if (rule.clips(value, factors[block], zeros[block])) {
                clipped[bin]++;
            }
            if (Math.abs(value) <= mayFlushBelow
                    && rule.decode((int) Packing.read(codes, row, column), scales[block], zeros[block]) == 0) {
                flushed[bin]++;
            }
        }
    }

    private List<Bin> bins() {
        int[] used = IntStream.range(0, FINITE_BINS).filter(i -> counts[i] > 0).toArray();
        if (used.length == 0) {
            return List.of();
        }
        return IntStream.rangeClosed(used[0], used[used.length - 1])
                .mapToObj(i -> new Bin(edge(i), edge(i + 1), counts[i], flushed[i], clipped[i]))
                .toList();
    }

    private static double edge(int bin) {
        return Math.clamp(Float.intBitsToFloat(bin << DROPPED_BITS), Float.MIN_VALUE, 0x1p128);
    }
}
