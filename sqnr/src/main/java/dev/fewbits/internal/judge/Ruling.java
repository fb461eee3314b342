package dev.fewbits.internal.judge;

/**
 * What the judge found.
 *
 * @param arithmetic under which the output passed; if it did not, the one that accounts for most of it
 */
public record Ruling(Judge judge, Arithmetic arithmetic, Inspection inspection) {
    public Inspection.Outcome outcome() {
        return inspection.outcome();
    }

    public Dump dump() {
        return judge.dump;
    }

    /** Whether no right kernel is known to give the output. */
    public boolean isWrong() {
        return outcome() == Inspection.Outcome.FAILED || outcome() == Inspection.Outcome.DOUBTFUL;
    }

    /** Why the output did not pass, and for an outcome that decides nothing, what would. */
    public String complaint() {
        return (dump().group.all().size() > 1 ? "in group " + dump().group.index() + ", " : "")
                + inspection.reason()
                + (outcome() == Inspection.Outcome.FAILED ? "" : ". " + inspection.separatingInput());
    }
}
