package dev.fewbits.explain;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Function;

/** Every element of an output held against a replay. */
final class Sweep {
    private static final int SUSPECTS = 64;

    private record Suspect(long index, double excess) {}

    private static final Comparator<Suspect> MILDEST_FIRST = Comparator.comparingDouble(Suspect::excess)
            .thenComparing(Comparator.comparingLong(Suspect::index).reversed());

    final ErrorMap errors;
    private final PriorityQueue<Suspect> suspects = new PriorityQueue<>(MILDEST_FIRST);
    private double leastSuspect;
    private long predicted;
    private long tight;
    private long unbounded;

    Sweep(Dump dump, Function<Patch, Windows> windows) {
        errors = new ErrorMap(dump.output.shape());
        for (Patch patch : Patch.covering(dump)) {
            add(windows.apply(patch), dump.n);
        }
    }

    private void add(Windows windows, int n) {
        for (int i = 0; i < windows.patch.size(); i++) {
            if (!windows.predicts(i)) {
                continue;
            }
            int row = windows.patch.row(i);
            int column = windows.patch.column(i);
            double actual = windows.actual(i);
            double value = windows.value(i);
            boolean bad = !windows.admits(i, actual);
            predicted++;
            tight += windows.error(i) <= 0.024 * Math.abs(value) ? 1 : 0;
            unbounded += Double.isFinite(value) && Double.isInfinite(windows.error(i)) ? 1 : 0;
            errors.add(row, column, value, actual, bad);
            if (bad) {
                double excess = (Math.abs(actual - value) - windows.step(actual) / 2) / windows.error(i);
                suspect((long) row * n + column, Double.isNaN(excess) ? Double.POSITIVE_INFINITY : excess);
            }
        }
    }

    private void suspect(long index, double excess) {
        if (suspects.size() < SUSPECTS || excess > leastSuspect) {
            suspects.add(new Suspect(index, excess));
            if (suspects.size() > SUSPECTS) {
                suspects.remove();
            }
            leastSuspect = suspects.element().excess;
        }
    }

    boolean passes() {
        return errors.bad() == 0;
    }

    /** The elements that the replay says something about. */
    long predicted() {
        return predicted;
    }

    /** Whether some element could not be made 5% larger and still pass. */
    boolean isTight() {
        return tight > 0;
    }

    /** The elements that pass whatever they hold, since their sums may overflow f32. */
    long unbounded() {
        return unbounded;
    }

    /** The bad elements that are furthest out, in units of their bounds, the worst first. */
    List<Long> worst() {
        return suspects.stream()
                .sorted(MILDEST_FIRST.reversed())
                .map(Suspect::index)
                .toList();
    }
}
