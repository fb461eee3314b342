package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The common case in one loop each: elements of up to 8 bits, nearest-even, saturating, and no vector that straddles two
 * blocks. Each kernel says when it met a value that it does not cover, and the general steps then redo the tile.
 */
abstract sealed class FusedKernels permits FusedFloats, FusedInts {
    // Below this, no element times its scale can overflow.
    private static final int SAFE_SCALE = Float.floatToRawIntBits(0x1p60f);

    final boolean multiplies;

    // For each vector of the tile: its block's factor, scale, integer zero point and float zero point.
    final float[] factors;
    final float[] scales;
    final float[] origins;
    final float[] offsets;

    FusedKernels(boolean multiplies, int capacity) {
        this.multiplies = multiplies;
        int length = capacity / COUNT + Tile.SLACK;
        factors = new float[length];
        scales = new float[length];
        origins = new float[length];
        offsets = new float[length];
        Arrays.fill(factors, 1);
        // Adding it changes no value, not even the sign of a zero.
        Arrays.fill(offsets, -0f);
    }

    /** The kernels of a bare cast, or null. */
    static @Nullable FusedKernels forCast(Format format, int capacity) {
        return of(format, (float) format.max(), 0, true, capacity);
    }

    /** The kernels of a scheme, or null. */
    static @Nullable FusedKernels forRule(ElementRule rule, int capacity) {
        Format format = rule.resolved.scheme.format();
        FusedKernels kernels = of(
                format,
                rule.resolved.scheme.scaleRule().limit(),
                rule.resolved.clipsAbove,
                rule.resolved.multiplies,
                capacity);
        if (kernels != null) {
            Arrays.fill(kernels.origins, rule.resolved.middle);
        }
        return kernels;
    }

    private static @Nullable FusedKernels of(
            Format format, float limit, float clipsAbove, boolean multiplies, int capacity) {
        return switch (format) {
            case FloatFormat floats ->
                FusedFloats.handles(floats) ? new FusedFloats(floats, limit, clipsAbove, multiplies, capacity) : null;
            case IntFormat integers -> integers.bits() <= 8 ? new FusedInts(integers, multiplies, capacity) : null;
        };
    }

    static boolean canEncode(ElementRule rule) {
        Scheme scheme = rule.resolved.scheme;
        return scheme.rounding() == Rounding.NEAREST_EVEN
                && scheme.overflow() == Overflow.SATURATE
                && !rule.isStepwise();
    }

    void loadFactors(Tile tile, BandScales band) {
        Blocks.spreadPerVector(band.factor, tile, band, factors);
    }

    /** Returns false if a decoded value might not be finite. */
    boolean loadScales(Tile tile, BandScales band) {
        return Blocks.spreadPerVector(band.scale, tile, band, scales) < SAFE_SCALE;
    }

    /** Returns false if a decoded value might not be finite. */
    boolean loadZeroPoints(ZeroPoint kind, Tile tile, BandScales band) {
        return kind == ZeroPoint.NONE
                || Blocks.spreadPerVector(band.zero, tile, band, kind == ZeroPoint.INT ? origins : offsets)
                        < SAFE_SCALE;
    }

    /** Writes one code a byte. The values' tail must be clear. Returns false if a scaled value was not finite. */
    abstract boolean encode(float[] values, byte[] codes, int size);

    /**
     * Encodes and decodes without forming the codes; a zero may get either sign. The size must be whole vectors. Returns the
     * number of clipped values, or −1 if a scaled one was not finite.
     */
    abstract int roundTrip(float[] values, float[] decoded, int size);

    /** Decodes one code a byte, to the end of the last vector. Returns false if a code was NaN or infinite. */
    abstract boolean decode(byte[] codes, float[] decoded, int offset, int size);
}
