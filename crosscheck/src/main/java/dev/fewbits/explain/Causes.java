package dev.fewbits.explain;

import dev.fewbits.explain.Diagnosis.Cause;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The faults that have been found to fit, each once, in the order of the catalogue. */
final class Causes {
    private final Map<Fault, Cause> found = new EnumMap<>(Fault.class);

    Set<Fault> faults() {
        return found.keySet();
    }

    boolean isEmpty() {
        return found.isEmpty();
    }

    /** Whether these two are different, and not yet known to fit together. */
    boolean isNewPair(Fault first, Fault second) {
        Cause known = found.get(first);
        return first != second && (known == null || !known.together().contains(second));
    }

    void add(Fault fault, String detail, String evidence) {
        found.putIfAbsent(fault, new Cause(fault, detail, evidence, List.of()));
    }

    void addPaired(Fault fault, String detail, String evidence, Fault partner) {
        Cause cause = found.getOrDefault(fault, new Cause(fault, detail, evidence, List.of()));
        List<Fault> together = new ArrayList<>(cause.together());
        together.add(partner);
        found.put(fault, new Cause(fault, cause.detail(), cause.evidence(), together));
    }

    List<Cause> list() {
        return List.copyOf(found.values());
    }
}
