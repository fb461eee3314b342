package dev.fewbits.cli.options;

import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.Scheme;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --a-…} and {@code --b-…} options, which say how a file's tensor becomes a GEMM operand. */
final class OperandOptions {
    @Option(
            names = "--a-scheme",
            paramLabel = "S",
            description = "Quantize A to S; with --a-scale, A already holds codes of S.")
    private @Nullable Scheme aScheme;

    @Option(names = "--a-scale", paramLabel = "T", description = "A's scales: a tensor, or one number.")
    private @Nullable String aScale;

    @Option(names = "--a-zero-point", paramLabel = "T", description = "A's zero points, likewise.")
    private @Nullable String aZeroPoint;

    @Option(names = "--a-tensor-scale", paramLabel = "T", description = "A's outer scale, as NVFP4 has.")
    private @Nullable String aTensorScale;

    @Option(
            names = "--a-transposed",
            description = "A is stored as [K, M]. Its scheme and scales describe it as stored.")
    private boolean aTransposed;

    @Option(
            names = "--a-layout",
            paramLabel = "L",
            description = "The order of A's elements, in a tensor of A's shape: ${COMPLETION-CANDIDATES}.")
    private TensorLayout aLayout = TensorLayout.ROW_MAJOR;

    @Option(
            names = "--a-scale-layout",
            paramLabel = "L",
            description = "The order of A's scales and zero points, in a tensor of any shape.")
    private TensorLayout aScaleLayout = TensorLayout.ROW_MAJOR;

    @Option(names = "--b-scheme", paramLabel = "S", description = "Likewise for B.")
    private @Nullable Scheme bScheme;

    @Option(names = "--b-scale", paramLabel = "T", description = "B's scales.")
    private @Nullable String bScale;

    @Option(names = "--b-zero-point", paramLabel = "T", description = "B's zero points.")
    private @Nullable String bZeroPoint;

    @Option(names = "--b-tensor-scale", paramLabel = "T", description = "B's outer scale.")
    private @Nullable String bTensorScale;

    @Option(names = "--b-g-idx", paramLabel = "T", description = "The group of each of B's columns, as GPTQ has.")
    private @Nullable String bGroupIndex;

    @Option(names = "--b-transposed", description = "B is stored as [K, N].")
    private boolean bTransposed;

    @Option(names = "--b-layout", paramLabel = "L", description = "The order of B's elements.")
    private TensorLayout bLayout = TensorLayout.ROW_MAJOR;

    @Option(names = "--b-scale-layout", paramLabel = "L", description = "The order of B's scales and zero points.")
    private TensorLayout bScaleLayout = TensorLayout.ROW_MAJOR;

    OperandDescription a() {
        return new OperandDescription(
                "a", aScheme, aScale, aZeroPoint, aTensorScale, null, aTransposed, aLayout, aScaleLayout);
    }

    OperandDescription b() {
        return new OperandDescription(
                "b", bScheme, bScale, bZeroPoint, bTensorScale, bGroupIndex, bTransposed, bLayout, bScaleLayout);
    }
}
