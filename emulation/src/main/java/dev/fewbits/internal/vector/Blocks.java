package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.MIN;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.Tile;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * The only kernels that know about blocks: one gathers each block's range, the other gives each element its block's
 * number. Both see a tile as spans, in which every {@code run} elements belong to the next block.
 */
final class Blocks {
    private Blocks() {}

    /** The elements after which the sequence of blocks starts anew. */
    private static int span(Tile tile, BandScales band) {
        boolean rowsContinue = band.grid.blockRows() == 1 && tile.columns() % band.grid.blockColumns() == 0;
        return rowsContinue || band.count() == 1 ? tile.size() : tile.columns();
    }

    private static int run(BandScales band) {
        return band.count() == 1 ? Tile.CAPACITY : (int) Math.min(band.grid.blockColumns(), Tile.CAPACITY);
    }

    /** The elements at the start of a span that end a block begun in an earlier tile. */
    private static int lead(Tile tile, BandScales band) {
        long begun = band.count() == 1 ? 0 : tile.column() % band.grid.blockColumns();
        return begun == 0 ? 0 : (int) Math.min(band.grid.blockColumns() - begun, tile.columns());
    }

    static void scan(float[] values, Tile tile, boolean signed, BandScales band, int[] scratch) {
        int span = span(tile, band);
        int run = run(band);
        int lead = lead(tile, band);
        for (int start = 0, row = 0; start < tile.size(); start += span, row++) {
            int block = band.entryOf(tile.row() + row, tile.column());
            if (lead > 0) {
                scanRuns(values, start, lead, 1, signed, band, block++);
            }
            int runs = (span - lead) / run;
            int end = lead + runs * run;
            if (run > 1 && ShortBlocks.scans(run, runs)) {
                ShortBlocks.scan(values, start + lead, run, runs, signed, band, block, scratch);
            } else {
                scanRuns(values, start + lead, run, runs, signed, band, block);
            }
            if (end < span) {
                scanRuns(values, start + end, span - end, 1, signed, band, block + runs);
            }
        }
    }

    private static void scanRuns(
            float[] values, int start, int run, int runs, boolean signed, BandScales band, int block) {
        int magnitudeMask = signed ? -1 : MAGNITUDE;
        if (run == 1) {
            int whole = runs - runs % COUNT;
            scanSingles(values, start, whole, magnitudeMask, band.low, band.high, block);
            scanShortRuns(values, start + whole, 1, runs - whole, magnitudeMask, band, block + whole);
        } else if (run < COUNT) {
            scanShortRuns(values, start, run, runs, magnitudeMask, band, block);
        } else if (signed) {
            scanRanges(values, start, run, runs, band.low, band.high, block);
        } else if (run <= 2 * COUNT) {
            scanMagnitudePairs(values, start, run, runs, band.high, block);
        } else if (run == 4 * COUNT) {
            scanMagnitudeQuads(values, start, runs, band.high, block);
        } else {
            scanMagnitudes(values, start, run, runs, band.high, block);
        }
    }

    private static void scanShortRuns(
            float[] values, int start, int run, int runs, int mask, BandScales band, int block) {
        for (int r = 0, i = start; r < runs; r++) {
            int low = band.low[block + r];
            int high = band.high[block + r];
            for (int end = i + run; i < end; i++) {
                int key = BandScales.key(Float.intBitsToFloat(Float.floatToRawIntBits(values[i]) & mask));
                low = Math.min(low, key);
                high = Math.max(high, key);
            }
            band.low[block + r] = low;
            band.high[block + r] = high;
        }
    }

    private static void scanSingles(float[] values, int start, int count, int mask, int[] low, int[] high, int block) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector bits = FloatVector.fromArray(FLOATS, values, start + i)
                    .reinterpretAsInts()
                    .and(mask);
            IntVector key = bits.lanewise(XOR, bits.lanewise(ASHR, 31).and(MAGNITUDE));
            IntVector.fromArray(INTS, high, block + i).max(key).intoArray(high, block + i);
            if (mask < 0) {
                IntVector.fromArray(INTS, low, block + i).min(key).intoArray(low, block + i);
            }
        }
    }

    // An MX block on AVX2. With a constant stride the JIT checks bounds outside the loop.
    private static void scanMagnitudeQuads(float[] values, int start, int runs, int[] high, int block) {
        for (int r = 0; r < runs; r++) {
            int at = start + r * 4 * COUNT;
            IntVector a = FloatVector.fromArray(FLOATS, values, at).reinterpretAsInts();
            IntVector b = FloatVector.fromArray(FLOATS, values, at + COUNT).reinterpretAsInts();
            IntVector c = FloatVector.fromArray(FLOATS, values, at + 2 * COUNT).reinterpretAsInts();
            IntVector d = FloatVector.fromArray(FLOATS, values, at + 3 * COUNT).reinterpretAsInts();
            IntVector largest =
                    a.and(MAGNITUDE).max(b.and(MAGNITUDE)).max(c.and(MAGNITUDE).max(d.and(MAGNITUDE)));
            high[block + r] = Math.max(high[block + r], largest.reduceLanes(MAX));
        }
    }

    // In these three the last vector of a run may overlap the one before it, which a maximum does not mind.
    private static void scanMagnitudePairs(float[] values, int start, int run, int runs, int[] high, int block) {
        for (int r = 0; r < runs; r++) {
            int at = start + r * run;
            IntVector first = FloatVector.fromArray(FLOATS, values, at)
                    .reinterpretAsInts()
                    .and(MAGNITUDE);
            IntVector last = FloatVector.fromArray(FLOATS, values, at + run - COUNT)
                    .reinterpretAsInts()
                    .and(MAGNITUDE);
            high[block + r] = Math.max(high[block + r], first.max(last).reduceLanes(MAX));
        }
    }

    private static void scanMagnitudes(float[] values, int start, int run, int runs, int[] high, int block) {
        for (int r = 0; r < runs; r++) {
            int last = start + (r + 1) * run - COUNT;
            IntVector largest = FloatVector.fromArray(FLOATS, values, last)
                    .reinterpretAsInts()
                    .and(MAGNITUDE);
            for (int i = start + r * run; i < last; i += COUNT) {
                largest = FloatVector.fromArray(FLOATS, values, i)
                        .reinterpretAsInts()
                        .and(MAGNITUDE)
                        .max(largest);
            }
            high[block + r] = Math.max(high[block + r], largest.reduceLanes(MAX));
        }
    }

    private static void scanRanges(float[] values, int start, int run, int runs, int[] low, int[] high, int block) {
        for (int r = 0; r < runs; r++) {
            int last = start + (r + 1) * run - COUNT;
            IntVector lastBits = FloatVector.fromArray(FLOATS, values, last).reinterpretAsInts();
            IntVector highest =
                    lastBits.lanewise(XOR, lastBits.lanewise(ASHR, 31).and(MAGNITUDE));
            IntVector lowest = highest;
            for (int i = start + r * run; i < last; i += COUNT) {
                IntVector bits = FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts();
                IntVector key = bits.lanewise(XOR, bits.lanewise(ASHR, 31).and(MAGNITUDE));
                highest = key.max(highest);
                lowest = key.min(lowest);
            }
            low[block + r] = Math.min(low[block + r], lowest.reduceLanes(MIN));
            high[block + r] = Math.max(high[block + r], highest.reduceLanes(MAX));
        }
    }

    /** Whether every vector of a tile lies within one block. */
    static boolean holdWholeVectors(Tile tile, BandScales band) {
        return band.count() == 1
                || (run(band) % COUNT == 0
                        && lead(tile, band) % COUNT == 0
                        && (tile.rows() == 1 || tile.columns() % COUNT == 0));
    }

    /** Where blocks {@link #holdWholeVectors}, gives each vector its block's number. Returns the bits of the largest magnitude. */
    static int spreadPerVector(float[] perBlock, Tile tile, BandScales band, float[] perVector) {
        int span = (span(tile, band) + COUNT - 1) / COUNT;
        int run = run(band) / COUNT;
        int lead = lead(tile, band) / COUNT;
        int vectors = (tile.size() + COUNT - 1) / COUNT;
        for (int start = 0, row = 0; start < vectors; start += span, row++) {
            int block = band.entryOf(tile.row() + row, tile.column());
            if (lead > 0) {
                spreadRuns(perBlock, block++, perVector, start, lead, 1);
            }
            int runs = (span - lead + run - 1) / run;
            if (run == 1) {
                System.arraycopy(perBlock, block, perVector, start + lead, runs);
            } else if (ShortBlocks.spreads(run)) {
                ShortBlocks.spread(perBlock, block, perVector, start + lead, run, runs);
            } else if (run <= 2 * COUNT) {
                spreadPairs(perBlock, block, perVector, start + lead, run, runs);
            } else if (runs > 0) {
                spreadRuns(perBlock, block, perVector, start + lead, run, runs - 1);
                int last = lead + (runs - 1) * run;
                spreadRuns(perBlock, block + runs - 1, perVector, start + last, span - last, 1);
            }
        }
        Floats.clearTail(perVector, vectors);
        return Floats.largestMagnitude(perVector, vectors);
    }

    /** Copies each block's number to its elements. Every write may run on, since the next one covers the excess. */
    static void spread(float[] perBlock, Tile tile, BandScales band, float[] perElement) {
        int span = span(tile, band);
        int run = run(band);
        int lead = lead(tile, band);
        for (int start = 0, row = 0; start < tile.size(); start += span, row++) {
            int block = band.entryOf(tile.row() + row, tile.column());
            if (run == 1) {
                System.arraycopy(perBlock, block, perElement, start, span);
                continue;
            }
            if (lead > 0) {
                spreadRuns(perBlock, block++, perElement, start, lead, 1);
            }
            int runs = (span - lead) / run;
            int end = lead + runs * run;
            if (ShortBlocks.spreads(run)) {
                ShortBlocks.spread(perBlock, block, perElement, start + lead, run, runs);
            } else if (run <= 2 * COUNT) {
                spreadPairs(perBlock, block, perElement, start + lead, run, runs);
            } else {
                spreadRuns(perBlock, block, perElement, start + lead, run, runs);
            }
            if (end < span) {
                spreadRuns(perBlock, block + runs, perElement, start + end, span - end, 1);
            }
        }
    }

    private static void spreadPairs(float[] perBlock, int block, float[] perElement, int start, int run, int runs) {
        for (int r = 0; r < runs; r++) {
            FloatVector number = FloatVector.broadcast(FLOATS, perBlock[block + r]);
            number.intoArray(perElement, start + r * run);
            if (run > COUNT) {
                number.intoArray(perElement, start + r * run + COUNT);
            }
        }
    }

    private static void spreadRuns(float[] perBlock, int block, float[] perElement, int start, int run, int runs) {
        for (int r = 0; r < runs; r++) {
            FloatVector number = FloatVector.broadcast(FLOATS, perBlock[block + r]);
            for (int i = start + r * run; i < start + (r + 1) * run; i += COUNT) {
                number.intoArray(perElement, i);
            }
        }
    }
}
