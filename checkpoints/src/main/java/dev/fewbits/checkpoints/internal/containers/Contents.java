package dev.fewbits.checkpoints.internal.containers;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a source's files hold, gathered while they are read. */
public final class Contents {
    /** How the metadata keys of fewbits itself start. */
    public static final String OWN_METADATA = "fewbits.";

    private final String label;
    private final Map<String, StoredTensor> tensors = new LinkedHashMap<>();
    private final Map<String, String> metadata = new LinkedHashMap<>();
    private final Map<String, String> missing = new LinkedHashMap<>();
    private final List<String> notes = new ArrayList<>();
    private final List<String> notDownloaded = new ArrayList<>();

    /** The file or folder that was opened, if the source is one. */
    public @Nullable Path path;

    public ModelConfig config = ModelConfig.NONE;

    public Contents(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }

    public void add(StoredTensor tensor) {
        if (tensor.data().byteSize() == 0) {
            requireModestExtent(tensor);
        }
        StoredTensor earlier = tensors.putIfAbsent(tensor.name(), tensor);
        if (earlier != null) {
            throw new BadInputException("the tensor '" + tensor.name() + "' occurs twice, in " + earlier.file()
                    + (earlier.file().equals(tensor.file())
                            ? ": write the file again"
                            : " and in " + tensor.file() + ": name one of the files, or move the other away"));
        }
    }

    private static void requireModestExtent(StoredTensor empty) {
        long[] others =
                Arrays.stream(empty.shape()).filter(length -> length > 0).toArray();
        if (Shapes.size(others) > Limits.EMPTY_EXTENT) {
            throw new BadInputException("the tensor '" + empty.name() + "' in " + empty.file() + " has the shape "
                    + Arrays.toString(empty.shape()) + ": an empty tensor's other lengths may multiply to "
                    + Limits.EMPTY_EXTENT + ", which is the limit");
        }
    }

    void putMetadata(String key, String value) {
        String earlier = metadata.putIfAbsent(key, value);
        if (earlier != null && !earlier.equals(value) && key.startsWith(OWN_METADATA)) {
            throw new BadInputException(
                    "its metadata '" + key + "' is '" + value + "', but was '" + earlier + "' before");
        }
        Limits.require(metadata.size(), Limits.METADATA_ENTRIES, "metadata entries");
    }

    public Map<String, StoredTensor> tensors() {
        return tensors;
    }

    /** The files of the source's folder that are on the hub alone. */
    public List<String> notDownloaded() {
        return notDownloaded;
    }

    public Map<String, String> metadata() {
        return metadata;
    }

    /** The tensors that an index promises in vain, each with the reason. */
    public Map<String, String> missing() {
        return missing;
    }

    public List<String> notes() {
        return notes;
    }

    public Optional<StoredTensor> find(String name) {
        return Optional.ofNullable(tensors.get(name));
    }

    public StoredTensor require(String name) {
        return find(name).orElseThrow(() -> new BadInputException(describeAbsence(name)));
    }

    public String describeAbsence(String name) {
        return "the tensor '" + name + "' is missing"
                + (path == null || Files.isDirectory(path) ? "" : " (if it is in another shard, open the folder)");
    }
}
