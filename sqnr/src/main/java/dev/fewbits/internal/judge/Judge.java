package dev.fewbits.internal.judge;

import dev.fewbits.internal.judge.Inspection.Outcome;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The one test of whether a replay reproduces an output, for the right replay and for faulty ones alike. */
public final class Judge {
    /** How a replay passed: {@code checked} elements are as it says. */
    public record Fit(Arithmetic arithmetic, long checked, String how) {}

    public final Dump dump;
    public final Sample sample;
    private final Arithmetic plain;
    private final List<Arithmetic> bounded;
    private double widening = 1;

    public Judge(Dump dump) {
        this.dump = dump;
        sample = new Sample(dump);
        plain = Arithmetic.plain(dump);
        bounded = Arithmetic.bounded(dump);
    }

    /**
     * Whether some right kernel gives the output. A sample chooses the arithmetics to try; the ruling rests on every
     * element.
     *
     * @param listener takes each element as it compares with its real value
     */
    public Ruling rule(Inspection.Listener listener) {
        Inspection first = inspect(dump.right, plain, listener);
        if (first.bad() > 0 && !dump.sumsAreExact) {
            widening = peers(dump.right, plain, first).widening();
            first = widening > 1 ? inspect(dump.right, plain, Inspection.Listener.NONE) : first;
        }
        Ruling ruling = new Ruling(this, plain, first);
        if (!ruling.isWrong()) {
            return ruling;
        }
        sample.learn(first.worst());
        List<Trial> trials = trials(dump.right);
        for (Arithmetic other : others()) {
            if (trials.stream().allMatch(trial -> trial.passes(other))) {
                Inspection next = inspect(dump.right, other, Inspection.Listener.NONE);
                ruling = better(ruling, new Ruling(this, other, next));
                if (!ruling.isWrong()) {
                    break;
                }
                sample.learn(next.worst());
                trials = trials(dump.right);
            }
        }
        return ruling;
    }

    private List<Arithmetic> others() {
        // The sums of a kit's exact case leave nothing to a model.
        return Stream.of(
                        bounded.subList(1, bounded.size()),
                        Arithmetic.narrow(dump, dump.right),
                        dump.sumsAreExact ? List.<Arithmetic>of() : Arithmetic.rare(dump))
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    private static Ruling better(Ruling known, Ruling next) {
        boolean closer = next.outcome() == known.outcome()
                && next.inspection().bad() < known.inspection().bad();
        return closer || next.outcome().compareTo(known.outcome()) < 0 ? next : known;
    }

    public Trial trial(Replay replay, Patch patch) {
        return new Trial(dump, replay, patch, widening);
    }

    /** Whether the arithmetic's accumulator, if it has one, takes the right operands. */
    public boolean canReplay(Arithmetic arithmetic) {
        return trial(dump.right, sample.corner(1)).windows(arithmetic).isPresent();
    }

    private List<Trial> trials(Replay replay) {
        return sample.stages().stream().map(patch -> trial(replay, patch)).toList();
    }

    /** The arithmetics under which the replay gives the sample, found as they are asked for. */
    public Stream<Arithmetic> onSample(Replay replay) {
        return onSample(replay, _ -> true);
    }

    /** Likewise, with only some of the chips' models. */
    public Stream<Arithmetic> onSample(Replay replay, Predicate<Arithmetic> models) {
        NarrowSum narrow = replay.narrowSum();
        if (narrow != null) {
            return Stream.of(plain).filter(_ -> narrow.admitsAll(dump, replay, sample.forLoops()));
        }
        List<Trial> trials = trials(replay);
        return Stream.concat(
                        bounded.stream(),
                        Arithmetic.narrow(dump, replay).stream().filter(models))
                .filter(each -> trials.stream().allMatch(trial -> trial.passes(each)))
                .filter(each -> each.accumulator() != null || passesTogether(replay, each, trials.getLast()));
    }

    private boolean passesTogether(Replay replay, Arithmetic arithmetic, Trial trial) {
        Inspection inspection = new Inspection(dump);
        inspection.add(trial.bounded(arithmetic), Inspection.Listener.NONE);
        return tested(inspection, replay, arithmetic).outcome() != Outcome.FAILED;
    }

    /**
     * The arithmetic that accounts for a good part of a wrong output, so that its own noise is not taken for the fault.
     * The sample takes in the elements that it leaves unexplained.
     */
    public Arithmetic closest() {
        Trial trial = trial(dump.right, sample.scatteredPatch());
        Arithmetic best = plain;
        long least = Math.min(
                trial.bounded(plain).rejected().size(), sample.scatteredPatch().size() * 3L / 4);
        for (Arithmetic other : Stream.concat(bounded.stream(), Arithmetic.narrow(dump, dump.right).stream())
                .toList()) {
            long rejected = least == 0
                    ? 0
                    : trial.windows(other)
                            .map(each -> (long) each.rejected().size())
                            .orElse(least);
            if (rejected < least) {
                least = rejected;
                best = other;
            }
        }
        if (!best.equals(plain)) {
            trial(dump.right, sample.patch())
                    .windows(best)
                    .map(Windows::rejected)
                    .ifPresent(sample::learn);
        }
        return best;
    }

    /** The fit of a faulty replay that has passed on the sample, resting on that alone. */
    public Fit sampled(Replay replay, Arithmetic arithmetic) {
        long predicted = (replay.narrowSum() == null ? sample.patch() : sample.forLoops())
                .elements().stream()
                        .filter(cell -> replay.predicts(cell.row(), cell.column()))
                        .count();
        return fit(replay, arithmetic, predicted);
    }

    /** Holds every element against a faulty replay that has passed on the sample. */
    public Optional<Fit> confirm(Replay replay, Arithmetic arithmetic) {
        NarrowSum narrow = replay.narrowSum();
        if (narrow != null) {
            return Optional.of(fit(replay, arithmetic, dump.size()))
                    .filter(_ ->
                            Patch.covering(dump).stream().allMatch(patch -> narrow.admitsAll(dump, replay, patch)));
        }
        Inspection inspection = inspect(replay, arithmetic, Inspection.Listener.NONE);
        if (inspection.outcome() == Outcome.FAILED) {
            sample.learn(inspection.worst());
            return Optional.empty();
        }
        return Optional.of(fit(replay, arithmetic, inspection.predicted()));
    }

    private Fit fit(Replay replay, Arithmetic arithmetic, long checked) {
        return new Fit(
                arithmetic, checked, replay.narrowSum() == null ? arithmetic.passing(dump.type) : "step by step");
    }

    /** Holds every element against a replay. The arithmetic's accumulator must have a model for its operands. */
    public Inspection inspect(Replay replay, Arithmetic arithmetic, Inspection.Listener listener) {
        Inspection inspection = new Inspection(dump);
        for (Patch patch : Patch.covering(dump)) {
            inspection.add(trial(replay, patch).windows(arithmetic).orElseThrow(), listener);
        }
        return arithmetic.accumulator() == null ? tested(inspection, replay, arithmetic) : inspection;
    }

    private Inspection tested(Inspection inspection, Replay replay, Arithmetic arithmetic) {
        inspection.testWholeOutput(() -> peers(replay, arithmetic, inspection), widening);
        return inspection;
    }

    private Peers peers(Replay replay, Arithmetic arithmetic, Inspection inspection) {
        return new Peers(dump, replay, arithmetic, sample.forPeers(inspection.worst()));
    }
}
