package dev.fewbits.linear;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;

/**
 * The experts of a mixture: one {@link QuantizedLinear} per group, each taking its own run of the input's rows. No block
 * or scale crosses from one group to the next, in either pass.
 */
public final class GroupedLinear {
    private final List<QuantizedLinear> groups;

    private GroupedLinear(List<QuantizedLinear> groups) {
        if (groups.isEmpty()) {
            throw new BadInputException("a grouped layer needs at least one group");
        }
        this.groups = List.copyOf(groups);
    }

    /** From layers of one shape, which may have biases. */
    public static GroupedLinear of(List<QuantizedLinear> groups) {
        return new GroupedLinear(groups);
    }

    /** From weights [G, N, K]. */
    public static GroupedLinear of(Tensor weights, LinearRecipe recipe) {
        return of(weights, recipe, Backends.java());
    }

    public static GroupedLinear of(Tensor weights, LinearRecipe recipe, Backend backend) {
        if (weights.rank() != 3) {
            throw new BadInputException("a grouped layer's weights are [groups, out, in], not " + weights);
        }
        return of(LongStream.range(0, weights.length(0))
                .mapToObj(group -> weights.slice(0, group, group + 1).reshape(weights.length(1), weights.length(2)))
                .map(weight -> QuantizedLinear.of(weight, recipe, backend))
                .toList());
    }

    /** Sends the first {@code rows[0]} rows of the input [M, K] through the first group, and so on. A group may get none. */
    public Tensor forward(Tensor input, long... rows) {
        return train(input, rows).output();
    }

    /** As {@link #forward}, keeping what the backward pass needs. Weight and bias gradients have the group as their first axis. */
    public ForwardPass train(Tensor input, long... rows) {
        if (input.rank() != 2
                || rows.length != groups.size()
                || Arrays.stream(rows).sum() != input.rows()) {
            throw new BadInputException("the row counts " + Arrays.toString(rows) + " must be one for each of "
                    + groups.size() + " groups, and add up to the rows of a matrix; the input is " + input);
        }
        long[] counts = rows.clone();
        List<Tensor> inputs = runs(input, counts);
        List<ForwardPass> passes = new ArrayList<>();
        for (int group = 0; group < counts.length; group++) {
            passes.add(groups.get(group).train(inputs.get(group)));
        }
        return new ForwardPass(join(passes, ForwardPass::output), gradient -> {
            List<Tensor> gradients = runs(gradient, counts);
            List<Gradients> parts = new ArrayList<>();
            for (int group = 0; group < counts.length; group++) {
                parts.add(passes.get(group).backward(gradients.get(group)));
            }
            return new Gradients(
                    join(parts, Gradients::input),
                    join(
                            parts,
                            part -> part.weight()
                                    .reshape(
                                            1,
                                            part.weight().rows(),
                                            part.weight().columns())),
                    join(parts, part -> part.bias().reshape(1, part.bias().size())));
        });
    }

    private static List<Tensor> runs(Tensor matrix, long[] counts) {
        List<Tensor> runs = new ArrayList<>();
        long first = 0;
        for (long count : counts) {
            runs.add(matrix.slice(0, first, first + count));
            first += count;
        }
        return runs;
    }

    private static <T> Tensor join(List<T> parts, Function<T, Tensor> tensor) {
        return Tensor.concat(0, parts.stream().map(tensor).toList());
    }
}
