package dev.fewbits.models;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.TensorDescription;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Which tensors to take. A pattern is a part of a name, a glob, {@code re:REGEX} or a role such as {@code role:embedding}.
 *
 * @param included all tensors, if it is empty
 * @param inOut the weights that are stored as [in, out]: {@code auto}, {@code none} or a pattern
 */
public record TensorFilter(List<String> included, List<String> excluded, String inOut) {
    /** Linear layers, experts and convolutions outside the towers. */
    public static final TensorFilter USUAL = new TensorFilter(List.of(), List.of(), "auto");

    boolean hasInOut() {
        return !inOut.equalsIgnoreCase("auto");
    }

    public TensorSelection select(Checkpoint source) {
        return select(source, Optional.empty());
    }

    /** @param planned the tensors of a plan, which asks for each of them and for no other */
    TensorSelection select(Checkpoint source, Optional<Set<String>> planned) {
        ModelDescription model = source.model();
        Predicate<String> isIncluded = included.isEmpty() ? _ -> true : NamePattern.anyOf(included, model);
        Predicate<String> isExcluded = NamePattern.anyOf(excluded, model);
        Set<String> asked = planned.orElseGet(() -> singledOut(source));
        List<Entry> measured = new ArrayList<>();
        Map<String, String> leftAlone = new LinkedHashMap<>();
        Map<String, InputAxis> axes = new HashMap<>();
        List<Skipped> skipped = new ArrayList<>();
        for (Entry entry : source.entries()) {
            String name = entry.name();
            Optional<String> reason = !isIncluded.test(name)
                    ? Optional.of("not matched by --include")
                    : isExcluded.test(name) ? Optional.of("matched by --exclude") : unsuitable(entry);
            if (reason.isPresent() || (planned.isPresent() && !asked.contains(name))) {
                skipped.add(new Skipped(name, reason.orElse("not in the plan")));
                continue;
            }
            TensorDescription tensor = model.of(name);
            if (tensor.role() == Role.BUFFER && !asked.contains(name)) {
                skipped.add(new Skipped(name, "a buffer, not a weight"));
                continue;
            }
            measured.add(entry);
            axes.put(name, tensor.inputAxis());
            if (!tensor.isQuantizedByDefault() && !asked.contains(name)) {
                leftAlone.put(
                        name,
                        tensor.tower()
                                .map(tower -> "in the " + tower + " tower")
                                .orElse(tensor.role().phrase()));
            }
        }
        return withInOut(new TensorSelection(measured, leftAlone, skipped, axes), model);
    }

    private Set<String> singledOut(Checkpoint source) {
        List<String> names = source.entries().stream()
                .filter(entry -> unsuitable(entry).isEmpty())
                .map(Entry::name)
                .toList();
        if (source.isNarrowed()
                || (source.entries().size() == 1 && source.model().type().isEmpty())) {
            return Set.copyOf(names);
        }
        return NamePattern.each(included, source.model()).stream()
                .flatMap(pattern -> pattern.singlesOut(names, source.model()))
                .collect(Collectors.toSet());
    }

    private static Optional<String> unsuitable(Entry entry) {
        if (entry.isQuantized()) {
            return Optional.of("already quantized; dequantize first, or compare with the original");
        }
        if (entry.type().equals("unstated")) {
            return Optional.of("one-byte values of no stated format; state it, as in FILE::e4m3fn");
        }
        if (!(entry.format().orElse(null) instanceof FloatFormat)) {
            return Optional.of(entry.type() + " is no float type");
        }
        return entry.shape().length < 2 ? Optional.of("fewer than 2 axes") : Optional.empty();
    }

    private TensorSelection withInOut(TensorSelection selection, ModelDescription model) {
        if (!hasInOut()) {
            return selection;
        }
        if (inOut.equalsIgnoreCase("none")) {
            return selection.withTransposed(_ -> false);
        }
        Predicate<String> matches = NamePattern.anyOf(List.of(inOut), model);
        if (selection.measured().stream().map(Entry::name).noneMatch(matches)) {
            throw new BadInputException("--in-out '" + inOut
                    + "' matches none of the tensors: use auto, none or a pattern such as '*.c_fc.weight'");
        }
        return selection.withTransposed(matches);
    }
}
