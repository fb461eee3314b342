package dev.fewbits.crosscheck;

import java.util.stream.Collectors;
import java.util.List;

/** How one backend fared on a list of cases. */
public record Report(String backend, List<Outcome> outcomes) {
    public Report {
        outcomes = List.copyOf(outcomes);
    }

    public List<Outcome> with(Outcome.Status status) {
        return outcomes.stream().filter(outcome -> outcome.status() == status).toList();
    }

    public List<Outcome> failures() {
        return with(Outcome.Status.FAILED);
    }

    /** Whether nothing failed and something was checked. */
    public boolean passed() {
        return failures().isEmpty() && !with(Outcome.Status.PASSED).isEmpty();
    }

    /** The counts, and each failure. */
    @Override
    public String toString() {
        return backend + ": " + with(Outcome.Status.PASSED).size() + " passed, " + failures().size() + " failed, "
                + with(Outcome.Status.UNSUPPORTED).size() + " unsupported"
                + failures().stream().map(each -> "\n" + each.id() + ": " + each.detail()).collect(Collectors.joining());
    }
}
