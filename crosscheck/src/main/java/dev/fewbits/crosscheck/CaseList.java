package dev.fewbits.crosscheck;

import dev.fewbits.backend.Request;
import dev.fewbits.internal.samples.Samples;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Collects cases. Each draws its data from the seed and its own id, so adding one changes no other. */
final class CaseList {
    /** Ends the id of a case whose data every backend must refuse. */
    static final String REFUSED = "refused";

    private final Map<String, Function<Samples, Request<?>>> requests = new LinkedHashMap<>();

    /** Adds a case whose id is the given parts, joined by colons, unless the list has it. */
    void add(Function<Samples, Request<?>> request, Object... idParts) {
        String id = Arrays.stream(idParts).map(CaseList::print).collect(Collectors.joining(":"));
        requests.putIfAbsent(id, request);
    }

    private static String print(Object part) {
        if (part instanceof long[] shape) {
            return shape.length == 0
                    ? "scalar"
                    : Arrays.stream(shape).mapToObj(Long::toString).collect(Collectors.joining("x"));
        }
        return part.toString();
    }

    List<Case> cases(long seed) {
        return requests.entrySet().stream()
                .map(each -> Case.of(each.getKey(), () -> each.getValue().apply(new Samples(seed, each.getKey()))))
                .toList();
    }
}
