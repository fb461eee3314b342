package dev.fewbits.explain;

import dev.fewbits.explain.Diagnosis.Verdict;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * A kernel's results for the cases of a {@link TestKit}.
 *
 * @param diagnoses by the name of the case, in the order of the check
 */
public record KitResults(Map<String, Diagnosis> diagnoses) {
    public KitResults {
        diagnoses = Collections.unmodifiableMap(new LinkedHashMap<>(diagnoses));
    }

    public List<String> passed() {
        return names(each -> each.verdict() == Verdict.CORRECT);
    }

    /** The cases that a wrong kernel would pass too, such as sums that cancel below the kernel's rounding. */
    public List<String> undecided() {
        return names(Diagnosis::isBlind);
    }

    public List<String> failed() {
        return names(each -> each.verdict() != Verdict.CORRECT && !each.isBlind());
    }

    /** Whether every case passed. An undecided one may hide a fault that no other shows. */
    public boolean isRight() {
        return !diagnoses.isEmpty() && passed().size() == diagnoses.size();
    }

    private List<String> names(Predicate<Diagnosis> which) {
        return diagnoses.entrySet().stream()
                .filter(each -> which.test(each.getValue()))
                .map(Map.Entry::getKey)
                .toList();
    }
}
