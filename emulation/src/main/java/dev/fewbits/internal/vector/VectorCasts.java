package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.Draws;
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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The steps of {@link TileKernels} that know formats but no scales: reading, writing and casting. */
class VectorCasts extends TileKernels {
    /** The length of the scratch arrays. */
    final int length;

    final CodeBuffer buffer;
    final Runs runs;
    final float[] spare;

    // The few loops that this thread uses in its pass, which it finds again without the specializer's lock.
    private final List<Map.Entry<Decoder.Plan, Decoder>> decoders = new ArrayList<>();
    private final List<Map.Entry<Encoder.Plan, Encoder>> casts = new ArrayList<>();

    private double[] doubles = new double[0];

    VectorCasts(int capacity) {
        length = capacity + Tile.SLACK;
        buffer = new CodeBuffer(length);
        runs = new Runs(length);
        spare = new float[length];
    }

    private Decoder decoder(Format format, MemorySegment memory, Decoder.Job job, int run, ZeroPoint zeroPoint) {
        for (int i = 0; i < decoders.size(); i++) {
            Decoder.Plan plan = decoders.get(i).getKey();
            if (plan.job() == job
                    && plan.run() == run
                    && plan.memory() == memory.getClass()
                    && plan.zeroPoint() == zeroPoint
                    && plan.format().equals(format)) {
                return decoders.get(i).getValue();
            }
        }
        Decoder.Plan plan = new Decoder.Plan(format, memory.getClass(), job, run, zeroPoint);
        decoders.add(Map.entry(plan, Decoder.LOOPS.loopFor(plan)));
        return decoders.getLast().getValue();
    }

    private Map.Entry<Encoder.Plan, Encoder> encoder(Format format, Rounding rounding, Overflow overflow) {
        for (int i = 0; i < casts.size(); i++) {
            Encoder.Plan plan = casts.get(i).getKey();
            if (plan.rounding() == rounding
                    && plan.overflow() == overflow
                    && plan.format().equals(format)) {
                return casts.get(i);
            }
        }
        Encoder.Plan plan = Encoder.Plan.of(format, rounding, overflow);
        casts.add(Map.entry(plan, Encoder.LOOPS.loopFor(plan)));
        return casts.getLast();
    }

    /** Runs a {@link Decoder} on a tile: on the tensor's own memory if it can, and otherwise on a copy. */
    final boolean decode(
            Tensor source, Tile tile, Decoder.Job job, int run, ZeroPoint zeroPoint, float[] values, int first) {
        Format format = source.format();
        MemorySegment memory = source.data();
        int width = CodeBuffer.bytesPerCode(format);
        long offset = Packing.offset(source, tile.row(), tile.column());
        if (!CodeBuffer.isUnpacked(format)
                || offset + ((tile.size() + COUNT - 1L) & -COUNT) * width > memory.byteSize()
                || !Lanes.canLoad(width)) {
            buffer.read(source, tile);
            memory = buffer.segment;
            offset = 0;
        }
        return decoder(format, memory, job, run, zeroPoint).decode(memory, offset, tile.size(), runs, values, first);
    }

    @Override
    public void writeCodes(int[] codes, Tensor target, Tile tile) {
        if (CodeBuffer.isUnpacked(target.format())) {
            buffer.set(codes, tile.size(), target.format());
            buffer.write(target, tile);
        } else {
            super.writeCodes(codes, target, tile);
        }
    }

    @Override
    public void readValues(Tensor source, Tile tile, double[] values) {
        if (source.format().equals(Formats.F64)) {
            MemorySegment.copy(source.data(), JAVA_DOUBLE_UNALIGNED, offset(source, tile), values, 0, tile.size());
        } else if (source.format().fitsF32()) {
            readValues(source, tile, spare, 0);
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
        } else if (Decoder.handles(source.format()) && hasRoom(values, first, tile)) {
            decode(source, tile, Decoder.Job.NOTHING, COUNT, ZeroPoint.NONE, values, first);
        } else {
            super.readValues(source, tile, values, first);
        }
    }

    static boolean hasRoom(float[] values, int first, Tile tile) {
        return first + ((tile.size() + COUNT - 1) & -COUNT) <= values.length;
    }

    private static long offset(Tensor tensor, Tile tile) {
        return Packing.offset(tensor, tile.row(), tile.column());
    }

    @Override
    public void writeValues(float[] values, Overflow overflow, Tensor target, Tile tile) {
        if (!write(values, new Cast(target, target.format(), Rounding.NEAREST_EVEN, overflow, 0), target, tile)) {
            super.writeValues(values, overflow, target, tile);
        }
    }

    @Override
    public void cast(Cast cast, Tile tile, Tensor target) {
        boolean fits = cast.source().format().fitsF32();
        if (fits) {
            readValues(cast.source(), tile, spare, 0);
        }
        boolean loaded = fits || (cast.source().format().equals(Formats.F64) && narrow(cast, tile));
        if (!loaded || !write(spare, cast, target, tile)) {
            super.cast(cast, tile, target);
        }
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
                && (!Encoder.handles(format, cast.rounding())
                        || format instanceof Codebook
                        || cast.rounding() == Rounding.STOCHASTIC)) {
            return false;
        }
        double[] wide = doubles();
        readValues(cast.source(), tile, wide);
        for (int i = 0; i < tile.size(); i++) {
            float nearest = (float) wide[i];
            int towardZero = Float.floatToRawIntBits(nearest) - (Math.abs(nearest) > Math.abs(wide[i]) ? 1 : 0);
            spare[i] = toF32 || nearest == wide[i] ? nearest : Float.intBitsToFloat(towardZero | 1);
        }
        // A refusal must quote the value as it was.
        float limit = canRefuse ? (float) Math.min(format.max(), -format.min()) : Float.MAX_VALUE;
        return Float.intBitsToFloat(largestMagnitude(spare, tile.size())) <= limit;
    }

    private double[] doubles() {
        if (doubles.length == 0) {
            doubles = new double[length];
        }
        return doubles;
    }

    /** Returns false, having written nothing, if the format or the values need the scalar path. */
    private boolean write(float[] values, Cast cast, Tensor target, Tile tile) {
        Format format = cast.format();
        int size = tile.size();
        long firstIndex = tile.firstIndex(target);
        int largestUsual = INFINITY - 1;
        if (Encoder.handles(format, cast.rounding()) && hasOneDrawKey(cast.rounding(), firstIndex, size)) {
            Map.Entry<Encoder.Plan, Encoder> loop = encoder(format, cast.rounding(), cast.overflow());
            Floats.clearTail(values, size);
            int outcome = loop.getValue()
                    .encode(
                            values,
                            size,
                            runs,
                            Draws.key(cast.seed(), firstIndex),
                            (int) firstIndex,
                            buffer.bytes,
                            values);
            buffer.write(target, tile);
            if (outcome != Encoder.UNUSUAL) {
                return true;
            }
            largestUsual = Float.floatToRawIntBits(loop.getKey().largestUsual());
        } else if (format.equals(Formats.F32)) {
            MemorySegment.copy(values, 0, target.data(), JAVA_FLOAT_UNALIGNED, offset(target, tile), size);
        } else if (format.equals(Formats.F64)) {
            double[] wide = doubles();
            for (int i = 0; i < size; i++) {
                wide[i] = values[i];
            }
            MemorySegment.copy(wide, 0, target.data(), JAVA_DOUBLE_UNALIGNED, offset(target, tile), size);
        } else {
            return false;
        }
        Floats.forEachAbove(
                values, size, largestUsual, i -> write(cast(cast, values[i], firstIndex + i), target, tile, i));
        return true;
    }

    static boolean hasOneDrawKey(Rounding rounding, long firstIndex, int size) {
        return rounding != Rounding.STOCHASTIC || firstIndex >>> 32 == (firstIndex + size) >>> 32;
    }

    @Override
    public int largestMagnitude(float[] values, int size) {
        return Floats.largestMagnitude(values, 0, size);
    }
}
