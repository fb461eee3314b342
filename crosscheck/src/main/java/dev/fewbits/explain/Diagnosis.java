package dev.fewbits.explain;

import dev.fewbits.explain.internal.search.Culprit;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.judge.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** What {@link Explainer} found. Its string is the report for people, without the map. */
public final class Diagnosis {
    /** Whether the output is right, and if not, whether it is known why. */
    public enum Verdict {
        /** Rounding that a correct kernel may do accounts for the output. */
        CORRECT,
        /** A replayed fault, or a pair of them, reproduces it by the same test. */
        EXPLAINED,
        /** It is wrong, and no known fault reproduces it. */
        UNEXPLAINED,
        /** These data cannot separate a right kernel from a wrong one. {@link #separatingInput()} says which can. */
        INCONCLUSIVE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /**
     * A fault that reproduces the output.
     *
     * @param detail which form of the fault it is, such as the operand or the range of k
     * @param evidence the test that its replay passed, and on how many elements
     * @param together empty if it fits alone; otherwise the faults of which it needs one beside it
     */
    public record Cause(Fault fault, String detail, String evidence, List<Fault> together) {
        public Cause {
            together = List.copyOf(together);
        }
    }

    /**
     * The accumulators whose replay gives a correct output.
     *
     * @param accumulators all that these data cannot tell apart, the plainest first
     * @param elements how many elements were replayed
     * @param bitExact whether every bit agrees; otherwise the f32 steps outside the matrix unit are in another order
     */
    public record Match(List<String> accumulators, long elements, boolean bitExact) {
        public Match {
            accumulators = List.copyOf(accumulators);
        }

        @Override
        public String toString() {
            List<String> others = accumulators.subList(1, accumulators.size());
            return accumulators.getFirst() + ", "
                    + (bitExact ? "bit for bit" : "up to the order of the f32 steps after the matrix unit") + ", on "
                    + Words.count(elements, "element")
                    + (others.isEmpty() ? "" : ". These data cannot tell it from " + Words.list(others, "or"));
        }
    }

    private final Verdict verdict;
    private final String summary;
    private final List<Cause> causes;
    private final Optional<Match> match;
    private final ErrorMap errors;
    private final Optional<String> arithmetic;
    private final Optional<Inspection> undecided;
    private final List<String> notes;

    private Diagnosis(
            Verdict verdict,
            String summary,
            List<Cause> causes,
            Optional<String> arithmetic,
            Optional<Match> match,
            Optional<Inspection> undecided,
            ErrorMap errors,
            List<String> notes) {
        this.arithmetic = arithmetic;
        this.undecided = undecided;
        this.verdict = verdict;
        this.summary = summary;
        this.causes = List.copyOf(causes);
        this.match = match;
        this.errors = errors;
        this.notes = List.copyOf(notes);
    }

    static Diagnosis correct(
            String summary, Optional<String> arithmetic, Optional<Match> match, ErrorMap errors, List<String> notes) {
        return new Diagnosis(Verdict.CORRECT, summary, List.of(), arithmetic, match, Optional.empty(), errors, notes);
    }

    static Diagnosis inconclusive(Inspection inspection, ErrorMap errors, List<String> notes) {
        return new Diagnosis(
                Verdict.INCONCLUSIVE,
                inspection.reason(),
                List.of(),
                Optional.empty(),
                Optional.empty(),
                Optional.of(inspection),
                errors,
                notes);
    }

    static Diagnosis wrong(List<Cause> causes, ErrorMap errors, List<String> notes) {
        if (causes.isEmpty()) {
            String summary = "no known fault, and no likely pair of them, reproduces the output";
            return new Diagnosis(
                    Verdict.UNEXPLAINED,
                    summary,
                    causes,
                    Optional.empty(),
                    Optional.empty(),
                    Optional.empty(),
                    errors,
                    notes);
        }
        boolean paired = causes.stream().anyMatch(cause -> !cause.together.isEmpty());
        String summary = paired
                ? "two faults together reproduce the output"
                : causes.size() == 1
                        ? "one known fault reproduces the output"
                        : "each of " + causes.size() + " faults reproduces the output";
        return new Diagnosis(
                Verdict.EXPLAINED,
                summary,
                causes,
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                errors,
                notes);
    }

    static List<Cause> causesOf(List<Culprit> findings) {
        return findings.stream()
                .map(each -> new Cause(
                        Fault.of(each.fault()),
                        each.detail(),
                        each.evidence(),
                        each.together().stream().map(Fault::of).toList()))
                .toList();
    }

    public Verdict verdict() {
        return verdict;
    }

    /** The ground for the verdict, in one sentence. */
    public String summary() {
        return summary;
    }

    /** Every fault that fits. Empty unless the verdict is {@link Verdict#EXPLAINED}. */
    public List<Cause> causes() {
        return causes;
    }

    /** For a correct GEMM, the accumulator that gives it, if one of the models does. */
    public Optional<Match> match() {
        return match;
    }

    /**
     * For a correct GEMM, how it rounds its operands and its product: {@code f32}, {@code tf32}, {@code
     * dequantize-to-bf16}, {@code dequantize-to-f16} or {@code round-then-scale}.
     */
    public Optional<String> arithmetic() {
        return arithmetic;
    }

    /** For {@link Verdict#INCONCLUSIVE}, the input that would decide. */
    public Optional<String> separatingInput() {
        return undecided.map(Inspection::separatingInput);
    }

    /** Whether it is inconclusive only because the inputs could show nothing. */
    boolean isBlind() {
        return undecided
                .filter(each -> each.outcome() == Inspection.Outcome.BLIND)
                .isPresent();
    }

    /** How the output departs from the right one. */
    public ErrorMap errors() {
        return errors;
    }

    /** What limits the verdict, or may help where there is no cause. */
    public List<String> notes() {
        return notes;
    }

    @Override
    public String toString() {
        List<String> lines = new ArrayList<>(List.of(verdict + ": " + summary));
        match.ifPresent(found -> lines.add("Accumulator: " + found));
        separatingInput().ifPresent(input -> lines.add("To decide: " + input));
        boolean ambiguous = causes.stream()
                .anyMatch(cause -> cause.together.isEmpty() ? causes.size() > 1 : cause.together.size() > 1);
        for (Cause cause : causes) {
            lines.add("");
            lines.add(cause.fault
                    + (cause.together.isEmpty() ? "" : " (with " + Words.list(cause.together, "or") + ")") + ": "
                    + cause.detail);
            lines.add("  Evidence: " + cause.evidence);
            lines.add("  Cure: " + cause.fault.cure());
            if (ambiguous) {
                lines.add("  To tell it apart: " + cause.fault.separatingInput());
            }
        }
        if (verdict != Verdict.CORRECT) {
            lines.add("");
            lines.add(errors.toString());
        }
        notes.forEach(note -> lines.add("Note: " + note));
        return String.join("\n", lines);
    }
}
