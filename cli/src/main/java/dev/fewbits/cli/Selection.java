package dev.fewbits.cli;

import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.Conv1dWeights;
import java.util.List;
import java.util.Optional;

/**
 * The tensors that a command works on.
 *
 * @param transposed those of them that are stored as [in, out]
 */
record Selection(List<Entry> chosen, List<Skipped> skipped, Conv1dWeights transposed) {
    boolean isTransposed(Entry entry) {
        return transposed.names().contains(entry.name());
    }

    long weights() {
        return chosen.stream().mapToLong(Entry::size).sum();
    }

    /** The sentence that tells the user of transposed weights, if there are any. */
    Optional<String> transposedNote() {
        long count = chosen.stream().filter(this::isTransposed).count();
        return count == 0
                ? Optional.empty()
                : Optional.of("Blocks run down the columns of " + Numbers.count(count, "weight")
                        + " stored as [in, out] (" + transposed.evidence() + "; see --in-out).");
    }
}
