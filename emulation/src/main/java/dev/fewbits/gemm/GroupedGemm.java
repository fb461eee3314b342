package dev.fewbits.gemm;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Several GEMMs with one N and one output format, as in a mixture of experts. Each has its own M, which may be 0, and
 * its own K and scales. The result is their rows in turn, each with the bits that its GEMM gives alone.
 */
public record GroupedGemm(List<Gemm> groups) implements Request<Tensor> {
    public GroupedGemm {
        groups = List.copyOf(groups);
        if (groups.isEmpty()) {
            throw new BadInputException("a grouped GEMM needs at least one group");
        }
        for (Gemm group : groups) {
            if (group.n() != groups.getFirst().n()
                    || !group.output().equals(groups.getFirst().output())) {
                throw new BadInputException("groups must agree in N and in the output format, unlike "
                        + groups.getFirst() + " and " + group);
            }
        }
    }

    /** Multiplies the first {@code rows[0]} rows of A[M, K] by the first matrix of B[G, N, K], and so on. */
    public static GroupedGemm of(Operand a, long[] rows, Operand b) {
        if (a.elements().rank() != 2
                || b.elements().rank() != 3
                || b.elements().length(0) != rows.length
                || Arrays.stream(rows).sum() != a.elements().rows()) {
            throw new BadInputException("groups of " + Arrays.toString(rows) + " rows need A as ["
                    + Arrays.stream(rows).sum() + ", K] and B as [" + rows.length + ", N, K], not " + a + " and " + b);
        }
        List<Gemm> groups = new ArrayList<>();
        long first = 0;
        for (int group = 0; group < rows.length; first += rows[group++]) {
            groups.add(Gemm.of(a.slice(0, first, first + rows[group]), b.slice(0, group, group + 1)));
        }
        return new GroupedGemm(groups);
    }

    /** The product of each A with its B, as {@link GroupEnds} cuts them. */
    public static GroupedGemm of(List<Operand> a, List<Operand> b) {
        if (a.size() != b.size()) {
            throw new BadInputException("A has " + a.size() + " groups, and B has " + b.size());
        }
        return new GroupedGemm(IntStream.range(0, a.size())
                .mapToObj(group -> Gemm.of(a.get(group), b.get(group)))
                .toList());
    }

    /** Adds a bias to every row at the end: [N] for all groups, or [G, N] with a row for each. */
    public GroupedGemm withBias(Tensor bias) {
        long n = shape()[1];
        if (bias.size() == n) {
            return map(group -> group.withBias(bias));
        }
        if (bias.columns() != n || bias.rows() != groups.size()) {
            throw new BadInputException("the bias has the shape " + Arrays.toString(bias.shape())
                    + ", but these groups need [" + n + "] or [" + groups.size() + ", " + n + "]");
        }
        Tensor rows = bias.reshape(groups.size(), n);
        return new GroupedGemm(IntStream.range(0, groups.size())
                .mapToObj(group -> groups.get(group).withBias(rows.slice(0, group, group + 1)))
                .toList());
    }

    /** Starts from {@code c}, which holds the rows of all groups in turn, as the result does. */
    public GroupedGemm withStart(Tensor c) {
        long[] shape = shape();
        if (c.rows() != shape[0] || c.columns() != shape[1]) {
            throw new BadInputException("the starting accumulator has the shape " + Arrays.toString(c.shape())
                    + ", but these groups give " + Arrays.toString(shape));
        }
        List<Gemm> started = new ArrayList<>();
        long top = 0;
        for (Gemm group : groups) {
            started.add(group.withStart(c.reshape(shape).slice(0, top, top + group.m())));
            top += group.m();
        }
        return new GroupedGemm(started);
    }

    /** The same change to every group, such as {@code each -> each.withOutput(BF16)}. */
    public GroupedGemm map(UnaryOperator<Gemm> change) {
        return new GroupedGemm(groups.stream().map(change).toList());
    }

    /** The shape of the result: the rows of all groups, by N. */
    public long[] shape() {
        return new long[] {
            groups.stream().mapToLong(Gemm::m).sum(), groups.getFirst().n()
        };
    }

    public Format output() {
        return groups.getFirst().output();
    }

    /** The plain products, with one matrix B each, whose rows in turn make up the result. */
    public List<Gemm> parts() {
        return groups.stream().flatMap(group -> group.parts().stream()).toList();
    }

    /** Runs on {@link Backends#java()}. */
    public Tensor run() {
        return Backends.java().run(this);
    }

    @Override
    public Class<Tensor> resultType() {
        return Tensor.class;
    }
}
