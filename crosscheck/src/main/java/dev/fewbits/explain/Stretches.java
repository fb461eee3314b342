package dev.fewbits.explain;

import dev.fewbits.internal.judge.Words;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** Puts a set of rows or columns into words: as runs, or by its period. */
final class Stretches {
    private static final int LONGEST_PERIOD = 256;

    private Stretches() {}

    static String describe(BitSet set, int length, String noun) {
        String share = Words.share(set.cardinality(), length, noun);
        if (set.isEmpty() || set.cardinality() == length) {
            return share;
        }
        for (int period = 2; period <= LONGEST_PERIOD && 2 * period <= length; period *= 2) {
            if (repeats(set, length, period)) {
                return share + ": " + runs(set.get(0, period)) + " of every " + period;
            }
        }
        return share + ": " + runs(set);
    }

    private static boolean repeats(BitSet set, int length, int period) {
        return IntStream.range(period, length).allMatch(i -> set.get(i) == set.get(i - period));
    }

    private static String runs(BitSet set) {
        List<String> runs = new ArrayList<>();
        for (int from = set.nextSetBit(0); from >= 0; from = set.nextSetBit(set.nextClearBit(from))) {
            int last = set.nextClearBit(from) - 1;
            runs.add(from == last ? Integer.toString(from) : from + "-" + last);
        }
        return Words.list(runs, "and");
    }
}
