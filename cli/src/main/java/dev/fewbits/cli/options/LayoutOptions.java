package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that choose the layout which {@code quantize} writes, and which {@code analyze} plans for. */
public final class LayoutOptions {
    @Option(
            names = "--layout",
            paramLabel = "L",
            description = "fewbits (the default), or one that servers load: compressed-tensors, block-fp8 or quark.")
    private String layout = "fewbits";

    @Option(
            names = "--dynamic-activations",
            description = "With compressed-tensors or quark: have servers quantize activations too (W8A8).")
    private boolean dynamicActivations;

    @Option(
            names = "--static-activations",
            description = "Likewise, under scales that calibration finds: FP8 or int8 W8A8, or NVFP4 W4A4.")
    private boolean staticActivations;

    @Option(
            names = "--kv-scheme",
            paramLabel = "S",
            description = "With compressed-tensors: calibrate and declare a KV cache in e4m3fn/tensor.")
    private @Nullable Scheme cache;

    @Option(
            names = "--loader",
            paramLabel = "NAME",
            description = "The program that must load the result: transformers (the default) or vllm.")
    private @Nullable String loader;

    /** These options as quantize takes them, each after a blank. */
    public String asTyped() {
        return (layout.equalsIgnoreCase("fewbits") ? "" : " --layout " + layout)
                + (dynamicActivations ? " --dynamic-activations" : "")
                + (staticActivations ? " --static-activations" : "")
                + (cache == null ? "" : " --kv-scheme " + cache)
                + (loader == null ? "" : " --loader " + loader);
    }

    /** The exporter that was asked for, or empty for the stored layout. */
    public Optional<CheckpointExporter> exporter() {
        if (dynamicActivations && staticActivations) {
            throw new BadInputException("give either --dynamic-activations or --static-activations");
        }
        if (!layout.equalsIgnoreCase("fewbits")) {
            CheckpointExporter exporter = CheckpointExporter.of(layout, dynamicActivations);
            exporter = staticActivations ? exporter.withStaticActivations() : exporter;
            exporter = cache == null ? exporter : exporter.withCacheScheme(cache);
            return Optional.of(loader == null ? exporter : exporter.forLoader(loader));
        }
        if (dynamicActivations || staticActivations || cache != null || loader != null) {
            throw new BadInputException((dynamicActivations
                            ? "--dynamic-activations"
                            : staticActivations ? "--static-activations" : cache != null ? "--kv-scheme" : "--loader")
                    + " concerns a result that servers load: add --layout compressed-tensors");
        }
        return Optional.empty();
    }
}
