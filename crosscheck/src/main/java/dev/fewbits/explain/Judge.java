package dev.fewbits.explain;

import dev.fewbits.gemm.Gemm;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The one test of whether a replay reproduces an output, for the right replay and for faulty ones alike. */
final class Judge {
    /** Up to so many products, replaying a model on every element takes about a second. */
    private static final double CHEAP = 0x1p29;

    /** How a replay passed: {@code checked} elements are as it says. */
    record Fit(Arithmetic arithmetic, long checked, String how) {}

    final Dump dump;
    final Sample sample;
    private final boolean everyElement;
    private final List<Arithmetic> anyOrder;

    Judge(Dump dump, boolean everyElement) {
        this.dump = dump;
        this.everyElement = everyElement;
        sample = new Sample(dump);
        anyOrder = Arithmetic.anyOrder(dump.gemm);
    }

    boolean checksEveryElement() {
        return everyElement;
    }

    boolean replaysEveryElement() {
        return everyElement || dump.products() <= CHEAP;
    }

    /** The arithmetics under which the replay gives the sample, found as they are asked for. */
    Stream<Arithmetic> onSample(Replay replay) {
        NarrowSum narrow = replay.narrowSum();
        if (narrow != null) {
            return Stream.of(anyOrder.getFirst()).filter(_ -> narrow.admitsAll(dump, replay, sample.patch()));
        }
        Trial corner = new Trial(replay, sample.corner());
        Trial wide = new Trial(replay, sample.patch());
        return Stream.concat(anyOrder.stream(), Arithmetic.narrow(dump.gemm, replay).stream())
                .filter(each -> corner.passes(each) && wide.passes(each));
    }

    /** A fit that rests on the sample alone. */
    Fit sampled(Replay replay, Arithmetic arithmetic) {
        return fit(replay, arithmetic, predicted(replay, sample.patch()));
    }

    /**
     * Holds the whole output against a replay that has passed on the sample. The bound is applied to every element. A
     * model is replayed on every element where that is cheap or asked for, and otherwise on those that are furthest
     * from their exact values, so that no element that it leaves out is further off than some that it accounts for.
     */
    Optional<Fit> confirm(Replay replay, Arithmetic arithmetic, Optional<Sweep> known) {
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
                        ? new Trial(replay, worst).passes(arithmetic)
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

    Sweep sweep(Replay replay, Arithmetic arithmetic) {
        return new Sweep(dump, patch -> windows(replay, arithmetic, patch).orElseThrow());
    }

    Optional<Windows> windows(Replay replay, Arithmetic arithmetic, Patch patch) {
        return new Trial(replay, patch).windows(arithmetic);
    }

    /** A replay on a patch, which gathers its operands once for all the models that are tried. */
    private final class Trial {
        private final Replay replay;
        private final Patch patch;
        private Optional<Gemm> product = Optional.empty();
        private Optional<Windows> bounds = Optional.empty();

        Trial(Replay replay, Patch patch) {
            this.replay = replay;
            this.patch = patch;
        }

        boolean passes(Arithmetic arithmetic) {
            return windows(arithmetic).filter(Windows::admitAll).isPresent();
        }

        Optional<Windows> windows(Arithmetic arithmetic) {
            if (!arithmetic.dequantized().equals(dump.gemm.dequantizedFormat())) {
                return Optional.of(Windows.anyOrder(dump, replay, arithmetic.dequantized(), patch));
            }
            bounds = bounds.or(() -> Optional.of(Windows.anyOrder(dump, replay, arithmetic.dequantized(), patch)));
            if (arithmetic.accumulator() == null) {
                return bounds;
            }
            product = product.or(() -> Optional.of(Arithmetic.product(dump, replay, patch)));
            return product.flatMap(arithmetic::applyTo)
                    .map(request -> bounds.orElseThrow()
                            .around(Windows.exactly(dump, replay, patch, request), arithmetic.sums(replay)));
        }
    }
}
