package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.Plan;
import dev.fewbits.quant.Scheme;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --activations} and {@code --activation-scheme} options. */
public final class ActivationOptions {
    private static final String SAME = "same";

    @Option(
            names = "--activations",
            paramLabel = "FILE",
            description =
                    "Also measure each layer's output, on the inputs that this file holds under the layers' names.")
    private @Nullable String file;

    @Option(
            names = "--activation-scheme",
            paramLabel = "S",
            description = "How those inputs are quantized: same as the weights (the default), none, or a scheme.")
    private String scheme = SAME;

    /** The scheme of the activations, given that of the weights. It refuses bad options, so call it before the work. */
    public Function<Scheme, Optional<Scheme>> schemeRule(boolean runsModel) {
        if (file == null && !runsModel && !scheme.equals(SAME)) {
            throw new BadInputException(
                    "--activation-scheme has nothing to quantize: add --activations FILE or --calibration built-in");
        }
        return switch (scheme.toLowerCase(Locale.ROOT)) {
            case SAME -> Optional::of;
            case "none" -> _ -> Optional.empty();
            default -> {
                Scheme fixed = Plan.dynamicScheme(scheme);
                yield _ -> Optional.of(fixed);
            }
        };
    }

    /** Likewise as typed. */
    public String schemeName(String ofWeights) {
        return scheme.equalsIgnoreCase(SAME) ? ofWeights : scheme;
    }

    @Nullable
    public Checkpoint open(Report report) {
        return file == null ? null : report.open(file);
    }
}
