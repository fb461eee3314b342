package dev.fewbits.sqnr;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.sqnr.Allocation.Option;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds an {@link Allocation}. A price per bit gives a first solution and a lower bound. Dynamic programming over the
 * partial solutions that no other dominates then closes the gap, dropping those that the bound rules out.
 */
final class Knapsack {
    /** Partial solutions kept, over all tensors. It bounds time and memory to about a second and 100 MB. */
    private static final int STATES = 2_000_000;

    /** @param regret how much more than the lower bound the choices so far cost at the price */
    private record State(
            long bits,
            double error,
            double regret,
            int choice,
            @Nullable State before) {}

    private final List<List<Option>> tensors;
    private final long capacity;
    private int[] best;
    private boolean wasCutShort;

    Knapsack(List<List<Option>> tensors, long capacity) {
        this.tensors = tensors;
        this.capacity = capacity;
        best = choose(tensor -> usable(tensor).stream()
                .min(Comparator.comparingLong(choice -> option(tensor, choice).bits()))
                .orElseThrow(() -> new BadInputException("tensor " + tensor + " has no option with a finite error")));
    }

    /** Valid until {@link #solve}. */
    long fewestBits() {
        return bits(best);
    }

    Allocation solve(long weights) {
        int[] smallest = best;
        bestUniform().ifPresent(this::offer);
        double price = lowestPriceThatFits();
        int[] priced = atPrice(price);
        offer(priced);
        double bound = error(priced) - price * (double) (capacity - bits(priced));
        search(price, priced, smallest, error(best) - bound);
        double error = error(best);
        return allocation(best, weights, wasCutShort ? Math.clamp(bound, 0, error) : error);
    }

    Optional<Allocation> solveUniform(long weights) {
        return bestUniform().map(choices -> allocation(choices, weights, error(choices)));
    }

    private Optional<int[]> bestUniform() {
        return IntStream.range(0, tensors.stream().mapToInt(List::size).min().orElse(0))
                .mapToObj(choice -> choose(_ -> choice))
                .filter(choices -> bits(choices) <= capacity && Double.isFinite(error(choices)))
                .min(Comparator.comparingDouble(this::error).thenComparingLong(this::bits));
    }

    private Allocation allocation(int[] choices, long weights, double lowerBound) {
        return new Allocation(
                Arrays.stream(choices).boxed().toList(),
                (double) bits(choices) / (double) weights,
                error(choices),
                lowerBound);
    }

    // Positive doubles are ordered as their bits are, so the bisection ends after 63 steps at any magnitude.
    private double lowestPriceThatFits() {
        long low = -1;
        long high = Double.doubleToRawLongBits(0x1p900);
        while (high - low > 1) {
            long middle = low + (high - low) / 2;
            if (bits(atPrice(Double.longBitsToDouble(middle))) <= capacity) {
                high = middle;
            } else {
                low = middle;
            }
        }
        return Double.longBitsToDouble(high);
    }

    private int[] atPrice(double price) {
        return choose(tensor -> {
            int cheapest = -1;
            for (int choice = 0; choice < tensors.get(tensor).size(); choice++) {
                Option option = option(tensor, choice);
                if (Double.isFinite(option.error())
                        && (cheapest < 0 || extraCost(option, option(tensor, cheapest), price) < 0)) {
                    cheapest = choice;
                }
            }
            return cheapest;
        });
    }

    private static double extraCost(Option option, Option over, double price) {
        return option.error() - over.error() + price * (double) (option.bits() - over.bits());
    }

    private void search(double price, int[] priced, int[] smallest, double gap) {
        // Large tensors first: the small ones then fill what is left.
        List<Integer> order = IntStream.range(0, tensors.size())
                .boxed()
                .sorted(Comparator.comparingLong(
                        tensor -> -option(tensor, smallest[tensor]).bits()))
                .toList();
        double allowedRegret = gap + 1e-12 * (error(best) + gap);
        long reserved = bits(smallest);
        List<State> states = List.of(new State(0, 0, 0, -1, null));
        for (int tensor : order) {
            reserved -= option(tensor, smallest[tensor]).bits();
            List<State> next = new ArrayList<>();
            for (int choice : usable(tensor)) {
                Option option = option(tensor, choice);
                double regret = extraCost(option, option(tensor, priced[tensor]), price);
                for (State state : states) {
                    long bits = state.bits + option.bits();
                    if (bits + reserved <= capacity && state.regret + regret <= allowedRegret) {
                        next.add(new State(bits, state.error + option.error(), state.regret + regret, choice, state));
                    }
                }
            }
            states = thinned(undominated(next));
        }
        if (!states.isEmpty()) {
            int[] choices = new int[tensors.size()];
            int position = order.size();
            for (State state = states.getLast(); state.before != null; state = state.before) {
                choices[order.get(--position)] = state.choice;
            }
            offer(choices);
        }
    }

    /** In order of rising bits and falling error. */
    private static List<State> undominated(List<State> states) {
        states.sort(Comparator.comparingLong(State::bits).thenComparingDouble(State::error));
        List<State> front = new ArrayList<>();
        for (State state : states) {
            if (front.isEmpty() || state.error < front.getLast().error) {
                front.add(state);
            }
        }
        return front;
    }

    private List<State> thinned(List<State> states) {
        int limit = Math.clamp(STATES / tensors.size(), 16, 100_000);
        if (states.size() <= limit) {
            return states;
        }
        wasCutShort = true;
        double cut = states.stream().mapToDouble(State::regret).sorted().toArray()[limit - 1];
        return states.stream()
                .filter(state -> state.regret <= cut)
                .limit(2L * limit)
                .toList();
    }

    private void offer(int[] choices) {
        if (bits(choices) <= capacity && error(choices) < error(best)) {
            best = choices;
        }
    }

    private List<Integer> usable(int tensor) {
        return IntStream.range(0, tensors.get(tensor).size())
                .filter(choice -> Double.isFinite(option(tensor, choice).error()))
                .boxed()
                .toList();
    }

    private int[] choose(IntUnaryOperator ofTensor) {
        return IntStream.range(0, tensors.size()).map(ofTensor).toArray();
    }

    private Option option(int tensor, int choice) {
        return tensors.get(tensor).get(choice);
    }

    private long bits(int[] choices) {
        return IntStream.range(0, choices.length)
                .mapToLong(tensor -> option(tensor, choices[tensor]).bits())
                .sum();
    }

    private double error(int[] choices) {
        return IntStream.range(0, choices.length)
                .mapToDouble(tensor -> option(tensor, choices[tensor]).error())
                .sum();
    }
}
