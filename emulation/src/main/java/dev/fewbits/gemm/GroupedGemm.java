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

/**
 * Several GEMMs with one N and one output format, as in a mixture of experts. Each has its own M, which may be 0, and
 * its own scales. The result is their rows in turn, each with the bits that its GEMM gives alone.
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
