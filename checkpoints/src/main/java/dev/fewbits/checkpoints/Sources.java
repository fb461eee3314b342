package dev.fewbits.checkpoints;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Opens what a user names. A source is a safetensors or npy file, a shard index or a checkpoint folder. {@code
 * SOURCE#NAME} picks one tensor, and {@code ::FORMAT} after either says which format its bits are codes of. A path
 * that exists is always taken as it stands.
 */
public final class Sources {
    private Sources() {}

    /**
     * Opens a source, or with {@code #NAME} or {@code ::FORMAT} a checkpoint of that one tensor.
     *
     * @throws BadInputException if it is missing, broken or of an unknown kind
     */
    public static Checkpoint open(String source) {
        Reference reference = Reference.parse(source);
        Checkpoint whole = open(reference.path());
        if (reference.name == null && reference.format == null) {
            return whole;
        }
        return closingOnFailure(whole, () -> whole.narrowedTo(reference.pick(whole)));
    }

    /** Opens a file or a folder. */
    public static Checkpoint open(Path path) {
        // Shared, so that the backends' threads can read the mappings.
        Arena arena = Arena.ofShared();
        try {
            Contents contents = new Contents(path.toString());
            contents.path = path;
            if (Files.isDirectory(path)) {
                CheckpointFolder.read(path, arena, contents);
                contents.config = ModelConfig.read(path);
            } else {
                readFile(path, arena, contents);
            }
            return new Checkpoint(contents, arena);
        } catch (RuntimeException e) {
            arena.close();
            throw e;
        }
    }

    /** Opens a file with one tensor, or {@code SOURCE#NAME}. A quantized tensor and its scales count as one. */
    public static OpenTensor openTensor(String tensor) {
        Checkpoint checkpoint = open(tensor);
        return closingOnFailure(checkpoint, () -> new OpenTensor(checkpoint, onlyEntry(checkpoint)));
    }

    private static void readFile(Path file, Arena arena, Contents contents) {
        String name = file.getFileName().toString();
        String lowerCase = name.toLowerCase(Locale.ROOT);
        Path folder = file.resolveSibling("");
        if (name.endsWith(CheckpointFolder.INDEX_SUFFIX)) {
            contents.path = folder.toAbsolutePath();
            CheckpointFolder.readIndexed(file, arena, contents);
            contents.config = ModelConfig.read(folder);
            return;
        }
        MemorySegment bytes = InputFiles.map(file, arena);
        if (InputFiles.startsWith(bytes, Npy.MAGIC) || lowerCase.endsWith(".npy")) {
            contents.add(Npy.read(name.replaceFirst("(?<=.)\\.[^.]*$", ""), bytes, file.toString(), arena));
        } else if (lowerCase.endsWith(CheckpointFolder.SUFFIX)
                || (bytes.byteSize() > 8 && bytes.get(JAVA_BYTE, 7) == 0 && bytes.get(JAVA_BYTE, 8) == '{')) {
            SafetensorsReader.read(bytes, file.toString(), contents);
            contents.config = configOfFile(name, folder, contents);
        } else {
            throw new BadInputException(
                    file + " is neither a safetensors nor an npy file: save the tensors as one of those");
        }
    }

    /** A config beside a file may belong to something else, so it counts only for a model's own weights. */
    private static ModelConfig configOfFile(String name, Path folder, Contents contents) {
        String embedded = contents.metadata().get(ModelConfig.EMBEDDED);
        if (embedded != null) {
            return ModelConfig.embedded(embedded, contents.label());
        }
        boolean belongs =
                name.startsWith("model") || contents.tensors().keySet().stream().anyMatch(Conventions::needsConfig);
        return belongs ? ModelConfig.read(folder) : ModelConfig.NONE;
    }

    private static Entry onlyEntry(Checkpoint checkpoint) {
        List<Entry> entries = checkpoint.entriesAsFound();
        if (entries.size() != 1) {
            throw new BadInputException(
                    checkpoint.label() + " holds " + entries.size() + " tensors, and one is needed: write "
                            + checkpoint.label() + "#NAME; " + checkpoint.describeNames(""));
        }
        return entries.getFirst();
    }

    private static <T> T closingOnFailure(Checkpoint checkpoint, Supplier<T> step) {
        try {
            return step.get();
        } catch (RuntimeException e) {
            checkpoint.close();
            throw e;
        }
    }

    /** {@code SOURCE[#NAME][::FORMAT]}. Both a path and a name may themselves hold a {@code #}. */
    private record Reference(
            String source, @Nullable String name, @Nullable Format format) {
        static Reference parse(String text) {
            if (text.isEmpty() || text.contains("\0")) {
                throw new BadInputException("'" + text + "' is no path: name a file or a checkpoint folder");
            }
            if (exists(text)) {
                return new Reference(text, null, null);
            }
            int colons = text.lastIndexOf("::");
            Format format = colons < 0 ? null : Format.parse(text.substring(colons + 2));
            String rest = colons < 0 ? text : text.substring(0, colons);
            for (int hash = rest.lastIndexOf('#'); hash > 0 && !exists(rest); hash = rest.lastIndexOf('#', hash - 1)) {
                if (exists(rest.substring(0, hash)) || hash == rest.indexOf('#')) {
                    return new Reference(rest.substring(0, hash), rest.substring(hash + 1), format);
                }
            }
            return new Reference(rest, null, format);
        }

        private static boolean exists(String path) {
            try {
                return Files.exists(Path.of(path));
            } catch (InvalidPathException e) {
                return false;
            }
        }

        Path path() {
            try {
                return Path.of(source);
            } catch (InvalidPathException e) {
                throw new BadInputException("'" + source + "' is no path here: " + e.getReason(), e);
            }
        }

        Entry pick(Checkpoint checkpoint) {
            Entry entry = name == null ? onlyEntry(checkpoint) : checkpoint.entry(name);
            return format == null
                    ? entry
                    : Entry.plain(StoredTensor.of(
                            entry.name(), entry.codes(format), entry.main().file()));
        }
    }
}
