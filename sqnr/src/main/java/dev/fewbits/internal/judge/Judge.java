package dev.fewbits.internal.judge;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The one test of whether a replay reproduces an output, for the right replay and for faulty ones alike. */
public final class Judge {
    /** Up to so many products, replaying a model on every element takes about a second. */
    public static final double CHEAP = 0x1p29;

    /** How a replay passed: {@code checked} elements are as it says. */
    public record Fit(Arithmetic arithmetic, long checked, String how) {}

    public final Dump dump;
    public final Sample sample;
    private final double budget;
    private final List<Arithmetic> anyOrder;

    /** @param budget the products up to which a model is replayed on every element */
    public Judge(Dump dump, double budget) {
        this.dump = dump;
        this.budget = budget;
        sample = new Sample(dump);
        anyOrder = Arithmetic.anyOrder(dump.gemm);
    }

    public boolean checksEveryElement() {
        return Double.isInfinite(budget);
    }

    public boolean replaysEveryElement() {
        return dump.products() <= budget;
    }

    /** The arithmetics under which the replay gives the sample, found as they are asked for. */
    public Stream<Arithmetic> onSample(Replay replay) {
        NarrowSum narrow = replay.narrowSum();
        if (narrow != null) {
            return Stream.of(anyOrder.getFirst()).filter(_ -> narrow.admitsAll(dump, replay, sample.patch()));
        }
        List<Trial> trials = sample.stages().stream()
                .map(patch -> new Trial(dump, replay, patch))
                .toList();
        return Stream.concat(anyOrder.stream(), Arithmetic.narrow(dump.gemm, replay).stream())
                .filter(each -> trials.stream().allMatch(trial -> trial.passes(each)));
    }

    /** A fit that rests on the sample alone. */
    public Fit sampled(Replay replay, Arithmetic arithmetic) {
        return fit(replay, arithmetic, predicted(replay, sample.patch()));
    }

    /**
     * Holds the whole output against a replay that has passed on the sample. The bound is applied to every element. A
     * model is replayed on every element where that is cheap or asked for, and otherwise on those that are furthest
     * from their exact values, so that no element that it leaves out is further off than some that it accounts for.
     */
    public Optional<Fit> confirm(Replay replay, Arithmetic arithmetic, Optional<Sweep> known) {
        NarrowSum narrow = replay.narrowSum();
        boolean modelled = narrow != null || arithmetic.accumulator() != null;
        if (modelled && replaysEveryElement()) {
            return narrow == null
                    ? whole(replay, arithmetic)
                    : Optional.of(fit(replay, arithmetic, dump.size()))
                            .filter(_ -> Patch.covering(dump).stream()
                                    .allMatch(patch -> narrow.admitsAll(dump, replay, patch)));
        }
        if (!modelled) {
            return whole(replay, arithmetic);
        }
        Sweep sweep = known.orElseGet(() -> sweep(replay, new Arithmetic(arithmetic.dequantized(), null)));
        Patch worst = sample.through(sweep.worst());
        boolean passes = sweep.passes()
                || (narrow == null
                        ? new Trial(dump, replay, worst).passes(arithmetic)
                        : narrow.admitsAll(dump, replay, worst));
        if (!passes) {
            sample.learn(sweep.worst());
            return Optional.empty();
        }
        long checked = predicted(replay, sample.patch()) + predicted(replay, worst.without(sample.patch()));
        return Optional.of(fit(replay, arithmetic, checked));
    }

    private Optional<Fit> whole(Replay replay, Arithmetic arithmetic) {
        Sweep sweep = sweep(replay, arithmetic);
        if (!sweep.passes()) {
            sample.learn(sweep.worst());
            return Optional.empty();
        }
        return Optional.of(fit(replay, arithmetic, sweep.predicted()));
    }

    private Fit fit(Replay replay, Arithmetic arithmetic, long checked) {
        return new Fit(arithmetic, checked, replay.narrowSum() == null ? arithmetic.passing() : "step by step");
    }

    private static long predicted(Replay replay, Patch patch) {
        return predicted(replay, patch.elements());
    }

    private static long predicted(Replay replay, List<Patch.Cell> cells) {
        return cells.stream()
                .filter(cell -> replay.predicts(cell.row(), cell.column()))
                .count();
    }

    public Sweep sweep(Replay replay, Arithmetic arithmetic) {
        return sweep(replay, arithmetic, Sweep.Listener.NONE);
    }

    public Sweep sweep(Replay replay, Arithmetic arithmetic, Sweep.Listener listener) {
        boolean quick = arithmetic.accumulator() == null
                && !replaysEveryElement()
                && !dump.sumsAreExact
                && replay.a().walk().length() >= Estimates.LEAST_QUICK_DEPTH;
        return new Sweep(
                dump,
                patch -> quick
                        ? Windows.anyOrder(dump, replay, arithmetic.dequantized(), patch, Estimates::quick)
                        : windows(replay, arithmetic, patch).orElseThrow(),
                listener);
    }

    public Optional<Windows> windows(Replay replay, Arithmetic arithmetic, Patch patch) {
        return new Trial(dump, replay, patch).windows(arithmetic);
    }
}
