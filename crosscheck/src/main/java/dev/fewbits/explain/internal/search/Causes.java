package dev.fewbits.explain.internal.search;

import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.KnownFault;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The faults that have been found to fit, each once, in the order of the catalogue. */
public final class Causes {
    private final Map<KnownFault, Culprit> found = new TreeMap<>(Comparator.comparingInt(Catalogue.ALL::indexOf));

    public Set<KnownFault> faults() {
        return found.keySet();
    }

    public boolean isEmpty() {
        return found.isEmpty();
    }

    /** Whether these two are different, and not yet known to fit together. */
    public boolean isNewPair(KnownFault first, KnownFault second) {
        Culprit known = found.get(first);
        return !first.equals(second) && (known == null || !known.together().contains(second));
    }

    public void add(KnownFault fault, String detail, String evidence) {
        found.putIfAbsent(fault, new Culprit(fault, detail, evidence, List.of()));
    }

    public void addPaired(KnownFault fault, String detail, String evidence, KnownFault partner) {
        Culprit cause = found.getOrDefault(fault, new Culprit(fault, detail, evidence, List.of()));
        List<KnownFault> together = new ArrayList<>(cause.together());
        together.add(partner);
        found.put(fault, new Culprit(fault, cause.detail(), cause.evidence(), together));
    }

    public List<Culprit> list() {
        return List.copyOf(found.values());
    }
}
