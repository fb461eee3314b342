package dev.fewbits.cli.options;

import dev.fewbits.backend.Backend;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** The product that a command's options describe. Without {@code --group-ends} it is one group. */
public record GemmRequest(GroupedGemm groups, boolean isGrouped, List<Long> shape) {
    public static GemmRequest of(Gemm gemm) {
        return new GemmRequest(
                new GroupedGemm(List.of(gemm)),
                false,
                LongStream.of(gemm.shape()).boxed().toList());
    }

    public GemmRequest map(UnaryOperator<Gemm> change) {
        return new GemmRequest(groups.map(change), isGrouped, shape);
    }

    public Gemm first() {
        return groups.groups().getFirst();
    }

    public Tensor run(Backend backend, Arena memory) {
        return shaped(isGrouped ? backend.run(groups, memory) : backend.run(first(), memory));
    }

    public Tensor shaped(Tensor result) {
        return result.reshape(shape.stream().mapToLong(length -> length).toArray());
    }
}
