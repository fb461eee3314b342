package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Windows;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import java.util.stream.IntStream;

/** Reads off an output the one permutation by which the results of every tile have changed places, if there is one. */
final class TilePermutation {
    private static final int MOST_TILES = 16;
    private static final int LEAST_TILES = 2;

    /** Results this far apart, relative to their size, are not the same under any accumulator. */
    private static final double FAR = 0.2;

    private TilePermutation() {}

    /** For each position in a tile, where its result is stored. It is a guess, to be tested on the whole output. */
    static Optional<int[]> find(Dump dump, int height, int width) {
        int across = Math.min(dump.n / width, Math.max(MOST_TILES / (dump.m / height), 4));
        int down = Math.min(dump.m / height, MOST_TILES / across);
        if (across * down < LEAST_TILES || Math.max(down * height, across * width) > Patch.longestSide(dump)) {
            return Optional.empty();
        }
        Patch patch = new Patch(
                IntStream.range(0, down * height).toArray(),
                IntStream.range(0, across * width).toArray());
        Windows right = Windows.right(dump, patch);
        double[][] expected = new double[height * width][across * down];
        double[][] actual = new double[height * width][across * down];
        for (int i = 0; i < patch.size(); i++) {
            int at = patch.row(i) % height * width + patch.column(i) % width;
            int tile = patch.row(i) / height * across + patch.column(i) / width;
            expected[at][tile] = right.stored(i);
            actual[at][tile] = right.actual(i);
        }
        return match(expected, actual).filter(TilePermutation::isOfLanes);
    }

    private static Optional<int[]> match(double[][] expected, double[][] actual) {
        int[] places = new int[expected.length];
        BitSet taken = new BitSet();
        double typical = Arrays.stream(expected)
                .mapToDouble(values -> distance(values, new double[values.length]))
                .average()
                .orElseThrow();
        for (int at = 0; at < places.length; at++) {
            int best = taken.get(at) ? -1 : at;
            double least = best < 0 ? Double.POSITIVE_INFINITY : distance(expected[at], actual[at]);
            for (int place = taken.nextClearBit(0);
                    least > 0 && place < places.length;
                    place = taken.nextClearBit(place + 1)) {
                double distance = distance(expected[at], actual[place]);
                if (distance < least) {
                    least = distance;
                    best = place;
                }
            }
            if (!(least <= FAR * typical)) {
                return Optional.empty();
            }
            places[at] = best;
            taken.set(best);
        }
        return Optional.of(places);
    }

    /**
     * Lane layouts deal out the bits of an index, so one mistaken for another is linear in those bits, up to an exchange
     * of halves. Rotations, reversals and shuffles are not.
     */
    private static boolean isOfLanes(int[] places) {
        return Integer.bitCount(places[0]) <= 1
                && IntStream.range(0, places.length).anyMatch(at -> places[at] != at)
                && IntStream.range(1, places.length)
                        .allMatch(at -> places[at] == (places[at & -at] ^ places[at & (at - 1)] ^ places[0]));
    }

    private static double distance(double[] some, double[] others) {
        double sum = 0;
        for (int i = 0; i < some.length; i++) {
            sum += Math.abs(some[i] - others[i]);
        }
        return sum;
    }
}
