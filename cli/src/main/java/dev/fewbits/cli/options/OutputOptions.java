package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.Destination;
import dev.fewbits.formats.BadInputException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code -o} and {@code --force} options. */
public final class OutputOptions {
    @Option(
            names = {"-o", "--output"},
            paramLabel = "OUT",
            description = "A file if it ends in .safetensors, otherwise a folder.")
    private @Nullable Path path;

    @Option(
            names = "--force",
            description = "Replace OUT if it is a file or an earlier result, once the new one is complete.")
    private boolean force;

    public boolean isGiven() {
        return path != null;
    }

    /** Refuses a missing or taken OUT, so call it before the work. */
    public Destination destination() {
        if (path == null || path.toString().isEmpty()) {
            throw new BadInputException("say where the result goes: add -o FILE.safetensors or -o FOLDER");
        }
        Destination destination = new Destination(path, force);
        destination.requireFree();
        return destination;
    }
}
