package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.outputs.StagedOutput;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/**
 * Where a result goes. For tensors, a path that ends in {@code .safetensors} is one file, and any other a folder.
 *
 * @param replace whether something that is already there may be replaced, once the result is complete
 */
public record Destination(Path path, boolean replace) {
    public boolean isSingleFile() {
        return path.toString().toLowerCase(Locale.ROOT).endsWith(CheckpointFolder.SUFFIX);
    }

    /**
     * Refuses, before any work is done, a path that is taken.
     *
     * @throws BadInputException if it exists and may not be replaced
     */
    public void requireFree() {
        StagedOutput.requireFree(path, replace);
    }

    /**
     * Refuses a path whose replacement would destroy a source.
     *
     * @throws BadInputException if it is, or holds, one of the source's files
     */
    public void requireApartFrom(Checkpoint source) {
        if (source.path().isEmpty() || !Files.exists(path)) {
            return;
        }
        Set<Path> inputs = new HashSet<>(Set.of(source.path().get()));
        source.contents().tensors().values().stream()
                .map(StoredTensor::file)
                .distinct()
                .map(Path::of)
                .filter(Files::exists)
                .forEach(inputs::add);
        Path folder = source.path().get();
        if (Files.isDirectory(folder)) {
            InputFiles.list(folder).stream()
                    .filter(name -> name.endsWith(".json"))
                    .map(folder::resolve)
                    .filter(Files::exists)
                    .forEach(inputs::add);
        }
        try {
            Path replaced = path.toRealPath();
            for (Path input : inputs) {
                // A link in the replaced folder would go too, wherever it points.
                Path holder = input.toAbsolutePath().getParent();
                if (input.toRealPath().startsWith(replaced)
                        || (holder != null && holder.toRealPath().startsWith(replaced))) {
                    throw new BadInputException("writing " + path + " would replace the source " + source.label()
                            + ": choose another name");
                }
            }
        } catch (IOException e) {
            throw InputFiles.unreadable(path, e);
        }
    }
}
