package dev.fewbits.explain.internal.search;

import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.explain.internal.faults.Regrouping;
import dev.fewbits.explain.internal.faults.Variants.Variant;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Ruling;
import dev.fewbits.internal.judge.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the faults that account for every group of a wrong output, the right groups too. One matrix is one group. */
public final class GroupSearch {
    private final List<Ruling> rulings;
    private final Ruling largest;
    private final FaultSearch search;

    public GroupSearch(Hearing hearing, FaultSearch.Proof proof) {
        rulings = hearing.rulings();
        largest = hearing.deciding();
        search = new FaultSearch(largest, Catalogue.variants(largest.dump(), Catalogue.ALL), proof);
    }

    /** The search of the largest wrong group. */
    public FaultSearch main() {
        return search;
    }

    public List<Culprit> causes() {
        List<Culprit> causes = new ArrayList<>(search.causes());
        if (largest.dump().group.all().size() == 1) {
            return causes;
        }
        causes.removeIf(cause -> rulings.stream().anyMatch(each -> !each.isWrong() && rulesOut(each, cause)));
        Map<KnownFault, Map<String, List<Integer>>> places = new HashMap<>();
        for (Ruling wrong : rulings.stream().filter(Ruling::isWrong).toList()) {
            List<Culprit> own = wrong.equals(largest) || causes.isEmpty()
                    ? List.copyOf(causes)
                    : new FaultSearch(
                                    wrong,
                                    Catalogue.variants(
                                            wrong.dump(),
                                            causes.stream().map(Culprit::fault).toList()),
                                    FaultSearch.Proof.FITS_TOO)
                            .causes();
            causes.removeIf(cause -> own.stream()
                    .noneMatch(each -> each.fault().equals(cause.fault())
                            || cause.together().contains(each.fault())));
            own.forEach(each -> places.computeIfAbsent(each.fault(), _ -> new LinkedHashMap<>())
                    .computeIfAbsent(each.detail(), _ -> new ArrayList<>())
                    .add(wrong.dump().group.index()));
        }
        causes.replaceAll(cause -> new Culprit(
                cause.fault(),
                describe(places.getOrDefault(cause.fault(), Map.of())),
                "in group " + largest.dump().group.index() + ", " + cause.evidence(),
                cause.together()));
        regrouped()
                .filter(found -> causes.stream().noneMatch(each -> each.fault().equals(found.fault())))
                .ifPresent(causes::add);
        return causes;
    }

    /** A kernel runs the same code on every group, so a fault must have left this right one as it is. */
    private static boolean rulesOut(Ruling right, Culprit cause) {
        Dump dump = right.dump();
        Screen screen = new Screen(dump);
        List<Variant> same = Catalogue.variants(dump, List.of(cause.fault())).stream()
                .filter(each -> cause.detail().startsWith(each.detail()))
                .toList();
        return !cause.fault().singlesOutGroups()
                && !same.isEmpty()
                && same.stream()
                        .noneMatch(each -> screen.passes(
                                each.change().apply(dump.right),
                                right.judge().sample.probes()));
    }

    private static String describe(Map<String, List<Integer>> groupsByDetail) {
        return Words.list(
                groupsByDetail.entrySet().stream()
                        .map(each -> "in " + (each.getValue().size() == 1 ? "group " : "groups ")
                                + Words.list(each.getValue(), "and") + ", " + each.getKey())
                        .toList(),
                "and");
    }

    private Optional<Culprit> regrouped() {
        return Regrouping.of(rulings.stream().map(Ruling::dump).toList())
                .filter(found -> found.runs().stream()
                        .noneMatch(run ->
                                new Judge(run).rule(Inspection.Listener.NONE).isWrong()))
                .map(found -> new Culprit(
                        Catalogue.GROUP_OFFSETS,
                        found.detail(),
                        "with those weights, every element is right",
                        List.of()));
    }
}
