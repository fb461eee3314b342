package dev.fewbits.cli;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.Conv1dWeights;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import picocli.CommandLine.Option;

/** The options that say which tensors to take, and which of them are stored as [in, out]. */
final class SelectionOptions {
    @Option(
            names = "--include",
            paramLabel = "PATTERN",
            description =
                    "Take only tensors whose names match: a part of the name, a glob such as '*.mlp.*', or re:REGEX. Repeatable.")
    private List<String> included = new ArrayList<>();

    @Option(
            names = "--exclude",
            paramLabel = "PATTERN",
            description = "Leave out tensors whose names match. Repeatable.")
    private List<String> excluded = new ArrayList<>();

    @Option(
            names = "--in-out",
            paramLabel = "WHICH",
            description =
                    "The weights stored as [in, out], whose blocks run down the columns: auto (the default, which finds GPT-2's), none, or a PATTERN.")
    private String inOut = "auto";

    boolean hasIncludes() {
        return !included.isEmpty();
    }

    boolean hasInOut() {
        return !inOut.equalsIgnoreCase("auto");
    }

    Selection select(Checkpoint source) {
        return select(source, _ -> Optional.empty());
    }

    /** Every float tensor of rank 2 or more that the patterns allow and {@code objection} has nothing against. */
    Selection select(Checkpoint source, Function<Entry, Optional<String>> objection) {
        Predicate<String> isIncluded = included.isEmpty() ? _ -> true : NamePattern.anyOf(included);
        Predicate<String> isExcluded = NamePattern.anyOf(excluded);
        List<Entry> chosen = new ArrayList<>();
        List<Skipped> skipped = new ArrayList<>();
        for (Entry entry : source.entries()) {
            Optional<String> reason = !isIncluded.test(entry.name())
                    ? Optional.of("not matched by --include")
                    : isExcluded.test(entry.name())
                            ? Optional.of("matched by --exclude")
                            : unsuitable(entry).or(() -> objection.apply(entry));
            reason.ifPresentOrElse(why -> skipped.add(new Skipped(entry.name(), why)), () -> chosen.add(entry));
        }
        return new Selection(chosen, skipped, transposed(source, chosen));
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

    private Conv1dWeights transposed(Checkpoint source, List<Entry> chosen) {
        if (!hasInOut()) {
            return source.conv1dWeights();
        }
        Predicate<String> matches = inOut.equalsIgnoreCase("none") ? _ -> false : NamePattern.anyOf(List.of(inOut));
        Set<String> names = chosen.stream().map(Entry::name).filter(matches).collect(Collectors.toSet());
        if (names.isEmpty() && !inOut.equalsIgnoreCase("none")) {
            throw new BadInputException("--in-out '" + inOut
                    + "' matches none of the tensors: use auto, none or a pattern such as '*.c_fc.weight'");
        }
        return new Conv1dWeights(names, "as asked");
    }
}
