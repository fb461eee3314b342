package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** The steps of {@link TileKernels} that know formats but no scales: reading, writing and casting. */
class VectorFormatKernels extends TileKernels {
    static final float[] NO_ORIGINS = new float[0];

    final CodeIo io;
    final int[] ownCodes;
    final float[] scaled;
    private final float[] draws;
    private double[] doubles = new double[0];
    private final List<Encoder> encoders = new ArrayList<>();
    private final List<Decoder> decoders = new ArrayList<>();
    private @Nullable Format fusedFormat;
    private @Nullable FusedKernels fused;

    VectorFormatKernels(int capacity) {
        int length = capacity + Tile.SLACK;
        io = new CodeIo(length);
        ownCodes = new int[length];
        scaled = new float[length];
        draws = new float[length];
    }

    final Encoder encoder(Format format, Rounding rounding, Overflow overflow, float limit) {
        for (int i = 0; i < encoders.size(); i++) {
            if (encoders.get(i).isFor(format, rounding, overflow, limit)) {
                return encoders.get(i);
            }
        }
        encoders.add(new Encoder(format, rounding, overflow, limit));
        return encoders.getLast();
    }

    final Decoder decoder(Format format) {
        for (int i = 0; i < decoders.size(); i++) {
            if (decoders.get(i).format.equals(format)) {
                return decoders.get(i);
            }
        }
        decoders.add(new Decoder(format));
        return decoders.getLast();
    }

    final int round(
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
        } else if (source.format().fitsF32()) {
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
        boolean fits = cast.source().format().fitsF32();
        if (fits) {
            readValues(cast.source(), tile, scaled);
        }
        boolean loaded = fits || (cast.source().format().equals(Formats.F64) && narrow(cast, tile));
        if (!loaded || !(castFused(cast, scaled, tile, target) || write(scaled, cast, target, tile))) {
            super.cast(cast, tile, target);
        }
    }

    /**
     * Narrows f64 values into {@link #scaled} so that the cast still rounds only once: for a narrower format than f32, a value
     * that loses digits gets an odd last bit. Returns false if the cast or a value does not allow that.
     */
    private boolean narrow(Cast cast, Tile tile) {
        boolean toF32 = cast.format().equals(Formats.F32) && cast.rounding() == Rounding.NEAREST_EVEN;
        boolean canRefuse =
                cast.overflow() == Overflow.NON_FINITE && cast.format().bits() < Float.SIZE;
        if (!toF32 && (!Encoder.handles(cast.format()) || cast.rounding() == Rounding.STOCHASTIC)) {
            return false;
        }
        double[] wide = doubles();
        readValues(cast.source(), tile, wide);
        for (int i = 0; i < tile.size(); i++) {
            float nearest = (float) wide[i];
            int towardZero = Float.floatToRawIntBits(nearest) - (Math.abs(nearest) > Math.abs(wide[i]) ? 1 : 0);
            scaled[i] = toF32 || nearest == wide[i] ? nearest : Float.intBitsToFloat(towardZero | 1);
        }
        // A refusal must quote the value as it was.
        float limit =
                canRefuse ? (float) Math.min(cast.format().max(), -cast.format().min()) : Float.MAX_VALUE;
        return Float.intBitsToFloat(largestMagnitude(scaled, tile.size())) <= limit;
    }

    private double[] doubles() {
        if (doubles.length == 0) {
            doubles = new double[scaled.length];
        }
        return doubles;
    }

    private boolean castFused(Cast cast, float[] values, Tile tile, Tensor target) {
        if (cast.rounding() != Rounding.NEAREST_EVEN || cast.overflow() == Overflow.NON_FINITE) {
            return false;
        }
        if (!cast.format().equals(fusedFormat)) {
            fusedFormat = cast.format();
            fused = FusedKernels.forCast(cast.format(), scaled.length);
        }
        Floats.clearTail(values, tile.size());
        if (fused == null || !fused.encode(values, io.bytes, tile.size())) {
            return false;
        }
        io.writeBytes(target, tile);
        return true;
    }

    /** Returns false, having written nothing, if the format or the values need the scalar path. */
    private boolean write(float[] values, Cast cast, Tensor target, Tile tile) {
        Format format = cast.format();
        int size = tile.size();
        long firstIndex = tile.firstIndex(target);
        IntConsumer redo = i -> ownCodes[i] = (int) cast(cast, values[i], firstIndex + i);
        if (format.equals(Formats.F32) && largestMagnitude(values, size) < INFINITY) {
            MemorySegment.copy(values, 0, target.data(), JAVA_FLOAT_UNALIGNED, offset(target, tile), size);
            return true;
        }
        if (format.equals(Formats.F32)) {
            for (int i = 0; i < size; i++) {
                ownCodes[i] = Float.floatToRawIntBits(values[i]);
            }
            Outliers.forEachNonFinite(values, size, redo);
            writeCodes(ownCodes, target, tile);
            return true;
        }
        if (format.equals(Formats.F64) && largestMagnitude(values, size) < INFINITY) {
            double[] wide = doubles();
            for (int i = 0; i < size; i++) {
                wide[i] = values[i];
            }
            MemorySegment.copy(wide, 0, target.data(), JAVA_DOUBLE_UNALIGNED, offset(target, tile), size);
            return true;
        }
        if (format.equals(Formats.E8M0) && cast.rounding() != Rounding.STOCHASTIC) {
            roundToPowersOfTwo(values, cast, firstIndex, size);
            writeCodes(ownCodes, target, tile);
            return true;
        }
        if (!Encoder.handles(format)) {
            return false;
        }
        Encoder encoder = encoder(format, cast.rounding(), cast.overflow(), (float) format.max());
        if (round(encoder, values, cast.seed(), firstIndex, NO_ORIGINS, 0, ownCodes, size) > encoder.trustedUpTo) {
            Outliers.forEachAbove(values, size, encoder.trustedUpTo, redo);
        }
        writeCodes(ownCodes, target, tile);
        return true;
    }

    // The addend carries into the exponent field exactly when the mode rounds up.
    private void roundToPowersOfTwo(float[] values, Cast cast, long firstIndex, int size) {
        int addend = switch (cast.rounding()) {
            case UP -> (1 << 23) - 1;
            case DOWN, TOWARD_ZERO -> 0;
            default -> 1 << 22;
        };
        for (int i = 0; i < size; i++) {
            boolean ordinary = values[i] >= Float.MIN_NORMAL && values[i] <= 0x1p127f;
            ownCodes[i] = ordinary
                    ? (Float.floatToRawIntBits(values[i]) + addend) >>> 23
                    : (int) cast(cast, values[i], firstIndex + i);
        }
    }

    @Override
    public int largestMagnitude(float[] values, int size) {
        Floats.clearTail(values, size);
        return Floats.largestMagnitude(values, size);
    }
}
