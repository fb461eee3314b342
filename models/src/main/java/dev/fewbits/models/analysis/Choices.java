package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Allocation;
import dev.fewbits.sqnr.Allocation.Option;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What a budget may choose: which tensors it plans, which of them must share a scheme, and which schemes each can take.
 *
 * @param units the groups of tensors that get one scheme each
 */
record Choices(List<Unit> units) {
    /** @param schemes the numbers of those that every member can take */
    record Unit(List<Entry> members, Set<Integer> schemes) {}

    /** @param poolsExperts whether a layer's experts get one scheme, as they must where a few tokens cannot visit them all */
    static Choices of(
            Checkpoint source,
            List<Entry> chosen,
            List<Scheme> schemes,
            Optional<CheckpointExporter> exporter,
            boolean poolsExperts) {
        Map<String, List<Entry>> groups = chosen.stream()
                .filter(entry -> exporter.isEmpty() || exporter.get().takes(source, entry))
                .collect(Collectors.groupingBy(
                        entry -> exporter.map(layout -> layout.unit(source, entry))
                                .orElse(poolsExperts ? ExpertMatrix.amongExperts(entry.name()) : entry.name()),
                        LinkedHashMap::new,
                        Collectors.toList()));
        List<Unit> units = new ArrayList<>();
        for (List<Entry> members : groups.values()) {
            Set<Integer> possible = IntStream.range(0, schemes.size())
                    .filter(scheme -> exporter.isEmpty()
                            || members.stream()
                                    .allMatch(entry -> exporter.get()
                                            .objection(source, entry, schemes.get(scheme))
                                            .isEmpty()))
                    .boxed()
                    .collect(Collectors.toSet());
            if (!possible.isEmpty()) {
                units.add(new Unit(members, possible));
            }
        }
        if (units.isEmpty()
                || 2 * units.stream().mapToInt(unit -> unit.members.size()).sum()
                        < groups.values().stream().mapToInt(List::size).sum()) {
            throw new BadInputException("the budget has too little to plan in " + source.label() + ": "
                    + chosen.stream()
                            .flatMap(entry -> exporter
                                    .flatMap(layout -> layout.objection(source, entry, schemes.getFirst()))
                                    .map(why -> "'" + entry.name() + "', for one, cannot be " + schemes.getFirst()
                                            + " (" + why + ")")
                                    .stream())
                            .findFirst()
                            .orElse("quantize takes none of its tensors unless --include singles them out"));
        }
        return new Choices(units);
    }

    long weights() {
        return units.stream()
                .flatMap(unit -> unit.members.stream())
                .mapToLong(Entry::size)
                .sum();
    }

    /** For each unit, the sum of its members' options under each scheme. One that it cannot take has no error to compare. */
    List<List<Option>> options(int schemes, BiFunction<Entry, Integer, Option> ofMember) {
        return units.stream()
                .map(unit -> IntStream.range(0, schemes)
                        .mapToObj(scheme -> unit.members.stream()
                                .map(entry -> ofMember.apply(entry, scheme))
                                .reduce(
                                        new Option(0, unit.schemes.contains(scheme) ? 0 : Double.NaN),
                                        (a, b) -> new Option(a.bits() + b.bits(), a.error() + b.error())))
                        .toList())
                .toList();
    }

    Set<String> names() {
        return units.stream()
                .flatMap(unit -> unit.members.stream())
                .map(Entry::name)
                .collect(Collectors.toSet());
    }

    /** Refuses, from the shapes alone, a budget that no choice meets. */
    void requireReachable(double limit, TensorSelection selection, List<Scheme> schemes) {
        List<Scheme> turned = schemes.stream().map(Scheme::transposed).toList();
        List<List<Option>> sizes = options(schemes.size(), (entry, scheme) -> {
            double bits = (selection.isTransposed(entry) ? turned : schemes)
                    .get(scheme)
                    .bitsPerWeight(selection.axis(entry).matrixShape(entry.shape()));
            return new Option(Math.round(bits * (double) entry.size()), 0);
        });
        Allocation.within(limit, sizes, weights());
    }
}
