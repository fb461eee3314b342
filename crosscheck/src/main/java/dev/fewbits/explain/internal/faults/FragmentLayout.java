package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.Replay;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Stores right values in the wrong places of each tile. */
final class FragmentLayout extends KnownFault {
    private static final int[][] PERIODS = {{16, 16}, {32, 32}, {1, 64}, {64, 1}, {1, 128}, {128, 1}};

    FragmentLayout() {
        super(
                "fragment-layout",
                "Store the accumulators by the lane layout of this chip's instruction and wave size.",
                "Make each exact result its own index: the output spells out the permutation.");
    }

    @Override
    void inGemm(Variants variants) {
        int m = variants.dump.m;
        int n = variants.dump.n;
        if (m > 1 && n > 1) {
            variants.add(
                    "the output is stored column-major",
                    replay -> replay.withPlaces(index -> index % n * m + index / n));
        }
        for (int side : new int[] {16, 32, 8, 4, 64, 128}) {
            if (side <= m && side <= n) {
                variants.rareIf(side != 16 && side != 32)
                        .add(
                                "each tile of " + side + "x" + side + " is stored transposed",
                                replay -> permuted(replay, side, side, at -> at % side * side + at / side, false));
            }
        }
        for (int[] period : PERIODS) {
            int height = Integer.highestOneBit(Math.min(period[0], m));
            int width = Integer.highestOneBit(Math.min(period[1], n));
            TilePermutation.find(variants.dump, height, width).ifPresent(places -> {
                long moved = IntStream.range(0, places.length)
                        .filter(at -> places[at] != at)
                        .count();
                for (boolean edgesToo : new boolean[] {false, true}) {
                    variants.rare()
                            .add(
                                    "in every tile of " + height + "x" + width + " the same " + moved
                                            + " results are right but out of place",
                                    replay -> permuted(replay, height, width, at -> places[at], edgesToo));
                }
            });
        }
    }

    /** @param edgesToo whether results in tiles that the edge cuts short move too, as far as they stay inside */
    private static Replay permuted(Replay replay, int height, int width, IntUnaryOperator place, boolean edgesToo) {
        int m = replay.a().rows();
        int n = replay.b().rows();
        return replay.withPlaces(index -> {
            int row = (int) (index / n);
            int column = (int) (index % n);
            int top = row - row % height;
            int left = column - column % width;
            int at = place.applyAsInt((row - top) * width + column - left);
            boolean moves =
                    edgesToo ? top + at / width < m && left + at % width < n : top + height <= m && left + width <= n;
            return moves ? (long) (top + at / width) * n + left + at % width : index;
        });
    }
}
