package dev.fewbits.explain;

import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.explain.internal.search.FaultSearch;
import dev.fewbits.explain.internal.search.GroupSearch;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.judge.Ruling;
import dev.fewbits.internal.judge.Words;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The verdict on a GEMM's output: first whether it is right, and only then why not. */
final class GemmDiagnosis {
    /** Up to so many products, replaying a model on every element takes about a second. */
    private static final double CHEAP = 0x1p30;

    private final long[] shape;
    private final boolean exhaustive;
    private final ErrorMap errors;
    private final Hearing hearing;
    private final Ruling deciding;
    private final List<String> notes = new ArrayList<>();

    GemmDiagnosis(List<Gemm> parts, Tensor output, boolean sumsAreExact, boolean exhaustive) {
        this.exhaustive = exhaustive;
        shape = output.shape();
        errors = new ErrorMap(shape);
        hearing = new Hearing(parts, output, sumsAreExact, errors::add);
        deciding = hearing.deciding();
    }

    Diagnosis run() {
        if (deciding.isWrong()) {
            return wrong();
        }
        if (deciding.outcome() == Inspection.Outcome.BLIND) {
            return Diagnosis.inconclusive(deciding.inspection(), errors.acquitted(), notes);
        }
        // Where the data let several pass, the group that needed the most tells how the kernel works.
        Ruling telling = hearing.rulings().stream()
                .max(Comparator.comparing((Ruling each) -> !each.arithmetic().equals(Arithmetic.plain(each.dump())))
                        .thenComparingDouble(each -> each.dump().products()))
                .orElseThrow();
        Naming naming = new Naming(telling, exhaustive);
        String summary = Words.share(errors.elements(), errors.elements(), "element")
                + (errors.elements() == 1 ? " is " : " are ")
                + naming.arithmetic().passing(telling.dump().type);
        return Diagnosis.correct(
                summary, Optional.of(naming.arithmetic().id()), naming.match(), errors.acquitted(), notes);
    }

    private Diagnosis wrong() {
        GroupSearch search =
                new GroupSearch(hearing, exhaustive ? FaultSearch.Proof.EXHAUSTIVE : FaultSearch.Proof.USUAL);
        List<Diagnosis.Cause> causes = Diagnosis.causesOf(search.causes());
        List<KnownFault> doubtful = search.main().doubtful();
        if (causes.isEmpty() && !doubtful.isEmpty()) {
            notes.add(Words.list(doubtful, "or")
                    + " would fit, but on so little evidence that it may be chance: run a larger M or N");
        }
        if (deciding.dump().group.all().size() > 1) {
            List<Integer> wrong = hearing.rulings().stream()
                    .filter(Ruling::isWrong)
                    .map(each -> each.dump().group.index())
                    .toList();
            notes.add("of " + deciding.dump().group.all().size() + " groups or matrices, the wrong ones are: "
                    + Words.list(wrong, "and"));
        }
        Arithmetic closest = search.main().arithmetic();
        boolean costly = !exhaustive
                && !causes.isEmpty()
                && closest.accumulator() != null
                && (double) errors.elements() * deciding.dump().k > CHEAP;
        if (costly) {
            notes.add("the bad elements include the rounding of " + closest.accumulator() + "; --all leaves that out");
        }
        ErrorMap map = costly ? errors : mapUnder(closest);
        if (causes.isEmpty() && deciding.outcome() == Inspection.Outcome.DOUBTFUL) {
            return Diagnosis.inconclusive(deciding.inspection(), map, notes);
        }
        if (deciding.inspection().bad() == 0) {
            notes.add("each element is within its bound, but "
                    + deciding.inspection().reason());
        }
        return Diagnosis.wrong(causes, map, notes);
    }

    /** The errors without the noise of the kernel's own arithmetic, which would fill the map. */
    private ErrorMap mapUnder(Arithmetic closest) {
        Function<Ruling, Arithmetic> own =
                each -> each.isWrong() && each.judge().canReplay(closest) ? closest : each.arithmetic();
        if (hearing.rulings().stream().allMatch(each -> own.apply(each).equals(Arithmetic.plain(each.dump())))) {
            return errors;
        }
        notes.add("elements count as bad unless they are " + own.apply(deciding).passing(deciding.dump().type));
        ErrorMap map = new ErrorMap(shape);
        Inspection.Listener listener = map::add;
        hearing.rulings()
                .forEach(each -> each.judge()
                        .inspect(
                                each.dump().right,
                                own.apply(each),
                                listener.fromRow(each.dump().group.top())));
        return map;
    }
}
