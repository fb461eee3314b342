package dev.fewbits.models.internal.ops;

import java.util.Arrays;
import java.util.Comparator;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** Which experts take each token, and with what weight. A slot is one token's visit to one expert. */
public final class Routing {
    private final Signal logits;
    private final float[] chances;
    private final int visits;
    private final boolean normalizes;
    /** By token, then by rank. */
    private final int[] expertOfSlot;
    /** The slots by expert, which is the order of the rows that the experts get. */
    private final int[] slots;

    /** @param normalizes whether the weights of a token's experts are made to sum to 1 */
    public Routing(Signal logits, int visits, boolean normalizes) {
        this.logits = logits;
        this.visits = visits;
        this.normalizes = normalizes;
        chances = logits.values.clone();
        expertOfSlot = new int[logits.rows * visits];
        for (int token = 0; token < logits.rows; token++) {
            int start = token * logits.columns;
            Exp.softmax(chances, start, start + logits.columns);
            int[] best = sorted(logits.columns, expert -> -logits.values[start + expert]);
            System.arraycopy(best, 0, expertOfSlot, token * visits, visits);
        }
        slots = sorted(expertOfSlot.length, slot -> expertOfSlot[slot]);
    }

    private static int[] sorted(int count, ToDoubleFunction<Integer> key) {
        return IntStream.range(0, count)
                .boxed()
                .sorted(Comparator.comparingDouble(key))
                .mapToInt(i -> i)
                .toArray();
    }

    /** The experts that get any token, in order. */
    public int[] experts() {
        return Arrays.stream(slots).map(slot -> expertOfSlot[slot]).distinct().toArray();
    }

    /** Where each one's rows end. */
    public int[] ends() {
        return IntStream.rangeClosed(1, slots.length)
                .filter(end -> end == slots.length || expertOfSlot[slots[end]] != expertOfSlot[slots[end - 1]])
                .toArray();
    }

    /** The tokens, expert by expert. */
    public Signal dispatch(Execution pass, Signal x) {
        return Wiring.rows(
                pass, x, Arrays.stream(slots).map(slot -> slot / visits).toArray());
    }

    private int chanceOf(int slot) {
        return slot / visits * logits.columns + expertOfSlot[slot];
    }

    private float weight(int slot) {
        float total = normalizes ? 0 : 1;
        for (int rank = 0; normalizes && rank < visits; rank++) {
            total += chances[chanceOf(slot - slot % visits + rank)];
        }
        return chances[chanceOf(slot)] / total;
    }

    /** Each token's weighted sum of its experts' answers. */
    public Signal combine(Execution pass, Signal answers) {
        int width = answers.columns;
        Signal sum = new Signal(logits.rows, width);
        for (int row = 0; row < slots.length; row++) {
            float weight = weight(slots[row]);
            int token = slots[row] / visits;
            for (int i = 0; i < width; i++) {
                sum.values[token * width + i] += weight * answers.values[row * width + i];
            }
        }
        pass.onTheWayBack(() -> back(answers, sum));
        return sum;
    }

    private void back(Signal answers, Signal sum) {
        int width = answers.columns;
        for (int row = 0; row < slots.length; row++) {
            int slot = slots[row];
            int token = slot / visits;
            float weight = weight(slot);
            for (int i = 0; i < width; i++) {
                answers.gradient()[row * width + i] += weight * sum.gradient()[token * width + i];
            }
            // The weights are a softmax, of the chosen experts' logits or of all.
            float pull = weight * (float) Sums.dot(sum.gradient(), token * width, answers.values, row * width, width);
            logits.gradient()[chanceOf(slot)] += pull;
            for (int other = 0; other < (normalizes ? visits : logits.columns); other++) {
                int at = normalizes ? chanceOf(token * visits + other) : token * logits.columns + other;
                logits.gradient()[at] -= pull * (normalizes ? weight(token * visits + other) : chances[at]);
            }
        }
    }
}
