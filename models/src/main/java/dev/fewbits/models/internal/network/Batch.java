package dev.fewbits.models.internal.network;

import dev.fewbits.models.internal.ops.Rotary;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Whole sequences that go through the model together, one after another in the rows. */
public final class Batch {
    public final int[] tokens;
    /** Each token's place in its sequence. */
    public final int[] positions;

    private Rotary.@Nullable Angles angles;

    private Batch(List<int[]> sequences) {
        tokens = sequences.stream().flatMapToInt(Arrays::stream).toArray();
        positions = sequences.stream()
                .flatMapToInt(sequence -> IntStream.range(0, sequence.length))
                .toArray();
    }

    /** Batches of at most so many tokens, or of one sequence if that is longer. */
    public static List<Batch> of(List<int[]> sequences, int mostTokens) {
        List<Batch> batches = new ArrayList<>();
        for (int from = 0, to; from < sequences.size(); from = to) {
            long count = sequences.get(from).length;
            for (to = from + 1; to < sequences.size() && count + sequences.get(to).length <= mostTokens; to++) {
                count += sequences.get(to).length;
            }
            batches.add(new Batch(sequences.subList(from, to)));
        }
        return batches;
    }

    /** The token that follows a row's, or -1 at the end of a sequence. */
    public int next(int row) {
        return row + 1 < tokens.length && positions[row + 1] > 0 ? tokens[row + 1] : -1;
    }

    Rotary.Angles angles(Rotary rotary) {
        if (angles == null) {
            angles = rotary.at(positions);
        }
        return angles;
    }
}
