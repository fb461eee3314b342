package dev.fewbits.internal.cpu;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.UnusableValue;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * The steps of every elementwise operation, each as a plain loop over one tile: the scalar twin. The vector kernels
 * override them, and fall back on them for unusual values. An instance belongs to one thread. Arrays hold a tile from
 * index 0 and have {@link Tile#SLACK} to spare, which a step may overwrite.
 */
public class TileKernels {
    /** The length of the scratch arrays. */
    protected final int length;

    private float[] narrow = {};
    private double[] wide = {};
    private @Nullable Tile loaded;

    /** @param capacity the most elements in a tile, and blocks in a band */
    public TileKernels(int capacity) {
        length = capacity + Tile.SLACK;
    }

    /** A tile of the pass's one source, narrowed to f32. The last one is kept. */
    public final float[] values(Tensor source, Tile tile) {
        if (tile.equals(loaded)) {
            return narrow;
        }
        float[] room = roomForValues(tile);
        if (source.format().fitsF32()) {
            readValues(source, tile, room, 0);
            return room;
        }
        double[] exact = wideValues(source, tile);
        for (int i = 0; i < tile.size(); i++) {
            room[i] = (float) exact[i];
            if (Float.isInfinite(room[i]) && Double.isFinite(exact[i])) {
                throw new UnusableValue();
            }
        }
        return room;
    }

    /** The array that {@link #values} will return for this tile, for a step that fills it on its way. */
    protected final float[] roomForValues(Tile tile) {
        narrow = narrow.length == 0 ? new float[length] : narrow;
        loaded = tile;
        return narrow;
    }

    protected final double[] wideValues(Tensor source, Tile tile) {
        readValues(source, tile, wideRoom());
        return wide;
    }

    protected final double[] wideRoom() {
        wide = wide.length == 0 ? new double[length] : wide;
        return wide;
    }

    public void writeCodes(int[] codes, Tensor target, Tile tile) {
        for (int row = 0, i = 0; row < tile.rows(); row++) {
            for (int column = 0; column < tile.columns(); column++) {
                Packing.write(target, tile.row() + row, tile.column() + column, codes[i++]);
            }
        }
    }

    /** Reads exact values. */
    public void readValues(Tensor source, Tile tile, double[] values) {
        for (int i = 0; i < tile.size(); i++) {
            values[i] = valueAt(source, tile, i);
        }
    }

    /** Reads values of a format that {@link Format#fitsF32}, to {@code values} from {@code first} on. */
    public void readValues(Tensor source, Tile tile, float[] values, int first) {
        for (int i = 0; i < tile.size(); i++) {
            values[first + i] = (float) valueAt(source, tile, i);
        }
    }

    private static long codeAt(Tensor source, Tile tile, int element) {
        return Packing.read(source, tile.row() + element / tile.columns(), tile.column() + element % tile.columns());
    }

    private static double valueAt(Tensor source, Tile tile, int element) {
        long code = codeAt(source, tile, element);
        return source.format().equals(Formats.F32)
                ? Float.intBitsToFloat((int) code)
                : source.format().decode(code);
    }

    /** Rounds values to nearest-even in the target's format, which must have a code for each of them. */
    public void writeValues(float[] values, Overflow overflow, Tensor target, Tile tile) {
        for (int i = 0; i < tile.size(); i++) {
            write(target.format().encode(values[i], Rounding.NEAREST_EVEN, overflow), target, tile, i);
        }
    }

    protected static void write(long code, Tensor target, Tile tile, int element) {
        Packing.write(target, tile.row() + element / tile.columns(), tile.column() + element % tile.columns(), code);
    }

    public void cast(Cast cast, Tile tile, Tensor target) {
        long first = tile.firstIndex(target);
        for (int i = 0; i < tile.size(); i++) {
            write(cast(cast, valueAt(cast.source(), tile, i), first + i), target, tile, i);
        }
    }

    protected static long cast(Cast cast, double value, long index) {
        float draw = cast.rounding() == Rounding.STOCHASTIC ? Draws.at(cast.seed(), index) : 0;
        try {
            return cast.format().encode(value, cast.rounding(), cast.overflow(), draw);
        } catch (BadInputException e) {
            String where = Shapes.describeIndex(cast.source().shape(), index);
            throw new BadInputException("cannot cast the value at " + where + ": " + e.getMessage(), e);
        }
    }

    /** Widens each block's range to hold the tile's values, or only their magnitudes. */
    public void scan(Tensor source, Tile tile, boolean signed, BandScales band) {
        float[] values = values(source, tile);
        for (int i = 0; i < tile.size(); i++) {
            int block = band.entryOf(tile, i);
            int key = signed ? BandScales.key(values[i]) : Float.floatToRawIntBits(values[i]) & Integer.MAX_VALUE;
            band.negatedLow[block] = Math.max(band.negatedLow[block], ~key);
            band.high[block] = Math.max(band.high[block], key);
        }
    }

    /** Turns each block's range into its scale. */
    public void solve(ScaleSolver solver, BandScales band) {
        for (int block = 0; block < band.count(); block++) {
            solver.solve(band, block);
        }
    }

    /** Encodes and stores a tile. */
    public void quantize(ElementRule rule, Tensor source, Tile tile, BandScales band, Tensor target) {
        float[] values = values(source, tile);
        long first = tile.firstIndex(target);
        for (int i = 0; i < tile.size(); i++) {
            int block = band.entryOf(tile, i);
            write(rule.encode(values[i], band.factor[block], band.zero[block], first + i), target, tile, i);
        }
    }

    /** Encodes and decodes a tile, and returns the number of clipped values. A decoded zero may have either sign. */
    public int roundTrip(ElementRule rule, Tensor source, Tile tile, BandScales band, float[] decoded) {
        float[] values = values(source, tile);
        long firstIndex = tile.firstIndex(source);
        int clipped = 0;
        for (int i = 0; i < tile.size(); i++) {
            int block = band.entryOf(tile, i);
            int code = rule.encode(values[i], band.factor[block], band.zero[block], firstIndex + i);
            decoded[i] = rule.decode(code, band.scale[block], band.zero[block]);
            clipped += rule.clips(values[i], band.factor[block], band.zero[block]) ? 1 : 0;
        }
        return clipped;
    }

    /** Adds to each block's sum, in row-major order, the squared errors of a {@link #roundTrip} through {@code decoded}. */
    public void addSquaredErrors(
            ElementRule rule, Tensor source, Tile tile, BandScales band, float[] decoded, double[] sums) {
        roundTrip(rule, source, tile, band, decoded);
        float[] values = values(source, tile);
        band.forEachRun(tile, (block, from, to) -> {
            double sum = sums[block];
            for (int i = from; i < to; i++) {
                double error = (double) decoded[i] - values[i];
                sum += error * error;
            }
            sums[block] = sum;
        });
    }

    /** Reads and decodes a tile, to {@code values} from {@code first} on. It may overwrite a vector's worth after that. */
    public void dequantize(ElementRule rule, Tensor source, Tile tile, BandScales band, float[] values, int first) {
        for (int i = 0; i < tile.size(); i++) {
            int block = band.entryOf(tile, i);
            values[first + i] = rule.decode((int) codeAt(source, tile, i), band.scale[block], band.zero[block]);
        }
    }

    public void tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        for (int i = 0; i < size; i++) {
            tally.add(reference[i], test[i], i, firstIndex);
        }
        tally.endTile(size);
    }

    final void tally(double[] reference, double[] test, int size, long firstIndex, ErrorTally tally) {
        for (int i = 0; i < size; i++) {
            tally.add(reference[i], test[i], i, firstIndex);
        }
        tally.endTile(size);
    }
}
