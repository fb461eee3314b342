package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INFINITY;

import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ErrorTally;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** The steps of {@link TileKernels} in SIMD loops. A tile with NaN, infinity or an extreme scale goes back to the twin. */
public final class VectorTileKernels extends VectorCasts {
    private static final int FARTHEST_FETCH = 16 * Tile.CAPACITY;

    private final int[] highs = new int[length + COUNT * COUNT];
    private final int[][] ends = {highs, {}};
    private @Nullable Errors errors;
    private @Nullable Solving solving;
    private @Nullable Rule rule;
    private float[] transposed = {};
    private @Nullable Tile transposedTile;

    private record Solving(ScaleSolver solver, SolveLoop.Solve loop, int lowest, int highest) {}

    /** @param largestScale the bits of the largest scale or zero point under which no element decodes to infinity */
    private record Rule(ResolvedScheme resolved, Encoding encoding, int largestScale) {}

    public VectorTileKernels(int capacity) {
        super(capacity);
    }

    @Override
    public void scan(Tensor source, Tile tile, boolean signed, BandScales band) {
        int run = Runs.lengthIn(tile, band);
        ends[1] = signed && ends[1].length == 0 ? new int[highs.length] : ends[1];
        Cursor from = cursorOn(source, tile);
        loops.repeatable(ScanLoop.Scan.class, new ScanLoop(from.layout, run, signed))
                .run(paddedSize(tile), from, ends);
        Runs.widen(highs, tile, run, band, band.high);
        if (signed) {
            Runs.widen(ends[1], tile, run, band, band.negatedLow);
        }
    }

    @Override
    public void solve(ScaleSolver solver, BandScales band) {
        if (solving == null || !solving.solver.equals(solver)) {
            solving = new Solving(
                    solver,
                    loops.repeatable(SolveLoop.Solve.class, new SolveLoop(solver.resolved)),
                    Float.floatToRawIntBits(solver.lowestOrdinary()),
                    Float.floatToRawIntBits(solver.highestOrdinary()));
        }
        int lowest = solving.lowest;
        int highest = solving.highest;
        ElementRule elements = solver.elements;
        if (band.count() == 1 || lowest > highest) {
            super.solve(solver, band);
        } else if (solving.loop.run(
                        band.count(), band, highs, lowest, highest, elements.tensorScale, elements.tensorFactor())
                > 0) {
            for (int block = 0; block < band.count(); block++) {
                if (highs[block] < lowest || highs[block] > highest) {
                    solver.solve(band, block);
                }
            }
        }
    }

    private Rule ruleOf(ResolvedScheme resolved) {
        if (rule == null || !rule.resolved.equals(resolved)) {
            double largestElement =
                    Math.clamp(Math.max(resolved.element.max(), -resolved.element.min()), 1, 2 * Grid.LARGEST_ROUNDED);
            rule = new Rule(
                    resolved, Encoding.of(resolved), Float.floatToRawIntBits((float) (0x1p125 / largestElement)));
        }
        return rule;
    }

    /** The tile's values, with its scales and draws in {@link #runs}. */
    private Cursor prepare(ElementRule elements, Tensor source, Tile tile, int run, BandScales band, boolean decodes) {
        Cursor from = cursorOn(source, tile);
        runs.take(elements, tile, run, band, true, decodes);
        if (elements.resolved.scheme.rounding() == Rounding.STOCHASTIC) {
            runs.drawFrom(elements.resolved.scheme.seed(), tile.firstIndex(source));
        }
        // The next scan starts a tile on, or a block on if that is longer.
        long ahead = Math.max(Math.min(band.grid.blockColumns(), FARTHEST_FETCH), tile.size())
                * from.layout.width()
                / Byte.SIZE;
        from.ahead = from.offset + 2 * ahead <= from.memory.byteSize() && tile.size() == paddedSize(tile) ? ahead : 0;
        return from;
    }

    @Override
    public void quantize(ElementRule elements, Tensor source, Tile tile, BandScales band, Tensor target) {
        Encoding encoding = ruleOf(elements.resolved).encoding;
        int run = Runs.lengthIn(tile, band);
        if (!encoding.covers(tile.firstIndex(source), tile.size())
                || !encode(prepare(elements, source, tile, run, band, false), encoding, run, target, tile)) {
            super.quantize(elements, source, tile, band, target);
        }
    }

    private boolean roundTrips(Rule known, Tensor source, Tile tile, BandScales band) {
        return known.encoding.covers(tile.firstIndex(source), tile.size())
                && Floats.largestMagnitude(band.scale, band.count()) <= known.largestScale
                && (known.resolved.zeroPoint != ZeroPoint.FLOAT
                        || Floats.largestMagnitude(band.zero, band.count()) <= known.largestScale);
    }

    @Override
    public int roundTrip(ElementRule elements, Tensor source, Tile tile, BandScales band, float[] decoded) {
        Rule known = ruleOf(elements.resolved);
        if (roundTrips(known, source, tile, band)) {
            int run = Runs.lengthIn(tile, band);
            Cursor from = prepare(elements, source, tile, run, band, true);
            int clipped = loops.repeatable(
                            RoundTripLoop.RoundTrip.class, new RoundTripLoop(from.layout, known.encoding, run))
                    .run(paddedSize(tile), from, runs, roomForValues(tile), decoded);

            if (clipped != Rounder.UNUSUAL) {
                return clipped;
            }
        }
        return super.roundTrip(elements, source, tile, band, decoded);
    }

    /** Where the band is one tile of equal blocks, it is transposed, so that each lane adds up a block of its own. */
    @Override
    public void addSquaredErrors(
            ElementRule elements, Tensor source, Tile tile, BandScales band, float[] decoded, double[] sums) {
        Rule known = ruleOf(elements.resolved);
        int width = (int) Math.min(band.grid.blockColumns(), length);
        int lanes = Lanes.roundUp(band.count(), COUNT);
        if (band.grid.blockRows() == 1
                && width * band.count() == tile.size()
                && 2 * band.count() >= COUNT
                && known.encoding.rounding() != Rounding.STOCHASTIC
                && roundTrips(known, source, tile, band)) {
            transpose(source, tile, width);
            Arrays.fill(band.factor, band.count(), lanes, band.factor[band.count() - 1]);
            Arrays.fill(band.zero, band.count(), lanes, 0);
            runs.takeBlocks(elements, band, true);
            SearchLoop.Search search = loops.repeatable(SearchLoop.Search.class, new SearchLoop(known.encoding));
            int block = 0;
            while (block < band.count()
                    && search.run(width, transposed, block * width, runs, block, sums) != Rounder.UNUSUAL) {
                block += COUNT;
            }
            if (block >= band.count()) {
                return;
            }
            Arrays.fill(sums, 0, band.count(), 0);
        }
        super.addSquaredErrors(elements, source, tile, band, decoded, sums);
    }

    private void transpose(Tensor source, Tile tile, int width) {
        if (tile.equals(transposedTile)) {
            return;
        }
        int room = tile.size() + COUNT * (width + COUNT);
        transposed = transposed.length < room ? new float[room] : transposed;
        Shuffles.Transposing transposing = Shuffles.transposing(loops);
        float[] values = values(source, tile);
        for (int first = 0; first < tile.size(); first += COUNT * width) {
            transposing.run(width, (tile.size() - first) / width, values, first, width, transposed, first, COUNT);
        }
        transposedTile = tile;
    }

    @Override
    public void dequantize(ElementRule elements, Tensor source, Tile tile, BandScales band, float[] values, int first) {
        if (canDecode(source, tile, values, first)) {
            int run = Runs.lengthIn(tile, band);
            runs.take(elements, tile, run, band, false, true);
            if (decode(source, tile, elements.resolved.zeroPoint, run, values, first) < INFINITY) {
                return;
            }
        }
        super.dequantize(elements, source, tile, band, values, first);
    }

    @Override
    public void tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        errors = errors == null ? new Errors(length, loops) : errors;
        if (errors.tally(reference, test, size, firstIndex, tally)) {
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
        if (!errors.tally(finiteReference, finiteTest, size, firstIndex, tally)) {
            super.tally(finiteReference, finiteTest, size, firstIndex, tally);
        }
    }
}
