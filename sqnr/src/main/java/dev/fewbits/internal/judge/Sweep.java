package dev.fewbits.internal.judge;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Function;

/** Every element of an output held against a replay. */
public final class Sweep {
    private static final int SUSPECTS = 64;

    private record Suspect(long index, double excess) {}

    private static final Comparator<Suspect> MILDEST_FIRST = Comparator.comparingDouble(Suspect::excess)
            .thenComparing(Comparator.comparingLong(Suspect::index).reversed());

    /** Takes each element that the replay says something about. */
    public interface Listener {
        Listener NONE = (_, _, _, _, _) -> {};

        void add(int row, int column, double expected, double actual, boolean bad);
    }

    private final Listener errors;
    private boolean hasBadNonFinite;
    private final PriorityQueue<Suspect> suspects = new PriorityQueue<>(MILDEST_FIRST);
    private double leastSuspect;
    private long predicted;
    private long tight;
    private long unbounded;

    public Sweep(Dump dump, Function<Patch, Windows> windows, Listener errors) {
        this.errors = errors;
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
                hasBadNonFinite |= !Double.isFinite(actual);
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

    public boolean passes() {
        return suspects.isEmpty();
    }

    public boolean hasBadNonFinite() {
        return hasBadNonFinite;
    }

    /** The elements that the replay says something about. */
    public long predicted() {
        return predicted;
    }

    /** Whether some element could not be made 5% larger and still pass. */
    public boolean isTight() {
        return tight > 0;
    }

    /** The elements that pass whatever they hold, since their sums may overflow f32. */
    public long unbounded() {
        return unbounded;
    }

    /** The bad elements that are furthest out, in units of their bounds, the worst first. */
    public List<Long> worst() {
        return suspects.stream()
                .sorted(MILDEST_FIRST.reversed())
                .map(Suspect::index)
                .toList();
    }
}
