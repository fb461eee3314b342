package dev.fewbits.explain.internal.search;

import dev.fewbits.internal.judge.Windows;
import java.util.stream.IntStream;

/**
 * How much an output speaks for one replay over a rival, in bits. Among hundreds of replays, one can fit a handful of
 * coarse elements by chance, and must not then be called the cause.
 */
final class Support {
    private static final double MARGIN = 5;
    private static final double MOST_FROM_ONE_ELEMENT = 20;

    /** Zero and NaN are what many faults give, so it is mostly their places that tell. */
    private static final double FROM_A_COMMON_VALUE = 2;

    private Support() {}

    static double needed(long replaysTried) {
        return log2((double) replaysTried) + MARGIN;
    }

    /** Both windows are on one patch, and the first admit the output. */
    static double of(Windows replay, Windows rival) {
        double bits = 0;
        int closer = 0;
        int nearer = 0;
        int further = 0;
        int common = 0;
        for (int i = 0; i < replay.patch.size(); i++) {
            if (!replay.predicts(i) || !rival.predicts(i)) {
                continue;
            }
            double actual = replay.actual(i);
            if (rival.rejects(i)) {
                double window = 2 * replay.error(i) + replay.step(actual);
                double odds = Math.abs(rival.actual(i) - rival.value(i)) / window;
                if (actual == 0 || !Double.isFinite(odds)) {
                    common++;
                } else {
                    bits += Math.clamp(log2(odds), 0.5, MOST_FROM_ONE_ELEMENT);
                }
            }
            closer += (actual == replay.stored(i) ? 1 : 0) - (rival.actual(i) == rival.stored(i) ? 1 : 0);
            double gained = Math.abs(rival.actual(i) - rival.stored(i)) - Math.abs(actual - replay.stored(i));
            nearer += gained > 0 ? 1 : 0;
            further += gained < 0 ? 1 : 0;
        }
        // By Hoeffding's inequality, for a fault too small to take any one element out of its bound.
        double fromTheirShare = nearer > 2 * further ? Math.pow(nearer - further, 2) / (2.0 * (nearer + further)) : 0;
        double fromTheirPlaces = common == 0 ? 0 : log2((double) replay.patch.size() / common);
        return bits + common * (FROM_A_COMMON_VALUE + fromTheirPlaces) + Math.max(closer / 2.0, fromTheirShare);
    }

    /** For a replay that gives single values and no windows: a bit for each element that is not the rival's. */
    static double against(Windows rival) {
        return Math.max(of(rival, rival), (double) IntStream.range(0, rival.patch.size())
                .filter(i -> rival.actual(i) != rival.stored(i))
                .count());
    }

    private static double log2(double value) {
        return Math.log(value) / Math.log(2);
    }
}
