package dev.fewbits.checkpoints.internal.outputs;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.internal.files.InputFiles;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/** The names of a copy's weight files. Loaders look for particular ones, so those of a folder are kept. */
public final class ShardNames {
    private static final String USUAL_INDEX = "model" + CheckpointFolder.INDEX_SUFFIX;

    private ShardNames() {}

    /** The name in the copy of one of the source's files. */
    public static String of(String file, Optional<Path> folder) {
        if (folder.isPresent()) {
            Path relative = folder.get()
                    .toAbsolutePath()
                    .normalize()
                    .relativize(Path.of(file).toAbsolutePath().normalize());
            return relative.toString().replace(File.separatorChar, '/');
        }
        String name = file.replaceFirst(".*[/\\\\]", "");
        return name.endsWith("_" + CheckpointFolder.SINGLE_FILE) ? name : CheckpointFolder.SINGLE_FILE;
    }

    /** The name of the copy's index. A lone file under another name gets none, which would pass it off as a whole model. */
    public static Optional<String> index(Set<String> shards, Optional<Path> folder) {
        boolean needsOne = shards.size() > 1 || shards.contains(CheckpointFolder.SINGLE_FILE);
        return folder.flatMap(ShardNames::indexIn)
                .or(() -> Optional.of(USUAL_INDEX).filter(_ -> needsOne));
    }

    static Optional<String> indexIn(Path folder) {
        return Files.exists(folder.resolve(USUAL_INDEX))
                ? Optional.of(USUAL_INDEX)
                : InputFiles.list(folder).stream()
                        .filter(name -> name.endsWith(CheckpointFolder.INDEX_SUFFIX))
                        .findFirst();
    }
}
