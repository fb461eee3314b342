package dev.fewbits.explain;

import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.search.FaultSearch;
import dev.fewbits.explain.internal.search.Support;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Decoding;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Judge.Fit;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Sweep;
import dev.fewbits.internal.judge.Trial;
import dev.fewbits.internal.judge.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The verdict on one product: first whether it is right, and only then why not. */
final class GemmDiagnosis {
    private final Dump dump;
    private final Judge judge;
    private final ErrorMap errors;
    private final List<String> notes = new ArrayList<>();

    GemmDiagnosis(Dump dump, double budget) {
        this.dump = dump;
        judge = new Judge(dump, budget);
        errors = new ErrorMap(dump.output.shape());
    }

    Diagnosis run() {
        Arithmetic plain = Arithmetic.anyOrder(dump.gemm).getFirst();
        Sweep sweep = judge.sweep(dump.right, plain, errors::add);
        if (sweep.passes()) {
            return correct(new Fit(plain, dump.size(), plain.passing()), sweep);
        }
        judge.sample.learn(sweep.worst());
        Optional<Fit> fit = judge.onSample(dump.right)
                .flatMap(each -> judge.confirm(dump.right, each, Optional.of(sweep)).stream())
                .findFirst();
        return fit.isPresent() ? correct(fit.get(), sweep) : wrong(sweep, plain);
    }

    private Diagnosis correct(Fit fit, Sweep sweep) {
        if (fit.checked() < dump.size()) {
            notes.add("those include the elements furthest from their exact values; no other is further off");
        }
        if (sweep.unbounded() > 0) {
            notes.add(Words.count(sweep.unbounded(), "element")
                    + " may overflow f32 on the way, so that any value passes");
        }
        Optional<Diagnosis.Match> match = new Naming(judge, fit.arithmetic()).match();
        if (match.isEmpty() && !sweep.isTight()) {
            notes.add("at K = " + dump.k + " the bound would also pass an output that is 5% off: test a shorter K too");
        }
        if (match.isEmpty() && looksTruncated(fit.arithmetic())) {
            notes.add(
                    "the results look cut toward zero rather than rounded; at this K the bound covers that, so test a "
                            + "shorter K too");
        }
        String summary = Words.share(fit.checked(), dump.size(), "element")
                + (fit.checked() == 1 ? " is " : " are ")
                + fit.how();
        return Diagnosis.correct(summary, match, errors.acquitted(), notes);
    }

    private boolean looksTruncated(Arithmetic arithmetic) {
        if (dump.type.bits() != Short.SIZE) {
            return false;
        }
        Replay truncating = dump.right.withRounding(Decoding.rounding(dump.type, Rounding.TOWARD_ZERO));
        Patch patch = judge.sample.patch();
        return Support.of(
                        judge.windows(truncating, arithmetic, patch).orElseThrow(),
                        judge.windows(dump.right, arithmetic, patch).orElseThrow())
                > 16 + patch.size() / 16.0;
    }

    private Diagnosis wrong(Sweep sweep, Arithmetic plain) {
        FaultSearch search = new FaultSearch(judge, sweep, Catalogue.variants(dump, Catalogue.ALL));
        List<Diagnosis.Cause> causes = Diagnosis.causesOf(search.causes());
        if (causes.isEmpty() && !search.doubtful().isEmpty()) {
            notes.add(Words.list(search.doubtful(), "or")
                    + " would fit, but on so little evidence that it may be chance: run a larger M or N");
        }
        Arithmetic closest = search.arithmetic().or(() -> mostlyFitting(plain)).orElse(plain);
        if (closest.equals(plain)
                || judge.windows(dump.right, closest, judge.sample.corner()).isEmpty()) {
            return Diagnosis.wrong(causes, errors, notes);
        }
        if (closest.accumulator() != null && !judge.replaysEveryElement()) {
            notes.add("the bad elements include the rounding of " + closest.accumulator()
                    + "; a replay on all elements leaves that out");
            return Diagnosis.wrong(causes, errors, notes);
        }
        notes.add("elements count as bad unless they are " + closest.passing());
        ErrorMap own = new ErrorMap(dump.output.shape());
        judge.sweep(dump.right, closest, own::add);
        return Diagnosis.wrong(causes, own, notes);
    }

    /** The arithmetic that accounts for a good part of the output, and for more than the bound does, so that its own noise does not fill the map. */
    private Optional<Arithmetic> mostlyFitting(Arithmetic plain) {
        Patch patch = judge.sample.scatteredPatch();
        Trial trial = new Trial(dump, dump.right, patch);
        long least = Math.min(trial.rejected(plain), patch.size() * 3L / 4);
        Optional<Arithmetic> best = Optional.empty();
        List<Arithmetic> others = new ArrayList<>(Arithmetic.anyOrder(dump.gemm));
        others.addAll(Arithmetic.narrow(dump.gemm, dump.right));
        for (Arithmetic other : others) {
            long rejected = least == 0 ? 0 : trial.rejected(other);
            if (rejected < least) {
                least = rejected;
                best = Optional.of(other);
            }
        }
        return best;
    }
}
