package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import java.util.ArrayList;
import java.util.List;
import jdk.incubator.vector.VectorSpecies;

/**
 * A register tile of GEMM: some rows by some vectors. Each lane is another output, so every output's products are added in
 * the order of k. The JIT may load all of a step's operands first, so they and the accumulators must fit the registers
 * together: a spill halves the speed.
 *
 * @param width the lanes of a panel
 * @param window the columns of the rows that are decoded at once
 * @param longestPiece so many k of a panel stay in the first-level cache while every row passes
 */
record FmaLoop(int rows, int vectors, boolean inDoubles, int width, int window, int longestPiece)
        implements Loops.Plan {
    /** Its longest piece is a multiple of each chip's span. */
    static final FmaLoop WIDE = new FmaLoop(4, 2, false, 2 * COUNT, 512, 256);

    /** For the 32 registers of AVX-512, where a broadcast costs as much as a multiply-add. */
    static final FmaLoop BROAD = new FmaLoop(6, 4, false, 4 * COUNT, 512, 128);

    /** For an operand with no more rows than a vector has lanes. */
    static final FmaLoop THIN = new FmaLoop(6, 1, false, COUNT, 2048, 1024);

    /** In double the products are exact. */
    static final FmaLoop EXACT = new FmaLoop(4, 2, true, 2 * COUNT, 512, 256);

    private static final int TRIAL_PRODUCTS = 16;

    interface Multiply {
        /** Adds {@code count} products to each sum. It runs past the last row, and those sums are never read. */
        int run(int count, float[] rows, int first, int height, float[] panel, int from, OutputTile tile);
    }

    /** Not a power of two, or all rows would compete for the same cache sets. */
    int stride() {
        return window + 16;
    }

    /** The warm-up may write to {@code scratch}. */
    BlockTask.Kernel kernel(RowBlock some, OutputTile scratch) {
        Multiply loop = some.loops.rehearsed(
                Multiply.class,
                this,
                each -> each.run(
                        TRIAL_PRODUCTS, some.values, 0, 2 * rows, new float[TRIAL_PRODUCTS * width], 0, scratch));
        return (block, first, panel, from, count, tile) ->
                loop.run(count, block.values, first, block.rows, panel.values, from * width, tile);
    }

    @Override
    public Value write(Code code, Value count) {
        Value left = code.parameter();
        Value first = code.parameter();
        Value height = code.parameter();
        Value panel = code.parameter();
        Value from = code.parameter();
        Value tile = code.parameter();
        Value sums = inDoubles ? tile.field(double[].class, "wideSums") : tile.field(float[].class, "sums");
        VectorSpecies<?> species = inDoubles ? Lanes.DOUBLES : Lanes.FLOATS;
        int lanes = species.length();
        code.repeat(
                code.of(width),
                vectors * lanes,
                lane -> code.repeat(height, rows, top -> {
                    List<Value> places = new ArrayList<>();
                    for (int i = 0; i < rows * vectors; i++) {
                        places.add(top.times(width).plus(lane).plus(i / vectors * width + i % vectors * lanes));
                    }
                    List<Vec> totals = places.stream()
                            .map(place -> sums.load(place).variable())
                            .toList();
                    Value start = first.plus(top.times(stride())).kept();
                    Value origin = from.plus(lane).plus(start.times(-width)).kept();
                    code.repeat(start, start.plus(count), 1, k -> {
                        List<Vec> right = new ArrayList<>();
                        for (int vector = 0; vector < vectors; vector++) {
                            Value at = origin.plus(k.times(width)).plus(vector * lanes);
                            right.add(inDoubles ? panel.loadDoubles(at) : panel.load(at));
                        }
                        for (int row = 0; row < rows; row++) {
                            Vec value = left.at(k.plus(row * stride())).broadcast(species);
                            for (int vector = 0; vector < vectors; vector++) {
                                Vec total = totals.get(row * vectors + vector);
                                total.set(value.fma(right.get(vector), total));
                            }
                        }
                    });
                    for (int i = 0; i < totals.size(); i++) {
                        totals.get(i).store(sums, places.get(i));
                    }
                }));
        return count;
    }
}
