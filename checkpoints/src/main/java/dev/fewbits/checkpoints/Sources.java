package dev.fewbits.checkpoints;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.Npy;
import dev.fewbits.checkpoints.internal.containers.Npz;
import dev.fewbits.checkpoints.internal.containers.Pickles;
import dev.fewbits.checkpoints.internal.containers.RawDump;
import dev.fewbits.checkpoints.internal.containers.SafetensorsReader;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.hub.Hub;
import dev.fewbits.checkpoints.internal.hub.HubModel;
import dev.fewbits.checkpoints.internal.hub.HubSettings;
import dev.fewbits.checkpoints.internal.layouts.Layouts;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.internal.text.Csv;
import dev.fewbits.checkpoints.internal.text.Description;
import dev.fewbits.checkpoints.internal.text.Reference;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Opens what a user names. A source is a safetensors, npy, npz or CSV file, a shard index, a checkpoint folder, {@code
 * hf:OWNER/MODEL[@REVISION]}, or {@code -} for numbers on standard input. {@code SOURCE#NAME} picks one tensor, and
 * {@code ::FORMAT} after either says which format its bits are codes of. {@code FILE::FORMAT/shape=RxC} is a raw dump.
 * A path that exists is always taken as it stands. A pickle is never loaded.
 */
public final class Sources {
    private Sources() {}

    /**
     * Opens a source, or with {@code #NAME} or {@code ::FORMAT} a checkpoint of that one tensor.
     *
     * @throws BadInputException if it is missing, broken or of an unknown kind
     * @throws dev.fewbits.backend.UnavailableException if it is on a hub that cannot be reached, and not in the cache
     */
    public static Checkpoint open(String source) {
        return open(source, Progress.NONE);
    }

    /** As {@link #open(String)}, and tells how many bytes of each file have been downloaded. */
    public static Checkpoint open(String source, Progress downloads) {
        return open(source, downloads, HubSettings.ofThisProcess());
    }

    static Checkpoint open(String source, Progress downloads, HubSettings hub) {
        Reference reference = Reference.parse(source);
        Description description = reference.description();
        Contents contents = new Contents(reference.isStandardInput() ? "standard input" : reference.source());
        Checkpoint whole;
        if (reference.isStandardInput()) {
            whole = open(contents, arena -> readStandardInput(description, arena, contents));
        } else {
            Path path = reference.startsWith(HubModel.PREFIX)
                    ? new Hub(HubModel.parse(reference.source()), hub, downloads::at, contents).fetch()
                    : reference.path();
            whole = open(contents, arena -> read(path, description, arena, contents));
        }
        if (reference.name() == null && description.format() == null) {
            return whole;
        }
        return closingOnFailure(whole, () -> whole.narrowedTo(pick(reference, whole)));
    }

    /** Opens a file or a folder. */
    public static Checkpoint open(Path path) {
        Contents contents = new Contents(path.toString());
        return open(contents, arena -> read(path, Description.NONE, arena, contents));
    }

    @SuppressWarnings("MustBeClosedChecker") // the checkpoint closes the arena
    private static Checkpoint open(Contents contents, Consumer<Arena> reading) {
        // Shared, so that the backends' threads can read the mappings.
        Arena arena = Arena.ofShared();
        try {
            reading.accept(arena);
            return new Checkpoint(contents, arena);
        } catch (RuntimeException e) {
            arena.close();
            throw e;
        }
    }

    /** Opens a file with one tensor, or {@code SOURCE#NAME}. A quantized tensor and its scales count as one. */
    public static OpenTensor openTensor(String tensor) {
        return openTensor(tensor, Progress.NONE);
    }

    /** As {@link #openTensor(String)}, and tells how far downloads have come. */
    public static OpenTensor openTensor(String tensor, Progress downloads) {
        Checkpoint checkpoint = open(tensor, downloads);
        return closingOnFailure(checkpoint, () -> new OpenTensor(checkpoint, onlyEntry(checkpoint)));
    }

    private static void read(Path path, Description description, Arena arena, Contents contents) {
        contents.path = path;
        if (Files.isDirectory(path)) {
            description.allowOnly("a folder");
            CheckpointFolder.read(path, arena, contents);
            contents.config = ModelConfig.read(path, contents);
        } else if (path.toString().endsWith(CheckpointFolder.INDEX_SUFFIX)) {
            description.allowOnly("an index");
            contents.path = path.resolveSibling("").toAbsolutePath();
            CheckpointFolder.readIndexed(path, arena, contents);
            contents.config = ModelConfig.read(path.resolveSibling(""), contents);
        } else {
            readFile(path, description, arena, contents);
        }
    }

    private static void readFile(Path path, Description description, Arena arena, Contents contents) {
        String file = path.toString();
        String name = path.getFileName().toString();
        String lowerCase = name.toLowerCase(Locale.ROOT);
        String stem = name.replaceFirst("(?<=.)\\.[^.]*$", "");
        MemorySegment bytes = InputFiles.map(path, arena);
        if (RawDump.isDescribedBy(description)) {
            contents.add(StoredTensor.of(stem, RawDump.read(bytes, description, file, arena), file));
        } else if (InputFiles.startsWith(bytes, Npz.MAGIC)) {
            description.allowOnly("an npz file");
            Npz.read(path, bytes, arena, contents);
        } else if (InputFiles.startsWith(bytes, Npy.MAGIC) || lowerCase.endsWith(".npy")) {
            description.allowOnly("an npy file");
            contents.add(Npy.read(stem, bytes, file, arena));
        } else if (lowerCase.endsWith(CheckpointFolder.SUFFIX)
                || (bytes.byteSize() > 8 && bytes.get(JAVA_BYTE, 7) == 0 && bytes.get(JAVA_BYTE, 8) == '{')) {
            description.allowOnly("a safetensors file");
            SafetensorsReader.read(bytes, file, contents);
            contents.config = configOfFile(name, path.resolveSibling(""), contents);
        } else if (lowerCase.endsWith("config.json")) {
            throw new BadInputException(file + " describes a model and holds no tensors: name its folder");
        } else if (!lowerCase.matches(".*\\.(bin|raw|npz)") && Csv.isText(bytes, description)) {
            contents.add(StoredTensor.of(stem, Csv.read(bytes, description, file, arena, contents.notes()), file));
        } else {
            throw unknownKind(file, bytes);
        }
    }

    private static BadInputException unknownKind(String file, MemorySegment bytes) {
        if (Pickles.isBare(bytes) && !file.endsWith(".raw")) {
            return Pickles.refusal(file);
        }
        if (file.matches("(?i).*\\.(csv|tsv|txt)")) {
            return new BadInputException(file
                    + " is no text: if it is UTF-16 without a byte order mark, add ::encoding=utf-16le to the name");
        }
        return new BadInputException(
                file + " is no safetensors, npy, npz or CSV file: save the tensors as one of those, "
                        + "or if it is a raw dump describe it, as in " + RawDump.example(file));
    }

    private static void readStandardInput(Description description, Arena arena, Contents contents) {
        MemorySegment bytes;
        try {
            bytes = MemorySegment.ofArray(System.in.readNBytes(Csv.MAX_BYTES + 1));
        } catch (IOException e) {
            throw new BadInputException("cannot read standard input: " + InputFiles.reason(e), e);
        }
        if (!Csv.isText(bytes, description)) {
            throw new BadInputException("standard input is read only as text: save other data to a file first");
        }
        contents.add(StoredTensor.of(
                "values", Csv.read(bytes, description, contents.label(), arena, contents.notes()), contents.label()));
    }

    private static Entry pick(Reference reference, Checkpoint checkpoint) {
        String name = reference.name();
        Format format = reference.description().format();
        Entry entry = name == null ? onlyEntry(checkpoint) : checkpoint.entry(name);
        return format == null
                ? entry
                : new Entry(Weight.plain(StoredTensor.of(
                        entry.name(), entry.codes(format), entry.main().file())));
    }

    /** A config beside a file may belong to something else, so it counts only for a model's own weights. */
    private static ModelConfig configOfFile(String name, Path folder, Contents contents) {
        String embedded = contents.metadata().get(ModelConfig.EMBEDDED);
        if (embedded != null) {
            return ModelConfig.embedded(embedded, contents.label());
        }
        boolean belongs =
                name.startsWith("model") || contents.tensors().values().stream().anyMatch(Layouts::needsConfig);
        return belongs ? ModelConfig.read(folder, contents) : ModelConfig.NONE;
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
}
