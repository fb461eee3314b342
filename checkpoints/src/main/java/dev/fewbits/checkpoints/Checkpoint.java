package dev.fewbits.checkpoints;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.Reading;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.internal.outputs.SideFiles;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Named tensors from memory-mapped files. Opening reads the headers alone, so the files may be of any size. It is safe
 * for use by several threads, and its tensors are valid until it is closed. {@link Sources} opens one.
 */
public final class Checkpoint implements AutoCloseable {
    private final Contents contents;
    private final @Nullable Arena arena;
    private final Layout convention;
    private final String layout;
    private final boolean narrowed;
    private final @Nullable Checkpoint whole;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private @Nullable Model model;
    private @Nullable DeclaredActivations activations;

    /** Takes over the arena, which holds the mappings. */
    Checkpoint(Contents contents, @Nullable Arena arena) {
        this.contents = contents;
        this.arena = arena;
        narrowed = false;
        whole = null;
        Reading reading = Reading.of(contents);
        convention = reading.layout();
        layout = reading.weights().stream().anyMatch(Weight::isQuantized) ? convention.name() : "plain";
        for (Weight weight : reading.weights()) {
            Entry entry = new Entry(weight);
            if (entries.put(entry.name(), entry) != null) {
                throw new BadInputException(
                        label() + " holds '" + entry.name() + "' both quantized and plain: remove one of them");
            }
        }
    }

    private Checkpoint(Checkpoint whole, Entry only) {
        contents = whole.contents;
        arena = whole.arena;
        convention = whole.convention;
        layout = only.isQuantized() ? whole.layout : "plain";
        narrowed = true;
        this.whole = whole;
        entries.put(only.name(), only);
    }

    /** A checkpoint of tensors that are already in memory, in the map's order. */
    public static Checkpoint of(String label, Map<String, Tensor> tensors) {
        return of(new Contents(label), tensors);
    }

    /** Likewise, with the text of a config.json. */
    public static Checkpoint of(String label, Map<String, Tensor> tensors, String configJson) {
        Contents contents = new Contents(label);
        contents.config = ModelConfig.ofModel(configJson, label);
        return of(contents, tensors);
    }

    private static Checkpoint of(Contents contents, Map<String, Tensor> tensors) {
        tensors.forEach((name, tensor) -> contents.add(StoredTensor.of(name, tensor, contents.label())));
        return new Checkpoint(contents, null);
    }

    /** What the source was called when it was opened. */
    public String label() {
        return contents.label();
    }

    /** The file or folder on this machine, unless the tensors are in memory. */
    public Optional<Path> path() {
        return Optional.ofNullable(contents.path);
    }

    /** The convention that ties codes to scales, such as {@code fewbits} or {@code gptq}, or {@code plain} if nothing is quantized. */
    public String layout() {
        return layout;
    }

    /**
     * Every tensor, in the order of the files. Scales and zero points are within their entries.
     *
     * @throws BadInputException if a tensor is missing, or its parts do not fit each other
     */
    public List<Entry> entries() {
        requireComplete();
        entries.values().forEach(Entry::requireReadable);
        return entriesAsFound();
    }

    /**
     * One entry, or one part of an entry, such as its scales, as a plain tensor.
     *
     * @throws BadInputException if there is none of that name
     */
    public Entry entry(String name) {
        Entry entry = entries.get(name);
        if (entry != null) {
            return entry;
        }
        return contents.find(name)
                .map(Weight::plain)
                .map(Entry::new)
                .orElseThrow(() -> new BadInputException(label() + ": "
                        + contents.missing()
                                .getOrDefault(name, "there is no tensor '" + name + "'; " + describeNames(name))));
    }

    /** What each tensor is in the model. */
    public ModelDescription model() {
        return families();
    }

    /** The text of its config.json, if it has one. */
    public Optional<String> configJson() {
        return Optional.of(contents.config.model()).filter(JsonNode::isObject).map(JsonNode::toString);
    }

    /**
     * How it wants the inputs of a weight's layer quantized, if it does.
     *
     * @throws BadInputException if a scale is missing, or fewbits has no scheme for it
     */
    public Optional<ActivationScheme> inputScheme(Entry weight) {
        return activations().ofInputs(weight.weight());
    }

    /** Likewise for the keys, {@code k}, or the values, {@code v}, of an attention module. */
    public Optional<ActivationScheme> cacheScheme(String attention, String kind) {
        return activations().ofCache(attention, kind);
    }

    private synchronized DeclaredActivations activations() {
        if (activations == null) {
            boolean isFnuz = entries.values().stream()
                    .flatMap(entry -> entry.format().stream())
                    .anyMatch(format -> format.name().endsWith("fnuz"));
            activations = new DeclaredActivations(contents, convention, isFnuz);
        }
        return activations;
    }

    synchronized Model families() {
        if (whole != null) {
            return whole.families();
        }
        if (model == null) {
            Map<String, long[]> shapes = new LinkedHashMap<>();
            entries.forEach((name, entry) -> shapes.put(name, entry.shape()));
            model = new Model(contents.config.model(), shapes);
        }
        return model;
    }

    /** The files of its folder that a changed copy does not carry, each with what it is. */
    public Map<String, String> filesLeftBehind() {
        return sideFiles().map(SideFiles::leftBehind).orElse(Map.of());
    }

    Optional<SideFiles> sideFiles() {
        return path().filter(Files::isDirectory).map(folder -> new SideFiles(folder, contents));
    }

    /** The string metadata of the files. */
    public Map<String, String> metadata() {
        return Collections.unmodifiableMap(contents.metadata());
    }

    /** Choices made in opening it that the user should hear of. */
    public List<String> notes() {
        return List.copyOf(contents.notes());
    }

    /** A few of the names, preferring those that contain the text. */
    String describeNames(String like) {
        List<String> similar = entries.keySet().stream()
                .filter(name -> name.contains(like))
                .limit(5)
                .toList();
        List<String> shown =
                similar.isEmpty() ? entries.keySet().stream().limit(5).toList() : similar;
        return "it has " + shown + (shown.size() < entries.size() ? " and more, which 'fewbits inspect' lists" : "");
    }

    /** One entry alone, over the same mappings. */
    Checkpoint narrowedTo(Entry only) {
        return new Checkpoint(this, only);
    }

    /** Whether one tensor was picked, by name or with a format. */
    public boolean isNarrowed() {
        return narrowed;
    }

    void requireComplete() {
        if (!narrowed && !contents.missing().isEmpty()) {
            throw new BadInputException(label() + " is incomplete: "
                    + contents.missing().values().iterator().next() + ". Download the rest");
        }
    }

    /** The entries, broken ones included. */
    List<Entry> entriesAsFound() {
        return List.copyOf(entries.values());
    }

    Layout convention() {
        return convention;
    }

    Contents contents() {
        return contents;
    }

    /** Unmaps the files. Reading one of its tensors afterwards throws {@link IllegalStateException}. */
    @Override
    public void close() {
        synchronized (contents) {
            if (arena != null && arena.scope().isAlive()) {
                arena.close();
            }
        }
    }
}
