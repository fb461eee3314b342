package dev.fewbits.cli.options;

import dev.fewbits.backend.Backend;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.ScaleOrder;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that describe a product, apart from its accumulator and its output. */
public final class GemmOptions {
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

    @Option(
            names = "--group-ends",
            paramLabel = "T",
            description =
                    "A grouped GEMM: where each group ends, as a tensor or a list such as 5,5,24. With B as [E, N, K] "
                            + "the groups cut A's rows; with B as [N, K] they cut K, and the result is [E, M, N].")
    private @Nullable String groupEnds;

    /** The product of the tensors that {@code a} and {@code b} name. It is valid while {@code files} is open. */
    public GemmRequest open(String a, String b, OpenTensors files, Backend backend) {
        if (dequantized != null && order != null && order != ScaleOrder.DEQUANTIZE) {
            throw new BadInputException("--dequantize-to contradicts --scale-order " + order + ": keep one of them");
        }
        return (groupEnds == null ? plain(a, b, files, backend) : grouped(a, b, groupEnds(groupEnds, files), files))
                .map(gemm -> {
                    Gemm ordered = order == null ? gemm : gemm.withScaleOrder(order);
                    return dequantized == null ? ordered : ordered.withDequantizedFormat(dequantized);
                });
    }

    private GemmRequest plain(String a, String b, OpenTensors files, Backend backend) {
        Gemm gemm = Gemm.of(operands.a().open(a, files, backend), operands.b().open(b, files, backend));
        gemm = start == null ? gemm : gemm.withStart(files.entry(start).tensor());
        return GemmRequest.of(
                bias == null ? gemm : gemm.withBias(files.entry(bias).tensor()));
    }

    private GemmRequest grouped(String a, String b, GroupEnds ends, OpenTensors files) {
        if (files.entry(a).shape().length != 2) {
            throw new BadInputException(
                    "with --group-ends, A (" + a + ") is one matrix [M, K], and B is [E, N, K] or [N, K]");
        }
        boolean cutsK = files.entry(b).shape().length != 3;
        GroupedGemm all = GroupedGemm.of(
                operands.a().open(a, ends, cutsK, files), operands.b().open(b, ends, cutsK, files));
        all = start == null ? all : all.withStart(files.entry(start).tensor());
        all = bias == null ? all : all.withBias(files.entry(bias).tensor());
        long rows = all.shape()[0];
        long n = all.shape()[1];
        return new GemmRequest(
                all, true, cutsK ? List.of((long) ends.count(), rows / ends.count(), n) : List.of(rows, n));
    }

    /** A typed list, or a tensor. */
    public static GroupEnds groupEnds(String text, OpenTensors files) {
        return text.matches("-?\\d{1,18}(,-?\\d{1,18})*+")
                ? GroupEnds.of(Stream.of(text.split(",", -1))
                        .mapToLong(Long::parseLong)
                        .toArray())
                : GroupEnds.of(files.entry(text).tensor());
    }
}
