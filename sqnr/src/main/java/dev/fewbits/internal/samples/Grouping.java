package dev.fewbits.internal.samples;

import dev.fewbits.formats.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * How the groups of a grouped GEMM share its rows, or in a weight's gradient its K.
 *
 * @param sizes each group's rows or K, which may be 0
 */
public record Grouping(List<Integer> sizes, boolean cutsK) {
    public Grouping {
        sizes = List.copyOf(sizes);
    }

    public int total() {
        return (int) Math.min(sizes.stream().mapToLong(size -> size).sum(), Integer.MAX_VALUE);
    }

    public int[] ends() {
        int[] ends = sizes.stream().mapToInt(size -> size).toArray();
        Arrays.parallelPrefix(ends, Integer::sum);
        return ends;
    }

    /** The same total in as many groups: an empty one first, then one of a single unit, and the rest ever larger. */
    public Grouping uneven(int unit) {
        int count = sizes.size();
        int units = total() / unit;
        List<Integer> others = new ArrayList<>();
        int used = 0;
        for (int group = 0; group < count - 1; group++) {
            int share = group < 2 ? group : (int) (2L * group * units / count / count) | 1;
            others.add(Math.min(share, units - used) * unit);
            used += others.getLast() / unit;
        }
        others.add(total() - used * unit);
        return new Grouping(others, cutsK);
    }

    /** With a last group that is longer by so much. */
    public Grouping longerBy(int extra) {
        List<Integer> others = new ArrayList<>(sizes);
        others.add(others.removeLast() + extra);
        return new Grouping(others, cutsK);
    }

    /**
     * Each group's operands, drawn by themselves.
     *
     * @param shape M, N and K, of which the groups' sizes replace one
     */
    public List<GemmInputs> inputs(OperandKind a, OperandKind b, int[] shape, Format output, long seed) {
        return IntStream.range(0, sizes.size())
                .mapToObj(group -> {
                    int[] own = shape.clone();
                    own[cutsK ? 2 : 0] = sizes.get(group);
                    return new GemmInputs(a, b, own, output, seed + 1_000_003L * group);
                })
                .toList();
    }
}
