package dev.fewbits.explain;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One output that tools/shipped_kernels.py recorded, with the operands that its name describes. */
record ShippedOutput(String name, Tensor output) {
    static List<ShippedOutput> in(Path path) {
        try (Checkpoint file = Sources.open(path)) {
            return file.entries().stream()
                    .map(entry -> new ShippedOutput(entry.name(), onHeap(entry.tensor())))
                    .sorted(Comparator.comparing(ShippedOutput::name))
                    .toList();
        }
    }

    private static Tensor onHeap(Tensor mapped) {
        return Tensor.of(
                mapped.format(), MemorySegment.ofArray(mapped.data().toArray(ValueLayout.JAVA_BYTE)), mapped.shape());
    }

    private String word(int index) {
        return name.split(" ", -1)[index];
    }

    String kernel() {
        return word(0);
    }

    int k() {
        return Integer.parseInt(word(4).substring(word(4).lastIndexOf('x') + 1));
    }

    private Operand operand(int side, long rows) {
        return SeededOperands.of(word(Math.min(side, 1) + 1), word(3), side, (int) rows, k());
    }

    Diagnosis diagnosis() {
        Operand a = operand(0, output.length(-2));
        if (!kernel().contains("grouped")) {
            Gemm gemm = Gemm.of(a, operand(1, output.columns()));
            return Explainer.sampling()
                    .gemm(
                            kernel().endsWith("bias") ? gemm.withBias(SeededOperands.bias((int) gemm.n())) : gemm,
                            output);
        }
        GroupEnds ends = GroupEnds.of(
                Stream.of(word(5).split(",", -1)).mapToLong(Long::parseLong).toArray());
        GroupedGemm grouped = output.rank() == 3
                ? GroupedGemm.of(ends.cut(a, 1), ends.cut(operand(1, output.columns()), 1))
                : GroupedGemm.of(
                        ends.cut(a, 0),
                        IntStream.range(0, ends.count())
                                .mapToObj(expert -> operand(1 + expert, output.columns()))
                                .toList());
        return Explainer.sampling().gemm(grouped, output);
    }

    @Override
    public String toString() {
        return name;
    }
}
