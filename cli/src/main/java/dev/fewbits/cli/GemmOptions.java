package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.ScaleOrder;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that describe a product, apart from its accumulator and its output. */
final class GemmOptions {
    @Mixin
    OperandOptions operands;

    @Option(names = "--c", paramLabel = "T", description = "The starting accumulator, [M, N].")
    private @Nullable String start;

    @Option(names = "--bias", paramLabel = "T", description = "Added to every row at the end, [N].")
    private @Nullable String bias;

    @Option(
            names = "--scale-order",
            paramLabel = "ORDER",
            description = "When scales are applied: a-then-b, b-then-a, product, dequantize or instruction.")
    private @Nullable ScaleOrder order;

    @Option(
            names = "--dequantize-to",
            paramLabel = "F",
            description = "Dequantize to bf16 or f16 first, as W4A16 kernels do.")
    private @Nullable Format dequantized;

    /** The product of the tensors that {@code a} and {@code b} name. It is valid while {@code files} is open. */
    Gemm open(String a, String b, OpenTensors files, Backend backend) {
        if (dequantized != null && order != null && order != ScaleOrder.DEQUANTIZE) {
            throw new BadInputException("--dequantize-to contradicts --scale-order " + order + ": keep one of them");
        }
        Gemm gemm = Gemm.of(operands.a().open(a, files, backend), operands.b().open(b, files, backend));
        gemm = start == null ? gemm : gemm.withStart(files.entry(start).tensor());
        gemm = bias == null ? gemm : gemm.withBias(files.entry(bias).tensor());
        gemm = order == null ? gemm : gemm.withScaleOrder(order);
        return dequantized == null ? gemm : gemm.withDequantizedFormat(dequantized);
    }
}
