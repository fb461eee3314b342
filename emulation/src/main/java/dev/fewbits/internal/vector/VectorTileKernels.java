package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.Packing;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ElementRule;
import dev.fewbits.internal.cpu.ErrorTally;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Each step of {@link TileKernels} as a few SIMD loops. They handle ordinary values and report the largest magnitude
 * that they saw; NaN, infinity and overflow are then redone by the scalar definition.
 */
public final class VectorTileKernels extends TileKernels {
    private static final float[] NO_ORIGINS = new float[0];

    private final CodeIo io;
    private final int[] ownCodes;
    private final float[] scaled;
    private final float[] zeros;
    private final float[] draws;
    private final List<Encoder> encoders = new ArrayList<>();
    private final List<Decoder> decoders = new ArrayList<>();
    private @Nullable ScaleKernels scaleKernels;
    private @Nullable Stepwise stepwise;

    /** The rule or format that {@link #fused} was made for. */
    private @Nullable Object fusedFor;

    private @Nullable FusedKernels fused;

    public VectorTileKernels(int capacity) {
        int length = capacity + Tile.SLACK;
        io = new CodeIo(length);
        ownCodes = new int[length];
        scaled = new float[length];
        zeros = new float[length];
        draws = new float[length];
    }

    private Encoder encoder(Format format, Rounding rounding, Overflow overflow, float limit) {
        for (int i = 0; i < encoders.size(); i++) {
            if (encoders.get(i).isFor(format, rounding, overflow, limit)) {
                return encoders.get(i);
            }
        }
        encoders.add(new Encoder(format, rounding, overflow, limit));
        return encoders.getLast();
    }

    private Decoder decoder(Format format) {
        for (int i = 0; i < decoders.size(); i++) {
            if (decoders.get(i).format.equals(format)) {
                return decoders.get(i);
            }
        }
        decoders.add(new Decoder(format));
        return decoders.getLast();
    }

    @Override
    public void readCodes(Tensor source, Tile tile, int[] codes) {
        if (CodeIo.handles(source.format().bits())) {
            io.read(source, tile, codes);
        } else {
            super.readCodes(source, tile, codes);
        }
    }

    @Override
    public void writeCodes(int[] codes, Tensor target, Tile tile) {
        if (CodeIo.handles(target.format().bits())) {
            io.write(codes, target, tile);
        } else {
            super.writeCodes(codes, target, tile);
        }
    }

    @Override
    public void readValues(Tensor source, Tile tile, double[] values) {
        if (source.format().equals(Formats.F64)) {
            MemorySegment.copy(source.data(), JAVA_DOUBLE_UNALIGNED, offset(source, tile), values, 0, tile.size());
        } else if (fitsF32(source.format())) {
            readValues(source, tile, scaled);
            for (int i = 0; i < tile.size(); i++) {
                values[i] = scaled[i];
            }
        } else {
            super.readValues(source, tile, values);
        }
    }

    @Override
    public void readValues(Tensor source, Tile tile, float[] values) {
        Format format = source.format();
        if (format.equals(Formats.F32)) {
            MemorySegment.copy(source.data(), JAVA_FLOAT_UNALIGNED, offset(source, tile), values, 0, tile.size());
        } else if (format.equals(Formats.BF16)) {
            io.readBf16(source, tile, values);
        } else if (Decoder.handles(format)) {
            readCodes(source, tile, ownCodes);
            decoder(format).decode(ownCodes, values, tile.size());
        } else {
            super.readValues(source, tile, values);
        }
    }

    private static long offset(Tensor tensor, Tile tile) {
        return Packing.offset(tensor, tile.row(), tile.column());
    }

    @Override
    public void writeValues(float[] values, Overflow overflow, Tensor target, Tile tile) {
        Cast cast = new Cast(target, target.format(), Rounding.NEAREST_EVEN, overflow, 0);
        if (!write(values, cast, target, tile)) {
            super.writeValues(values, overflow, target, tile);
        }
    }

    @Override
    public void cast(Cast cast, Tile tile, Tensor target) {
        if (fitsF32(cast.source().format())) {
            readValues(cast.source(), tile, scaled);
            if (castFused(cast, scaled, tile, target) || write(scaled, cast, target, tile)) {
                return;
            }
        }
        super.cast(cast, tile, target);
    }

    /** Returns false, having written nothing, if the format or the values need the scalar path. */
    private boolean write(float[] values, Cast cast, Tensor target, Tile tile) {
        Format format = cast.format();
        int size = tile.size();
        if (format.equals(Formats.F32) && largestMagnitude(values, size) < INFINITY) {
            MemorySegment.copy(values, 0, target.data(), JAVA_FLOAT_UNALIGNED, offset(target, tile), size);
            return true;
        }
        if (!Encoder.handles(format)) {
            return false;
        }
        long firstIndex = tile.firstIndex(target);
        Encoder encoder = encoder(format, cast.rounding(), cast.overflow(), (float) format.max());
        if (round(encoder, values, cast.seed(), firstIndex, NO_ORIGINS, 0, ownCodes, size) > encoder.trustedUpTo) {
            for (int i = 0; i < size; i++) {
                if ((Float.floatToRawIntBits(values[i]) & MAGNITUDE) > encoder.trustedUpTo) {
                    ownCodes[i] = (int) cast(cast, values[i], firstIndex + i);
                }
            }
        }
        writeCodes(ownCodes, target, tile);
        return true;
    }

    private int round(
            Encoder encoder,
            float[] values,
            long seed,
            long firstIndex,
            float[] origins,
            float origin,
            int[] codes,
            int size) {
        Floats.clearTail(values, size);
        if (encoder.rounding == Rounding.STOCHASTIC) {
            Draws.fill(seed, firstIndex, draws, size);
        }
        return encoder.encode(values, draws, origins, origin, codes, size);
    }

    @Override
    public int largestMagnitude(float[] values, int size) {
        Floats.clearTail(values, size);
        return Floats.largestMagnitude(values, size);
    }

    @Override
    public void scan(float[] values, Tile tile, boolean signed, BandScales band) {
        Blocks.scan(values, tile, signed, band);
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
        Scheme scheme = rule.scheme;
        if (!Encoder.handles(scheme.format())) {
            return super.encode(rule, values, tile, firstIndex, band, codes, countClipped);
        }
        int size = tile.size();
        if (!rule.isStepwise()) {
            scale(rule, values, tile, band);
        } else if (!stepwise(rule).scale(values, tile, band, scaled)) {
            return super.encode(rule, values, tile, firstIndex, band, codes, countClipped);
        }
        float[] origins = rule.shiftsRounded ? zeros : NO_ORIGINS;
        Encoder encoder = encoder(
                scheme.format(),
                scheme.rounding(),
                scheme.overflow(),
                scheme.scaleRule().limit());
        int largest = round(encoder, scaled, scheme.seed(), firstIndex, origins, rule.origin, codes, size);
        for (int i = 0; largest > encoder.trustedUpTo && i < size; i++) {
            if ((Float.floatToRawIntBits(scaled[i]) & MAGNITUDE) > encoder.trustedUpTo) {
                int block = band.entryOf(tile, i);
                codes[i] = rule.encode(values[i], band.factor[block], band.zero[block], firstIndex + i);
            }
        }
        if (!countClipped) {
            return 0;
        }
        if (rule.shiftsRounded) {
            Floats.clearTail(zeros, size);
            return Floats.countOutside(scaled, zeros, size, rule.clipsBelow, rule.clipsAbove);
        }
        float lowest = rule.clipsBelow - rule.origin;
        float highest = rule.clipsAbove - rule.origin;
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
        if (rule.zeroPoint != ZeroPoint.NONE) {
            Blocks.spread(band.zero, tile, band, zeros);
        }
        if (rule.zeroPoint == ZeroPoint.FLOAT) {
            Floats.subtract(values, zeros, zeros, size);
            centred = zeros;
        }
        Blocks.spread(band.factor, tile, band, scaled);
        if (rule.multiplies) {
            Floats.multiply(centred, scaled, scaled, size);
        } else {
            Floats.divide(centred, scaled, scaled, size);
        }
    }

    @Override
    public void decode(ElementRule rule, int[] codes, Tile tile, BandScales band, float[] values) {
        if (!Decoder.handles(rule.scheme.format())) {
            super.decode(rule, codes, tile, band, values);
            return;
        }
        int size = tile.size();
        decoder(rule.scheme.format()).decode(codes, values, size);
        if (rule.zeroPoint != ZeroPoint.NONE) {
            Blocks.spread(band.zero, tile, band, zeros);
        }
        if (rule.zeroPoint == ZeroPoint.INT) {
            Floats.subtract(values, zeros, values, size);
        } else if (rule.middle != 0) {
            Floats.add(values, -rule.middle, values, size);
        }
        Blocks.spread(band.scale, tile, band, scaled);
        Floats.multiply(values, scaled, values, size);
        if (rule.zeroPoint == ZeroPoint.FLOAT) {
            Floats.add(values, zeros, values, size);
        }
        if (largestMagnitude(values, size) >= INFINITY) {
            super.decode(rule, codes, tile, band, values);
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
                        && kernels.loadZeroPoints(rule.zeroPoint, tile, band)
                ? kernels
                : null;
    }

    private boolean castFused(Cast cast, float[] values, Tile tile, Tensor target) {
        if (cast.rounding() != Rounding.NEAREST_EVEN || cast.overflow() == Overflow.NON_FINITE) {
            return false;
        }
        if (!cast.format().equals(fusedFor)) {
            fusedFor = cast.format();
            fused = FusedKernels.forCast(cast.format(), scaled.length);
        }
        Floats.clearTail(values, tile.size());
        if (fused == null || !fused.encode(values, io.bytes, tile.size())) {
            return false;
        }
        io.writeBytes(target, tile);
        return true;
    }

    @Override
    public void tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        if (!Errors.tally(reference, test, size, firstIndex, tally)) {
            super.tally(reference, test, size, firstIndex, tally);
        }
    }
}
