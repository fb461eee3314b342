package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.INFINITY;

import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ErrorTally;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Each step of {@link TileKernels} as a few SIMD loops. They handle ordinary values and report the largest magnitude
 * that they saw; NaN, infinity and overflow are then redone by the scalar definition.
 */
public final class VectorTileKernels extends VectorFormatKernels {
    private final float[] zeros;
    private @Nullable ScaleKernels scaleKernels;
    private @Nullable Stepwise stepwise;
    private @Nullable ElementRule fusedFor;
    private @Nullable FusedKernels fused;

    public VectorTileKernels(int capacity) {
        super(capacity);
        zeros = new float[scaled.length];
    }

    @Override
    public void scan(float[] values, Tile tile, boolean signed, BandScales band) {
        Blocks.scan(values, tile, signed, band, ownCodes);
    }

    @Override
    public void solve(ScaleSolver solver, BandScales band) {
        if (scaleKernels == null || !scaleKernels.solver.equals(solver)) {
            scaleKernels = new ScaleKernels(solver, scaled.length);
        }
        scaleKernels.solve(band);
    }

    @Override
    public long encode(
            ElementRule rule,
            float[] values,
            Tile tile,
            long firstIndex,
            BandScales band,
            int[] codes,
            boolean countClipped) {
        Scheme scheme = rule.resolved.scheme;
        if (!Encoder.handles(scheme.format())) {
            return super.encode(rule, values, tile, firstIndex, band, codes, countClipped);
        }
        int size = tile.size();
        if (!rule.isStepwise()) {
            scale(rule, values, tile, band);
        } else if (!stepwise(rule).scale(values, tile, band, scaled)) {
            return super.encode(rule, values, tile, firstIndex, band, codes, countClipped);
        }
        float[] origins = rule.resolved.shiftsRounded ? zeros : NO_ORIGINS;
        Encoder encoder = encoder(
                scheme.format(),
                scheme.rounding(),
                scheme.overflow(),
                scheme.scaleRule().limit());
        int largest = round(encoder, scaled, scheme.seed(), firstIndex, origins, rule.resolved.origin, codes, size);
        if (largest > encoder.trustedUpTo) {
            Outliers.forEachAbove(scaled, size, encoder.trustedUpTo, i -> {
                int block = band.entryOf(tile, i);
                codes[i] = rule.encode(values[i], band.factor[block], band.zero[block], firstIndex + i);
            });
        }
        if (!countClipped) {
            return 0;
        }
        if (rule.resolved.shiftsRounded) {
            Floats.clearTail(zeros, size);
            return Floats.countOutside(scaled, zeros, size, rule.resolved.clipsBelow, rule.resolved.clipsAbove);
        }
        float lowest = rule.resolved.clipsBelow - rule.resolved.origin;
        float highest = rule.resolved.clipsAbove - rule.resolved.origin;
        return Float.intBitsToFloat(largest) <= Math.min(-lowest, highest)
                ? 0
                : Floats.countOutside(scaled, size, lowest, highest);
    }

    private Stepwise stepwise(ElementRule rule) {
        if (stepwise == null || !stepwise.rule.equals(rule)) {
            stepwise = new Stepwise(rule, zeros, ownCodes);
        }
        return stepwise;
    }

    /** Leaves the values in units of their scales in {@link #scaled}, and any zero points in {@link #zeros}. */
    private void scale(ElementRule rule, float[] values, Tile tile, BandScales band) {
        int size = tile.size();
        float[] centred = values;
        if (rule.resolved.zeroPoint != ZeroPoint.NONE) {
            Blocks.spread(band.zero, tile, band, zeros);
        }
        if (rule.resolved.zeroPoint == ZeroPoint.FLOAT) {
            Floats.subtract(values, zeros, zeros, size);
            centred = zeros;
        }
        Blocks.spread(band.factor, tile, band, scaled);
        if (rule.resolved.multiplies) {
            Floats.multiply(centred, scaled, scaled, size);
        } else {
            Floats.divide(centred, scaled, scaled, size);
        }
    }

    @Override
    public void decode(ElementRule rule, int[] codes, Tile tile, BandScales band, float[] values) {
        if (!Decoder.handles(rule.resolved.scheme.format())) {
            super.decode(rule, codes, tile, band, values);
            return;
        }
        int size = tile.size();
        decoder(rule.resolved.scheme.format()).decode(codes, values, size);
        if (rule.resolved.zeroPoint != ZeroPoint.NONE) {
            Blocks.spread(band.zero, tile, band, zeros);
        }
        if (rule.resolved.zeroPoint == ZeroPoint.INT) {
            Floats.subtract(values, zeros, values, size);
        } else if (rule.resolved.middle != 0) {
            Floats.add(values, -rule.resolved.middle, values, size);
        }
        Blocks.spread(band.scale, tile, band, scaled);
        Floats.multiply(values, scaled, values, size);
        if (rule.resolved.zeroPoint == ZeroPoint.FLOAT) {
            Floats.add(values, zeros, values, size);
        }
        if (largestMagnitude(values, size) >= INFINITY) {
            Outliers.forEachNonFinite(values, size, i -> {
                int block = band.entryOf(tile, i);
                values[i] = rule.decode(codes[i], band.scale[block], band.zero[block]);
            });
        }
    }

    @Override
    public void quantize(ElementRule rule, float[] values, Tile tile, BandScales band, int[] codes, Tensor target) {
        FusedKernels kernels = fused(rule, tile, band);
        if (kernels != null && FusedKernels.canEncode(rule)) {
            kernels.loadFactors(tile, band);
            Floats.clearTail(values, tile.size());
            if (kernels.encode(values, io.bytes, tile.size())) {
                io.writeBytes(target, tile);
                return;
            }
        }
        super.quantize(rule, values, tile, band, codes, target);
    }

    @Override
    public long roundTrip(
            ElementRule rule,
            float[] values,
            Tile tile,
            long firstIndex,
            BandScales band,
            int[] codes,
            float[] decoded) {
        FusedKernels kernels = tile.size() % Lanes.COUNT == 0 ? fused(rule, tile, band) : null;
        if (kernels != null && FusedKernels.canEncode(rule) && kernels.loadScales(tile, band)) {
            kernels.loadFactors(tile, band);
            int clipped = kernels.roundTrip(values, decoded, tile.size());
            if (clipped >= 0) {
                return clipped;
            }
        }
        return super.roundTrip(rule, values, tile, firstIndex, band, codes, decoded);
    }

    @Override
    public void dequantize(
            ElementRule rule,
            Tensor source,
            Tile tile,
            BandScales band,
            int[] codes,
            float[] decoded,
            float[] target,
            int offset) {
        FusedKernels kernels = offset + tile.size() + Lanes.COUNT <= target.length ? fused(rule, tile, band) : null;
        if (kernels == null
                || !kernels.loadScales(tile, band)
                || !kernels.decode(io.readBytes(source, tile), target, offset, tile.size())) {
            super.dequantize(rule, source, tile, band, codes, decoded, target, offset);
        }
    }

    /** The one-loop kernels with this tile's zero points loaded, or null if they do not cover it. */
    private @Nullable FusedKernels fused(ElementRule rule, Tile tile, BandScales band) {
        if (!rule.equals(fusedFor)) {
            fusedFor = rule;
            fused = FusedKernels.forRule(rule, scaled.length);
        }
        FusedKernels kernels = fused;
        return kernels != null
                        && Blocks.holdWholeVectors(tile, band)
                        && kernels.loadZeroPoints(rule.resolved.zeroPoint, tile, band)
                ? kernels
                : null;
    }

    @Override
    public void tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        if (Errors.tally(reference, test, size, firstIndex, tally)) {
            return;
        }
        // Non-finite pairs are only counted, so in copies they can give way to zeros, which add nothing.
        System.arraycopy(reference, 0, scaled, 0, size);
        System.arraycopy(test, 0, zeros, 0, size);
        IntConsumer setAside = i -> {
            tally.add(reference[i], test[i], i, firstIndex);
            scaled[i] = 0;
            zeros[i] = 0;
        };
        Outliers.forEachNonFinite(scaled, size, setAside);
        Outliers.forEachNonFinite(zeros, size, setAside);
        if (!Errors.tally(scaled, zeros, size, firstIndex, tally)) {
            super.tally(scaled, zeros, size, firstIndex, tally);
        }
    }
}
