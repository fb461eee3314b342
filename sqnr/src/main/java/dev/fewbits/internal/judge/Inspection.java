package dev.fewbits.internal.judge;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Supplier;

/** The elements of an output held against a replay: each against its bound, and then all of them together. */
public final class Inspection {
    /** What the elements show. */
    public enum Outcome {
        PASSED,
        /** They pass, but so would those of a wrong kernel. */
        BLIND,
        /** No test fails, but the errors are larger than those of any right kernel that was run. */
        DOUBTFUL,
        FAILED
    }

    /** Takes each element that the replay says something about. */
    public interface Listener {
        Listener NONE = (_, _, _, _, _) -> {};

        void add(int row, int column, double expected, double actual, boolean bad);

        /** This listener for a matrix that starts at the given row of its output. */
        default Listener fromRow(int top) {
            return top == 0
                    ? this
                    : (row, column, expected, actual, bad) -> add(top + row, column, expected, actual, bad);
        }
    }

    private static final int SUSPECTS = 64;

    /** Scaling rounds a few times, the same way in every element, so the tests of the whole output leave that out. */
    private static final double FREE = 3 * Estimates.UNIT;

    /** Errors with this much more energy than the coarsest peer's are in doubt. With what is free, it is under 1 dB. */
    private static final double DOUBTFUL = 1.15;

    /** Bounds that pass an output this far off have tested nothing. */
    private static final double BLIND = 0.005;

    private record Suspect(long index, double excess) {}

    private static final Comparator<Suspect> MILDEST_FIRST = Comparator.comparingDouble(Suspect::excess)
            .thenComparing(Comparator.comparingLong(Suspect::index).reversed());

    private final Dump dump;
    private final Tally tally = new Tally();
    private final PriorityQueue<Suspect> suspects = new PriorityQueue<>(MILDEST_FIRST);
    private final List<String> objections = new ArrayList<>();
    private String firstBad = "";
    private double leastSuspect;
    private long predicted;
    private long bad;
    private long misrounded;
    private long unbounded;
    private boolean hasBadNonFinite;
    private boolean doubtful;
    private double signal;
    private double noise;

    /** The weighed squares of the distances from the real values: of the output, and of the correctly rounded one. */
    private double energy;

    private double leastEnergy;

    Inspection(Dump dump) {
        this.dump = dump;
    }

    void add(Windows windows, Listener listener) {
        int i = 0;
        for (int row : windows.patch.rows()) {
            for (int column : windows.patch.columns()) {
                if (windows.replay.predicts(row, column)) {
                    add(windows.replay, windows.estimates, i, row, column, listener);
                }
                i++;
            }
        }
    }

    private void add(Replay replay, Estimates estimates, int i, int row, int column, Listener listener) {
        double actual = dump.actual(replay, row, column);
        double value = estimates.values()[i];
        double reach = estimates.reaches()[i];
        double stored = replay.stored(row, column, value);
        boolean isBad =
                actual != stored && !replay.admits(row, column, actual, value, estimates.below(i), estimates.above(i));
        double step = replay.step(value);
        double radius = estimates.radius(i);
        predicted++;
        listener.add(row, column, value, actual, isBad);
        if (isBad) {
            if (bad++ == 0) {
                firstBad = "[" + (dump.group.top() + row) + ", " + column + "]: expected " + Words.number(value) + " ± "
                        + Words.number(Math.max(estimates.below(i), estimates.above(i))) + ", got "
                        + Words.number(actual);
            }
            hasBadNonFinite |= !Double.isFinite(actual);
            double excess = (Math.abs(actual - value) - step / 2) / radius;
            suspect(
                    (long) row * dump.n + column,
                    2 + (Double.isNaN(excess) ? Double.POSITIVE_INFINITY : Math.abs(excess)));
        } else if (Double.isFinite(value) && Double.isInfinite(reach)) {
            unbounded++;
        } else if (Double.isFinite(actual - stored)) {
            signal += stored * stored;
            noise += (actual - stored) * (actual - stored) + FREE * FREE * reach * reach;
            if (reach > 0) {
                double free = FREE * reach;
                double error = actual == stored
                        ? 0
                        : actual > stored
                                ? Math.max(actual - replay.stored(row, column, value + free), 0)
                                : Math.min(actual - replay.stored(row, column, value - free), 0);
                tally.add(error, value, reach, radius, step);
                double least = (stored - value) / (radius + step);
                leastEnergy += least * least;
                energy += Math.pow(least + error / (radius + step), 2);
                if (error != 0) {
                    misrounded++;
                    suspect((long) row * dump.n + column, Math.min((Math.abs(actual - value) - step / 2) / radius, 1));
                }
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

    /** Applies the tests of the whole output, unless the single elements have settled the matter. */
    void testWholeOutput(Supplier<Peers> peers, double widening) {
        if (bad == 0 && misrounded > 0) {
            WholeOutputTests tests = new WholeOutputTests(tally, peers.get(), widening);
            objections.addAll(tests.objections(
                    dump.type.bits() == Short.SIZE
                            ? Words.share(misrounded, predicted, "result") + " are not the correctly rounded one"
                            : "errors are too large"));
            doubtful = energy > DOUBTFUL * (leastEnergy + tests.coarsest());
        }
    }

    public Outcome outcome() {
        if (bad > 0 || !objections.isEmpty()) {
            return Outcome.FAILED;
        }
        if (doubtful) {
            return Outcome.DOUBTFUL;
        }
        boolean saysNothing = dump.k > 0 && (signal == 0 || noise > BLIND * BLIND * signal);
        return unbounded > 0 || saysNothing ? Outcome.BLIND : Outcome.PASSED;
    }

    /** Whether it is blind only because no right result is a finite number other than zero. */
    boolean isBlank() {
        return outcome() == Outcome.BLIND && unbounded == 0 && signal == 0 && noise == 0;
    }

    /** Why the outcome is not {@link Outcome#PASSED}. */
    public String reason() {
        if (bad > 0) {
            return Words.share(bad, predicted, "element")
                    + (bad == 1 ? " is beyond its bound, at " : " are beyond their bounds, such as ")
                    + firstBad;
        }
        if (!objections.isEmpty()) {
            return String.join("; ", objections);
        }
        if (doubtful) {
            return "the errors are larger than those of any right kernel on these data, but too few or too small to prove a fault";
        }
        if (unbounded > 0) {
            return Words.count(unbounded, "element") + " may overflow f32 on the way, so that any value passes";
        }
        return isBlank()
                ? "every right result is zero, infinite or NaN, which most wrong kernels give too"
                : "the sums cancel so far that rounding hides the results, and a wrong output would pass too";
    }

    /** For an outcome that decides nothing, the data that would. */
    public String separatingInput() {
        if (doubtful) {
            return "Run Gaussian operands with an M and an N of 128 or more, at this K and at a K of 512.";
        }
        return unbounded > 0 || isBlank()
                ? "Run finite Gaussian operands of about 1, whose results lie well inside the output's range."
                : "Run independent Gaussian operands, whose sums do not cancel.";
    }

    /** The elements that are beyond their bounds. */
    public long bad() {
        return bad;
    }

    public boolean hasBadNonFinite() {
        return hasBadNonFinite;
    }

    /** The elements that the replay says something about. */
    public long predicted() {
        return predicted;
    }

    /** The elements that are furthest out, in units of their bounds, the worst first. */
    public List<Long> worst() {
        return suspects.stream()
                .sorted(MILDEST_FIRST.reversed())
                .map(Suspect::index)
                .toList();
    }
}
