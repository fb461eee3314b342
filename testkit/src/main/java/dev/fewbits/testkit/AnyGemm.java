package dev.fewbits.testkit;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.samples.GemmInputs;
import dev.fewbits.internal.samples.Grouping;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.sqnr.GemmBound;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomDistribution;

/**
 * Products whose operands are built to expose faults, as those of {@code fewbits vectors} are: ties, every code, zero
 * blocks, unequal scales, edges and cancellation. Each can tell a right output from a wrong one. They shrink toward
 * Gaussian operands and small shapes.
 */
public final class AnyGemm {
    private static final int MOST_GROUPS = 4;

    private final OperandKind a;
    private final OperandKind b;
    private final Format output;

    private AnyGemm(OperandKind a, OperandKind b, Format output) {
        this.a = a;
        this.b = b;
        this.output = output;
    }

    /**
     * Products of these kinds of operands.
     *
     * @param a a scheme, or a format for an operand without scales
     * @param output f32, bf16 or f16
     */
    public static AnyGemm of(String a, String b, Format output) {
        if (!List.<Format>of(Formats.F32, Formats.BF16, Formats.F16).contains(output)) {
            throw new BadInputException("the output is f32, bf16 or f16, not " + output);
        }
        return new AnyGemm(OperandKind.parse(a), OperandKind.parse(b), output);
    }

    /** Of any shape up to M × N × K. */
    public Arbitrary<Gemm> upTo(int m, int n, int k) {
        return shaped(sizes(1, m), sizes(1, n), sizes(1, k));
    }

    /** Of the shapes that a kernel takes. */
    public Arbitrary<Gemm> shaped(Arbitrary<Integer> m, Arbitrary<Integer> n, Arbitrary<Integer> k) {
        return products(m.map(List::of), n, k).map(product -> product.groups().getFirst());
    }

    /** Of up to four groups, each with up to so many rows or none, and with its own weights and scales. */
    public Arbitrary<GroupedGemm> groupedUpTo(int rows, int n, int k) {
        return products(sizes(0, rows).list().ofMinSize(1).ofMaxSize(MOST_GROUPS), sizes(1, n), sizes(1, k));
    }

    private Arbitrary<GroupedGemm> products(Arbitrary<List<Integer>> rows, Arbitrary<Integer> n, Arbitrary<Integer> k) {
        int kinds = new GemmInputs(a, b, new int[3], output, 0).all().size();
        return Combinators.combine(rows, n, k, sizes(0, kinds - 1), HardBlocks.seeds())
                .as((heights, width, depth, kind, seed) -> new GroupedGemm(new Grouping(heights, false)
                        .inputs(a, b, new int[] {0, width, depth}, output, seed).stream()
                                .map(group -> group.all().get(kind).gemm().get())
                                .toList()))
                .filter(AnyGemm::canTell);
    }

    /** Whether even the worst-case bounds leave some result of each group, and the output's type holds it. */
    private static boolean canTell(GroupedGemm product) {
        GroupedGemm inF32 = product.map(group -> group.withOutput(Formats.F32));
        return product.shape()[0] > 0
                && inF32.groups().stream()
                        .allMatch(group -> GemmBound.anyOrder(group).isTight())
                && Hearing.of(product.parts(), product.shape(), product.run()).outcome() == Inspection.Outcome.PASSED;
    }

    private static Arbitrary<Integer> sizes(int least, int most) {
        if (most < 1) {
            throw new BadInputException("the largest size is at least 1, unlike " + most);
        }
        return Arbitraries.integers().between(least, most).withDistribution(RandomDistribution.uniform());
    }
}
