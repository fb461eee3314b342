package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The steps of {@link TileKernels} that know formats but no scales: reading, writing and casting. */
class VectorCasts extends TileKernels {
    final Loops loops = new Loops();
    final Runs runs;

    private final CodeBuffer buffer = new CodeBuffer();
    private final Cursor decoded = new Cursor();
    private final Cursor from = new Cursor();
    private final Cursor to = new Cursor();
    private float[] spare = {};

    VectorCasts(int capacity) {
        super(capacity);

        runs = new Runs(length);
    }

    private float[] spare() {
        spare = spare.length == 0 ? new float[length] : spare;
        return spare;
    }

    private static long offset(Tensor tensor, Tile tile) {
        return Packing.offset(tensor, tile.row(), tile.column());
    }

    private static Cursor inPlace(Cursor cursor, Tensor tensor, Tile tile) {
        return cursor.moveTo(tensor.format(), tensor.format().bits(), tensor.data(), offset(tensor, tile));
    }

    private Cursor inBuffer(Cursor cursor, Format format, Tile tile) {
        return cursor.moveTo(format, CodeBuffer.width(format), buffer.reserve(tile.size()), 0);
    }

    private static boolean hasWholeSteps(Tensor tensor, Tile tile) {
        return tile.size() % (2 * COUNT) == 0 && CodeBuffer.isNeedless(tensor.format(), tile);
    }

    private static boolean isReadInPlace(Tensor source, Tile tile) {
        return hasWholeSteps(source, tile) && Grid.decodes(source.format());
    }

    /** A tile of the pass's source in its own memory, or else as f32 values with zeros after them. */
    final Cursor cursorOn(Tensor source, Tile tile) {
        loops.expect(source, tile);
        return isReadInPlace(source, tile) ? inPlace(from, source, tile) : cursorOn(values(source, tile), tile);
    }

    private Cursor cursorOn(float[] values, Tile tile) {
        Floats.clearTail(values, tile.size());
        return from.moveTo(Formats.F32, Float.SIZE, MemorySegment.ofArray(values), 0);
    }

    /** The elements that a loop covers for a tile from {@link #cursorOn}. */
    static int paddedSize(Tile tile) {
        return Lanes.roundUp(tile.size(), 2 * COUNT);
    }

    /** Returns what a {@link DecodeLoop} does. */
    final int decode(Tensor source, Tile tile, @Nullable ZeroPoint zeroPoint, int run, float[] values, int first) {
        loops.expect(source, tile);
        long bytes = (long) Lanes.roundUp(tile.size(), COUNT) * source.format().bits() / Byte.SIZE;
        if (CodeBuffer.isNeedless(source.format(), tile)
                && offset(source, tile) + bytes <= source.data().byteSize()) {
            inPlace(decoded, source, tile);
        } else {
            inBuffer(decoded, source.format(), tile);
            buffer.read(source, tile);
        }
        return loops.repeatable(DecodeLoop.Decode.class, new DecodeLoop(decoded.layout, zeroPoint, run))
                .run(tile.size(), decoded, runs, values, first);
    }

    /** Returns false if it met an unusual value, whose code is then wrong. */
    final boolean encode(Cursor source, Encoding encoding, int run, Tensor target, Tile tile) {
        loops.expect(target, tile);
        boolean isDirect =
                hasWholeSteps(target, tile) && (run > 1 || target.format().bits() >= Byte.SIZE);
        Cursor codes = isDirect ? inPlace(to, target, tile) : inBuffer(to, target.format(), tile);
        int outcome = loops.repeatable(
                        EncodeLoop.Encode.class, new EncodeLoop(source.layout, encoding, run, codes.layout))
                .run(paddedSize(tile), source, codes, runs);
        if (!isDirect) {
            buffer.write(target, tile);
        }
        return outcome != Rounder.UNUSUAL;
    }

    /** For scales, whose formats all fill whole bytes. */
    @Override
    public void writeCodes(int[] codes, Tensor target, Tile tile) {
        buffer.set(codes, tile.size(), target.format());
        buffer.write(target, tile);
    }

    @Override
    public void readValues(Tensor source, Tile tile, double[] values) {
        if (source.format().equals(Formats.F64)) {
            MemorySegment.copy(source.data(), JAVA_DOUBLE_UNALIGNED, offset(source, tile), values, 0, tile.size());
        } else if (source.format().fitsF32()) {
            readValues(source, tile, spare(), 0);
            for (int i = 0; i < tile.size(); i++) {
                values[i] = spare[i];
            }
        } else {
            super.readValues(source, tile, values);
        }
    }

    @Override
    public void readValues(Tensor source, Tile tile, float[] values, int first) {
        if (source.format().equals(Formats.F32)) {
            MemorySegment.copy(source.data(), JAVA_FLOAT_UNALIGNED, offset(source, tile), values, first, tile.size());
        } else if (canDecode(source, tile, values, first)) {
            decode(source, tile, null, 1, values, first);
        } else {
            super.readValues(source, tile, values, first);
        }
    }

    static boolean canDecode(Tensor source, Tile tile, float[] values, int first) {
        return Grid.decodes(source.format()) && first + Lanes.roundUp(tile.size(), COUNT) <= values.length;
    }

    @Override
    public void writeValues(float[] values, Overflow overflow, Tensor target, Tile tile) {
        if (!write(values, new Cast(target, target.format(), Rounding.NEAREST_EVEN, overflow, 0), target, tile)) {
            super.writeValues(values, overflow, target, tile);
        }
    }

    @Override
    public void cast(Cast cast, Tile tile, Tensor target) {
        Tensor source = cast.source();
        if (isReadInPlace(source, tile)
                && encodes(cast, target, tile)
                && encode(inPlace(from, source, tile), encoding(cast), Runs.LONGEST, target, tile)) {
            return;
        }
        boolean fits = source.format().fitsF32();
        if (fits) {
            readValues(source, tile, spare(), 0);
        }
        boolean loaded = fits || (source.format().equals(Formats.F64) && narrow(cast, tile));
        if (!loaded || !write(spare, cast, target, tile)) {
            super.cast(cast, tile, target);
        }
    }

    private static Encoding encoding(Cast cast) {
        return Encoding.of(cast.format(), cast.rounding(), cast.overflow());
    }

    /** Whether a loop covers this tile of a cast. If so, its draws are ready. */
    private boolean encodes(Cast cast, Tensor target, Tile tile) {
        runs.drawFrom(cast.seed(), tile.firstIndex(target));
        return encoding(cast).covers(tile.firstIndex(target), tile.size());
    }

    /**
     * Narrows f64 values into {@link #spare} so that the cast still rounds only once: for a narrower format than f32, a value
     * that loses digits gets an odd last bit. Returns false if the cast or a value does not allow that.
     */
    private boolean narrow(Cast cast, Tile tile) {
        Format format = cast.format();
        boolean toF32 = format.equals(Formats.F32) && cast.rounding() == Rounding.NEAREST_EVEN;
        boolean canRefuse = cast.overflow() == Overflow.NON_FINITE && format.bits() < Float.SIZE;
        if (!toF32
                && (!Encoding.handles(format, cast.rounding())
                        || format instanceof Codebook
                        || cast.rounding() == Rounding.STOCHASTIC)) {
            return false;
        }
        double[] wide = wideValues(cast.source(), tile);
        float[] narrowed = spare();
        for (int i = 0; i < tile.size(); i++) {
            float nearest = (float) wide[i];
            int towardZero = Float.floatToRawIntBits(nearest) - (Math.abs(nearest) > Math.abs(wide[i]) ? 1 : 0);
            narrowed[i] = toF32 || nearest == wide[i] ? nearest : Float.intBitsToFloat(towardZero | 1);
        }
        // A refusal must quote the value as it was.
        float limit = canRefuse ? (float) Math.min(format.max(), -format.min()) : Float.MAX_VALUE;
        return Float.intBitsToFloat(Floats.largestMagnitude(spare, tile.size())) <= limit;
    }

    /** Returns false, having written nothing, if the format or the values need the scalar path. */
    private boolean write(float[] values, Cast cast, Tensor target, Tile tile) {
        int size = tile.size();
        int largestUsual = INFINITY - 1;
        if (encodes(cast, target, tile)) {
            if (encode(cursorOn(values, tile), encoding(cast), Runs.LONGEST, target, tile)) {
                return true;
            }
            largestUsual = encoding(cast).largestUsual();
        } else if (cast.format().equals(Formats.F32)) {
            MemorySegment.copy(values, 0, target.data(), JAVA_FLOAT_UNALIGNED, offset(target, tile), size);
        } else if (cast.format().equals(Formats.F64)) {
            double[] wide = wideRoom();
            for (int i = 0; i < size; i++) {
                wide[i] = values[i];
            }
            MemorySegment.copy(wide, 0, target.data(), JAVA_DOUBLE_UNALIGNED, offset(target, tile), size);
        } else {
            return false;
        }
        long firstIndex = tile.firstIndex(target);
        Floats.forEachAbove(
                values, size, largestUsual, i -> write(cast(cast, values[i], firstIndex + i), target, tile, i));
        return true;
    }
}
