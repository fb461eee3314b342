package dev.fewbits.cli;

import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.formats.BadInputException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that choose the layout which {@code quantize} writes, and which {@code analyze} plans for. */
final class LayoutOptions {
    @Option(
            names = "--layout",
            paramLabel = "L",
            description = "fewbits (the default), or one that servers load: compressed-tensors, block-fp8 or quark.")
    private String layout = "fewbits";

    @Option(
            names = "--dynamic-activations",
            description = "With compressed-tensors: have servers quantize activations too (W8A8).")
    private boolean dynamicActivations;

    @Option(
            names = "--loader",
            paramLabel = "NAME",
            description = "The program that must load the result: transformers (the default) or vllm.")
    private @Nullable String loader;

    /** The exporter that was asked for, or empty for the stored layout. */
    Optional<CheckpointExporter> exporter() {
        if (!layout.equalsIgnoreCase("fewbits")) {
            CheckpointExporter exporter = CheckpointExporter.of(layout, dynamicActivations);
            return Optional.of(loader == null ? exporter : exporter.forLoader(loader));
        }
        if (dynamicActivations || loader != null) {
            throw new BadInputException((loader == null ? "--dynamic-activations" : "--loader")
                    + " concerns a result that servers load: add --layout compressed-tensors");
        }
        return Optional.empty();
    }
}
