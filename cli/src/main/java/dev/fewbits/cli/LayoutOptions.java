package dev.fewbits.cli;

import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import java.util.Locale;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The options that choose the layout which {@code quantize} writes. */
final class LayoutOptions {
    @Option(
            names = "--layout",
            paramLabel = "L",
            description =
                    "fewbits (the default), compressed-tensors or block-fp8. The last two take linear layers only.")
    private String layout = "fewbits";

    @Option(
            names = "--dynamic-activations",
            description = "With compressed-tensors: have servers quantize activations too (W8A8).")
    private boolean dynamicActivations;

    boolean isGiven() {
        return dynamicActivations || !layout.equalsIgnoreCase("fewbits");
    }

    /** The export that was asked for, or empty for the stored layout. */
    Optional<CheckpointExporter> export(Scheme scheme) {
        Optional<CheckpointExporter> export = switch (layout.toLowerCase(Locale.ROOT)
                .replace('_', '-')) {
            case "fewbits" -> Optional.empty();
            case "compressed-tensors" -> Optional.of(CheckpointExporter.compressedTensors(scheme, dynamicActivations));
            case "block-fp8", "fp8-block", "fp8", "deepseek" -> Optional.of(CheckpointExporter.blockFp8(scheme));
            default ->
                throw new BadInputException(
                        "unknown layout '" + layout + "': use fewbits, compressed-tensors or block-fp8");
        };
        if (dynamicActivations && export.isEmpty()) {
            throw new BadInputException(
                    "--dynamic-activations is an instruction to servers: add --layout compressed-tensors");
        }
        return export;
    }
}
