package dev.fewbits.models;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.Sources;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tiny models of tools/fixtures/language_models.py. */
final class Decoders {
    static final Path FOLDER = Path.of("../test-support/resources/fixtures/decoders");

    private Decoders() {}

    static Checkpoint open(String name) {
        return Sources.open(FOLDER.resolve(name).toString());
    }

    static Checkpoint recorded(String name) {
        return open(name + ".npz");
    }

    static Tokens tokens(String name) {
        try (Checkpoint recorded = recorded(name)) {
            return Tokens.of(recorded.entry("tokens"));
        }
    }

    static Tokens random(int sequences, int length, long seed) {
        Random random = new Random(seed);
        return Tokens.of(Stream.generate(() -> random.ints(length, 0, 48).toArray())
                .limit(sequences)
                .toArray(int[][]::new));
    }

    static Variant variant(Checkpoint source, String scheme) {
        return Variant.ofScheme(source, TensorFilter.USUAL.select(source), scheme);
    }

    static Evaluation.Result result(Evaluator evaluator, Variant variant, Tokens tokens) {
        return evaluator.run(List.of(variant), tokens, Progress.NONE).results().getFirst();
    }

    /** The same weights under a config that has these fields too. */
    static Checkpoint withConfig(Checkpoint source, String fields) {
        return Checkpoint.of(
                "edited",
                source.entries().stream().collect(Collectors.toMap(Entry::name, Entry::tensor)),
                source.configJson().orElseThrow().replaceFirst("}$", "," + fields.replace('\'', '"') + "}"));
    }
}
