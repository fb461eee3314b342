package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.outputs.Replacement;
import dev.fewbits.formats.BadInputException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Where a result goes. For tensors, a path that ends in {@code .safetensors} is one file, and any other a folder.
 *
 * @param replace whether a file, or a folder that holds nothing but an earlier result, may be replaced once the new
 *     result is complete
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
        Replacement.requireAllowed(path, replace);
    }

    /**
     * Refuses a path whose replacement would harm a source.
     *
     * @throws BadInputException if it is one of the source's files, holds one, or is a file in the source's folder
     */
    public void requireApartFrom(Checkpoint source) {
        requireNoInputOf(source);
        source.path()
                .filter(Files::isDirectory)
                .ifPresent(folder -> Replacement.requireOutside(path, folder, "the source " + source.label()));
    }

    /**
     * As {@link #requireApartFrom}, but allows a file in the source's folder that was not read.
     *
     * @throws BadInputException if it is one of the files that were read, or holds one
     */
    public void requireNoInputOf(Checkpoint source) {
        source.path().ifPresent(opened -> {
            Stream<Path> tensors = source.contents().tensors().values().stream()
                    .map(StoredTensor::file)
                    .distinct()
                    .map(Path::of);
            Stream<Path> config = Stream.concat(Stream.of(ModelConfig.FILE), ModelConfig.QUANTIZATION_FILES.stream())
                    .map(name -> Files.isDirectory(opened) ? opened.resolve(name) : opened.resolveSibling(name));
            Stream.of(Stream.of(opened), tensors, config)
                    .flatMap(Function.identity())
                    .forEach(input -> Replacement.requireApartFrom(path, input, "the source " + source.label()));
        });
    }
}
