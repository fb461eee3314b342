package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;

import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ErrorTally;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** The steps of {@link TileKernels} in SIMD loops. A tile with NaN, infinity or an extreme scale goes back to the twin. */
public final class VectorTileKernels extends VectorCasts {

    private static final int MOST_TRANSPOSED = 2 * Tile.CAPACITY;

    private @Nullable ScaleKernels scaleKernels;
    private @Nullable Chosen chosen;
    private float[] transposed = new float[0];
    private float[] besideTransposed = transposed;
    private long transposedFrom = -1;

    private record Chosen(ResolvedScheme resolved, int run, boolean keepsCodes, Encoder encoder, int largestScale) {}

    public VectorTileKernels(int capacity) {
        super(capacity);
    }

    @Override
    public void readAndScan(Tensor source, Tile tile, float[] values, boolean signed, BandScales band) {
        if (Decoder.handles(source.format())) {
            scan(source, tile, tile, values, signed, band);
        } else {
            super.readAndScan(source, tile, values, signed, band);
        }
    }

    @Override
    public void scan(float[] values, Tile tile, boolean signed, BandScales band) {
        scan(Tensor.of(values), new Tile(0, 1, 0, tile.size()), tile, values, signed, band);
    }

    private void scan(Tensor source, Tile inSource, Tile tile, float[] values, boolean signed, BandScales band) {
        int run = Runs.lengthIn(tile, band);
        Decoder.Job job = signed ? Decoder.Job.FIND_RANGES : Decoder.Job.FIND_MAGNITUDES;
        decode(source, inSource, job, run, ZeroPoint.NONE, values, 0);
        runs.widen(tile, run, signed, band);
    }

    @Override
    public void solve(ScaleSolver solver, BandScales band) {
        if (scaleKernels == null || !scaleKernels.solver.equals(solver)) {
            scaleKernels = new ScaleKernels(solver, length);
        }
        scaleKernels.solve(band);
    }

    private Chosen choose(ResolvedScheme resolved, int run, boolean keepsCodes) {
        if (chosen == null
                || !chosen.resolved.equals(resolved)
                || chosen.run != run
                || chosen.keepsCodes != keepsCodes) {
            Encoder.Plan plan = Encoder.Plan.of(resolved, run < COUNT ? 1 : run, keepsCodes);
            double largestElement =
                    Math.min(Math.max(resolved.element.max(), -resolved.element.min()), 2 * Grid.LARGEST_ROUNDED);
            int largestScale = Float.floatToRawIntBits((float) (0x1p125 / Math.max(largestElement, 1)));
            chosen = new Chosen(resolved, run, keepsCodes, Encoder.LOOPS.loopFor(plan), largestScale);
        }
        return chosen;
    }

    /** Returns what {@link Encoder#encode} does. */
    private int encode(
            ElementRule rule, float[] values, Tile tile, long firstIndex, BandScales band, float @Nullable [] decoded) {
        Scheme scheme = rule.resolved.scheme;
        if (!Encoder.handles(scheme.format(), scheme.rounding())
                || !hasOneDrawKey(scheme.rounding(), firstIndex, tile.size())) {
            return Encoder.UNUSUAL;
        }
        int run = Runs.lengthIn(tile, band);
        Chosen loop = choose(rule.resolved, run, decoded == null);
        if (decoded != null && !decodesWithinRange(loop, band)) {
            return Encoder.UNUSUAL;
        }
        Floats.clearTail(values, tile.size());
        runs.take(rule, tile, run, band, true, decoded != null);
        long key = scheme.rounding() == Rounding.STOCHASTIC ? Draws.key(scheme.seed(), firstIndex) : 0;
        return loop.encoder.encode(
                values, tile.size(), runs, key, (int) firstIndex, buffer.bytes, decoded == null ? spare : decoded);
    }

    private static boolean decodesWithinRange(Chosen loop, BandScales band) {
        return Floats.largestMagnitude(band.scale, 0, band.count()) <= loop.largestScale
                && (loop.resolved.zeroPoint != ZeroPoint.FLOAT
                        || Floats.largestMagnitude(band.zero, 0, band.count()) <= loop.largestScale);
    }

    @Override
    public void quantize(ElementRule rule, float[] values, Tile tile, BandScales band, Tensor target) {
        if (encode(rule, values, tile, tile.firstIndex(target), band, null) == Encoder.UNUSUAL) {
            super.quantize(rule, values, tile, band, target);
        } else {
            buffer.write(target, tile);
        }
    }

    @Override
    public int roundTrip(
            ElementRule rule, float[] values, Tile tile, long firstIndex, BandScales band, float[] decoded) {
        int clipped = encode(rule, values, tile, firstIndex, band, decoded);
        return clipped == Encoder.UNUSUAL ? super.roundTrip(rule, values, tile, firstIndex, band, decoded) : clipped;
    }

    /** Where the band is one tile of equal blocks, it is transposed, so that each lane adds up a block of its own. */
    @Override
    public void addSquaredErrors(
            ElementRule rule,
            float[] values,
            Tile tile,
            long firstIndex,
            BandScales band,
            float[] decoded,
            double[] sums) {
        int width = (int) Math.min(band.grid.blockColumns(), MOST_TRANSPOSED);
        int lanes = Math.max(
                Integer.highestOneBit(2 * band.count() - 1), 2 * COUNT / Math.min(Integer.lowestOneBit(width), 2));
        Scheme scheme = rule.resolved.scheme;
        boolean transposes = band.grid.blockRows() == 1
                && width > 1
                && width * band.count() == tile.size()
                && lanes * width <= MOST_TRANSPOSED
                && scheme.rounding() != Rounding.STOCHASTIC
                && Encoder.handles(scheme.format(), scheme.rounding());
        if (transposes) {
            transpose(values, firstIndex, lanes, band.count(), width);
            runs.takeColumns(rule, band, lanes);
            Chosen loop = choose(rule.resolved, 1, false);
            if (decodesWithinRange(loop, band)
                    && loop.encoder.encode(transposed, lanes * width, runs, 0, 0, buffer.bytes, besideTransposed)
                            != Encoder.UNUSUAL) {
                Errors.sumColumns(transposed, besideTransposed, lanes, width, sums);
                return;
            }
        }
        super.addSquaredErrors(rule, values, tile, firstIndex, band, decoded, sums);
    }

    @SuppressWarnings("ReferenceEquality") // It asks which of two arrays holds the result.
    private void transpose(float[] values, long firstIndex, int rows, int filled, int columns) {
        if (firstIndex == transposedFrom) {
            return;
        }
        float[] matrix = transposed.length == 0 ? new float[MOST_TRANSPOSED] : transposed;
        float[] other = transposed.length == 0 ? new float[MOST_TRANSPOSED] : besideTransposed;
        System.arraycopy(values, 0, matrix, 0, filled * columns);
        Arrays.fill(matrix, filled * columns, rows * columns, 0);
        transposed = Floats.transpose(matrix, rows, columns, other);
        besideTransposed = transposed == matrix ? other : matrix;
        transposedFrom = firstIndex;
    }

    @Override
    public void dequantize(ElementRule rule, Tensor source, Tile tile, BandScales band, float[] values, int first) {
        if (Decoder.handles(source.format()) && hasRoom(values, first, tile)) {
            int run = Runs.lengthIn(tile, band);
            runs.take(rule, tile, run, band, false, true);
            if (decode(
                    source, tile, Decoder.Job.SCALE, run < COUNT ? 1 : run, rule.resolved.zeroPoint, values, first)) {
                return;
            }
        }
        super.dequantize(rule, source, tile, band, values, first);
    }

    @Override
    public void tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        if (Errors.tally(reference, test, size, firstIndex, tally)) {
            return;
        }
        // Non-finite pairs are only counted, so in copies they can give way to zeros, which add nothing.
        float[] finiteReference = reference.clone();
        float[] finiteTest = test.clone();
        IntConsumer setAside = i -> {
            tally.add(reference[i], test[i], i, firstIndex);
            finiteReference[i] = 0;
            finiteTest[i] = 0;
        };
        Floats.forEachAbove(finiteReference, size, INFINITY - 1, setAside);
        Floats.forEachAbove(finiteTest, size, INFINITY - 1, setAside);
        if (!Errors.tally(finiteReference, finiteTest, size, firstIndex, tally)) {
            super.tally(finiteReference, finiteTest, size, firstIndex, tally);
        }
    }
}
