package dev.fewbits.crosscheck;

import java.util.List;
import java.util.stream.Collectors;

/** How one backend fared on a list of cases. */
public record Outcomes(String backend, List<Outcome> all) {
    public Outcomes {
        all = List.copyOf(all);
    }

    public List<Outcome> with(Outcome.Status status) {
        return all.stream().filter(outcome -> outcome.status() == status).toList();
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
        return backend + ": " + with(Outcome.Status.PASSED).size() + " passed, "
                + failures().size() + " failed, "
                + with(Outcome.Status.UNSUPPORTED).size() + " unsupported"
                + failures().stream()
                        .map(each -> "\n" + each.id() + ": " + each.detail())
                        .collect(Collectors.joining());
    }
}
