package dev.fewbits.models;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.quant.Scheme;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The tensors that a command works on.
 *
 * @param measured those that can be quantized, which {@code analyze} measures
 * @param leftAlone those of them that {@code quantize} copies all the same, each with the reason
 * @param skipped all others
 * @param axes where the measured ones have their inputs
 */
public record TensorSelection(
        List<Entry> measured, Map<String, String> leftAlone, List<Skipped> skipped, Map<String, InputAxis> axes) {
    /** Those that are quantized. */
    public List<Entry> chosen() {
        return measured.stream().filter(this::isChosen).toList();
    }

    public boolean isChosen(Entry entry) {
        return !leftAlone.containsKey(entry.name());
    }

    /** All that are not chosen. */
    public List<Skipped> copied() {
        return Stream.concat(Skipped.each(leftAlone).stream(), skipped.stream()).toList();
    }

    public InputAxis axis(Entry entry) {
        return axes.getOrDefault(entry.name(), InputAxis.LAST);
    }

    public boolean isTransposed(Entry entry) {
        return axis(entry) == InputAxis.SECOND_LAST;
    }

    /** The same tensors, of which just these are stored as [in, out]. */
    TensorSelection withTransposed(Predicate<String> isTransposed) {
        Map<String, InputAxis> changed = new HashMap<>(axes);
        changed.replaceAll((name, axis) -> axis == InputAxis.ALL_BUT_FIRST
                ? axis
                : isTransposed.test(name) ? InputAxis.SECOND_LAST : InputAxis.LAST);
        return new TensorSelection(measured, leftAlone, skipped, changed);
    }

    /** The schemes of the chosen tensors, as they apply to the stored axes. */
    public Map<String, Scheme> asStored(Function<String, Scheme> schemeOf) {
        Map<Scheme, Scheme> turned = new HashMap<>();
        Map<String, Scheme> schemes = new LinkedHashMap<>();
        for (Entry entry : chosen()) {
            Scheme scheme = schemeOf.apply(entry.name());
            schemes.put(
                    entry.name(), isTransposed(entry) ? turned.computeIfAbsent(scheme, Scheme::transposed) : scheme);
        }
        return schemes;
    }

    /** Refuses, with the reasons, a selection that has chosen nothing. */
    public void requireChosen(Checkpoint source) {
        if (chosen().isEmpty()) {
            throw Skipped.nothingLeft("quantize", source, copied());
        }
    }
}
