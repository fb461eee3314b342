package dev.fewbits.explain.internal.quantizer;

import dev.fewbits.explain.internal.quantizer.QuantizerTrial.Division;
import dev.fewbits.internal.Interruption;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.stream.Stream;

/** The one test of whether a replay gives a quantizer's output. Every element is replayed. */
public final class QuantizerJudge {
    private static final int REFUTING_KEPT = 32;

    private final QuantizerDump dump;
    private final Deque<Long> refuting = new ArrayDeque<>();

    public QuantizerJudge(QuantizerDump dump) {
        this.dump = dump;
    }

    /** The first way of dividing under which the replay gives the output. */
    public Optional<Division> fit(QuantizerReplay replay) {
        Interruption.check();
        if (!passes(new QuantizerTrial(dump, replay, Division.APPROXIMATE))) {
            return Optional.empty();
        }
        return Stream.of(Division.values())
                .filter(each -> each == Division.APPROXIMATE || passes(new QuantizerTrial(dump, replay, each)))
                .findFirst();
    }

    private boolean passes(QuantizerTrial trial) {
        if (refuting.stream().anyMatch(trial::rejects)) {
            return false;
        }
        for (int row = 0; row < dump.rows; row++) {
            for (int column = 0; column < dump.columns; column++) {
                if (trial.rejects(row, column)) {
                    refuting.addFirst((long) row * dump.columns + column);
                    if (refuting.size() > REFUTING_KEPT) {
                        refuting.removeLast();
                    }
                    return false;
                }
            }
        }
        return true;
    }
}
