package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Tokens;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --calibration} option. */
public final class CalibrationOptions {
    private static final String BUILT_IN = "built-in";
    private static final Pattern TENSORS = Pattern.compile("(?i).*\\.(npy|npz|safetensors)(#.*)?|.*::.*");

    @Option(
            names = "--calibration",
            paramLabel = "F",
            description =
                    "What the model runs on: a text file, token ids [sequences, length] in an npy or safetensors file,"
                            + " or built-in, the text that is used where calibration is needed and none is given.")
    private @Nullable String file;

    public boolean isGiven() {
        return file != null;
    }

    /** The file that it reads, if any. */
    public Optional<Path> path() {
        return Optional.ofNullable(file)
                .filter(name -> !name.equals(BUILT_IN))
                .map(name -> Path.of(name.replaceFirst("(#|::).*", "")));
    }

    /** The user's tokens, or all of the built-in text. */
    public Tokens tokens(LanguageModel model, Report report) {
        if (file == null || file.equals(BUILT_IN)) {
            return model.tokenize(Tokens.BuiltIn.CALIBRATION.text(), model.usualContext());
        }
        if (!TENSORS.matcher(file).matches()) {
            return model.tokenize(Tokens.readText(Path.of(file)), model.usualContext());
        }
        try (OpenTensor ids = report.openTensor(file)) {
            return Tokens.of(ids.entry());
        }
    }
}
