package dev.fewbits.python;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.ActivationScheme;
import dev.fewbits.cli.options.GemmRequest;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/** The products that a call's arguments describe. */
record Products(Arguments arguments) {
    /** A times the transpose of B, grouped or not, apart from its output's format. */
    GemmRequest gemm() {
        Optional<ScaleOrder> order = arguments.option("scale_order").map(ScaleOrder::parse);
        Optional<Format> dequantized = arguments.format("dequantize_to");
        if (dequantized.isPresent() && order.orElse(ScaleOrder.DEQUANTIZE) != ScaleOrder.DEQUANTIZE) {
            throw new BadInputException("dequantize_to contradicts the scale_order: keep one of them");
        }
        return arguments
                .optionalTensor("group_ends")
                .map(GroupEnds::of)
                .map(this::grouped)
                .orElseGet(this::plain)
                .map(gemm -> order.map(gemm::withScaleOrder).orElse(gemm))
                .map(gemm -> dequantized.map(gemm::withDequantizedFormat).orElse(gemm))
                .map(gemm -> accumulator().map(gemm::withAccumulator).orElse(gemm));
    }

    private GemmRequest plain() {
        Gemm gemm = Gemm.of(new Parts(arguments, "a").operand(), new Parts(arguments, "b").operand());
        gemm = arguments.optionalTensor("start").map(gemm::withStart).orElse(gemm);
        return GemmRequest.of(
                arguments.optionalTensor("bias").map(gemm::withBias).orElse(gemm));
    }

    private GemmRequest grouped(GroupEnds ends) {
        Parts a = new Parts(arguments, "a");
        Parts b = new Parts(arguments, "b");
        if (a.rank() != 2) {
            throw new BadInputException("with group_ends, a is one matrix [M, K], and b is [E, N, K] or [N, K]");
        }
        boolean cutsK = b.rank() != 3;
        int axis = cutsK ? 1 : 0;
        GroupedGemm all = GroupedGemm.of(a.groups(ends, axis), b.groups(ends, axis));
        all = arguments.optionalTensor("start").map(all::withStart).orElse(all);
        all = arguments.optionalTensor("bias").map(all::withBias).orElse(all);
        long rows = all.shape()[0];
        long n = all.shape()[1];
        return new GemmRequest(
                all, true, cutsK ? List.of((long) ends.count(), rows / ends.count(), n) : List.of(rows, n));
    }

    /** A layer as {@code evaluate} runs it, but with a 16-bit output for a 16-bit input. */
    Gemm linear() {
        Tensor x = arguments.tensor("x");
        boolean isHalf = x.format().equals(Formats.BF16) || x.format().equals(Formats.F16);
        Format half = isHalf ? x.format() : Formats.BF16;
        return new Linear(
                        arguments.option("name").orElseThrow(),
                        weight(half),
                        arguments.optionalTensor("bias"),
                        arguments.scheme("activations").map(ActivationScheme::dynamic),
                        accumulator(),
                        half)
                .product(Backends.java(), x)
                .withOutput(isHalf ? half : Formats.F32);
    }

    private Operand weight(Format half) {
        Tensor weight = arguments.tensor("weight");
        boolean onChip = accumulator().filter(Accumulator::isChip).isPresent();
        return arguments
                .scheme("weights")
                .map(scheme -> Operand.of(Backends.java().run(Quantize.of(weight, scheme))))
                .orElseGet(() -> Operand.of(onChip ? Backends.java().run(Cast.ieee(weight, half)) : weight));
    }

    private Optional<Accumulator> accumulator() {
        return arguments.option("accumulate").map(Accumulator::parse);
    }
}
