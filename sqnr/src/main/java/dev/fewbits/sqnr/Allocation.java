package dev.fewbits.sqnr;

import dev.fewbits.formats.BadInputException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Optional;

/**
 * One option for each tensor, with the least total error within a budget of bits. It is never worse than taking the
 * option of the same number for every tensor, where that fits.
 *
 * @param choices for each tensor, the number of its option
 * @param bitsPerWeight the average over all weights, which is within the budget
 * @param error the sum of the options' errors
 * @param lowerBound what no allocation of the kind asked for can beat. It equals {@code error}, unless a search over very many tensors was cut short
 */
public record Allocation(List<Integer> choices, double bitsPerWeight, double error, double lowerBound) {
    /**
     * A way to store one tensor. One whose error is NaN or infinite is never chosen.
     *
     * @param bits those of the whole tensor
     * @param error any measure that adds up over tensors
     */
    public record Option(long bits, double error) {
        public Option {
            if (bits < 0 || error < 0) {
                throw new BadInputException(
                        "an option's bits and error are not negative, unlike " + bits + " and " + error);
            }
        }

        /** With the sum of the squared errors. */
        public static Option of(Measurement measured) {
            return of(measured, measured.errors(), 1);
        }

        /**
         * With the squared error in a layer's output for each token. For independent inputs of variance 1 that is on
         * average the weights' own squared error, so the two kinds of option can be mixed.
         */
        public static Option of(Measurement weights, ErrorStats output, long tokens) {
            return new Option(
                    Math.round(
                            weights.bitsPerWeight() * (double) weights.errors().count()),
                    output.nonFiniteMismatches() > 0
                            ? Double.NaN
                            : output.sums().noise() / (double) tokens);
        }
    }

    public Allocation {
        choices = List.copyOf(choices);
    }

    /**
     * Solves the multiple-choice knapsack problem.
     *
     * @param tensors the options of each tensor
     * @param weights the number of weights in all of them
     * @throws BadInputException naming the smallest budget that can be met, if this one cannot
     */
    public static Allocation within(double bitsPerWeight, List<List<Option>> tensors, long weights) {
        long capacity = capacity(bitsPerWeight, weights);
        Knapsack knapsack = new Knapsack(tensors, capacity);
        if (knapsack.fewestBits() > capacity) {
            BigDecimal needed =
                    BigDecimal.valueOf(knapsack.fewestBits()).divide(BigDecimal.valueOf(weights), 3, RoundingMode.UP);
            throw new BadInputException("a budget of " + bitsPerWeight + " bits per weight cannot be met: raise it to "
                    + needed.stripTrailingZeros().toPlainString()
                    + ", which the smallest schemes take with their scales, or add a scheme with fewer bits");
        }
        return knapsack.solve(weights);
    }

    /** The best allocation that takes the option of the same number for every tensor, if one fits. */
    public static Optional<Allocation> uniformWithin(double bitsPerWeight, List<List<Option>> tensors, long weights) {
        return new Knapsack(tensors, capacity(bitsPerWeight, weights)).solveUniform(weights);
    }

    private static long capacity(double bitsPerWeight, long weights) {
        if (!(bitsPerWeight > 0 && Double.isFinite(bitsPerWeight))) {
            throw new BadInputException(
                    "a budget is a number of bits per weight above zero, such as 4.5, not " + bitsPerWeight);
        }
        if (weights < 1) {
            throw new BadInputException("there are no weights to spend a budget on");
        }
        // In decimal, so that 4.1 bits for each of 10 weights are 41 and not 40.
        return BigDecimal.valueOf(bitsPerWeight)
                .multiply(BigDecimal.valueOf(weights))
                .min(BigDecimal.valueOf(Long.MAX_VALUE))
                .longValue();
    }
}
