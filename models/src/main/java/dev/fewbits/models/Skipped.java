package dev.fewbits.models;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.formats.BadInputException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** A tensor that a command left out, and why. */
public record Skipped(String tensor, String reason) {
    private static final int NAMES_SHOWN = 2;
    private static final int REASONS_SHOWN = 20;

    public static List<Skipped> each(Map<String, String> reasons) {
        return reasons.entrySet().stream()
                .map(one -> new Skipped(one.getKey(), one.getValue()))
                .toList();
    }

    /** One line for each reason. */
    public static List<String> summarize(List<Skipped> skipped) {
        Map<String, List<String>> byReason = new LinkedHashMap<>();
        skipped.forEach(one ->
                byReason.computeIfAbsent(one.reason, _ -> new ArrayList<>()).add(one.tensor));
        List<String> lines = new ArrayList<>();
        byReason.forEach((reason, names) ->
                lines.add(String.format(Locale.ROOT, "%,d tensor%s", names.size(), names.size() == 1 ? "" : "s") + " ("
                        + String.join(", ", names.subList(0, Math.min(names.size(), NAMES_SHOWN)))
                        + (names.size() > NAMES_SHOWN ? ", ..." : "") + "): " + reason));
        if (lines.size() <= REASONS_SHOWN) {
            return lines;
        }
        return Stream.concat(lines.stream().limit(REASONS_SHOWN), Stream.of("more tensors, which --json lists"))
                .toList();
    }

    public static BadInputException nothingLeft(String verb, Checkpoint source, List<Skipped> skipped) {
        return new BadInputException("there is nothing to " + verb + " in " + source.label() + ". "
                + (skipped.isEmpty() ? "It holds no tensors" : "Skipped " + String.join("; ", summarize(skipped))));
    }
}
