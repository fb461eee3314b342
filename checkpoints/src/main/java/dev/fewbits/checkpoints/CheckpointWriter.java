package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.Limits;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.SafetensorsReader;
import dev.fewbits.checkpoints.internal.containers.SafetensorsWriter;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.checkpoints.internal.layouts.StoredLayout;
import dev.fewbits.checkpoints.internal.outputs.JsonFiles;
import dev.fewbits.checkpoints.internal.outputs.Privacy;
import dev.fewbits.checkpoints.internal.outputs.ShardNames;
import dev.fewbits.checkpoints.internal.outputs.SideFiles;
import dev.fewbits.checkpoints.internal.outputs.StagedOutput;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.SegmentAllocator;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Writes tensors as one safetensors file or as a checkpoint folder, quantized ones in the stored layout. The result
 * appears complete or not at all.
 *
 * {@snippet :
 * new CheckpointWriter().add("w", scheme.quantize(w)).write(Path.of("w.safetensors"));
 * }
 */
public final class CheckpointWriter {
    /** Computes some tensors when their turn comes, so that only they are in memory. */
    interface Producer {
        void produce(TensorSink sink) throws IOException;
    }

    private record Piece(String origin, List<Slot> slots, Map<String, String> metadata, Producer producer) {
        long bytes() {
            return slots.stream().mapToLong(Slot::byteSize).sum();
        }
    }

    private final List<Piece> pieces = new ArrayList<>();
    private final Map<String, String> owners = new HashMap<>();
    private final Map<String, String> metadata = new TreeMap<>(Map.of("format", "pt"));
    private final @Nullable Checkpoint source;
    private ModelConfig config = ModelConfig.NONE;

    /** A writer with no tensors yet. */
    public CheckpointWriter() {
        source = null;
    }

    /** A writer of a changed copy, which keeps the source's shards, metadata and side files. */
    CheckpointWriter(Checkpoint source, ModelConfig config) {
        this.source = source;
        this.config = config;
        source.metadata().forEach((key, value) -> {
            // A copy under another config is no longer in the layout that these marks describe.
            boolean isStale = source.convention().readsMetadata(key) && !config.equals(source.contents().config);
            if (!key.startsWith(StoredLayout.PREFIX) && !isStale) {
                metadata.put(key, value);
            }
        });
    }

    /** Adds a plain tensor. If safetensors has no type for its format, its packed rows are stored as U8. */
    public CheckpointWriter add(String name, Tensor tensor) {
        copy(StoredTensor.of(name, tensor, ""));
        return this;
    }

    /** Adds codes and scales. */
    public CheckpointWriter add(String name, QuantizedTensor tensor) {
        addQuantized(
                "",
                new StoredLayout.Form(name, tensor.scheme(), tensor.shape(), tensor.shape()),
                tensor.scales().groupIndex().isPresent(),
                _ -> tensor);
        return this;
    }

    /** Adds an item to the metadata of every file. */
    public CheckpointWriter metadata(String key, String value) {
        if (key.startsWith(StoredLayout.PREFIX)) {
            throw new BadInputException("the metadata key '" + key + "' belongs to the stored layout: choose another");
        }
        metadata.put(key, value);
        return this;
    }

    void copy(StoredTensor tensor) {
        plan(tensor.file(), List.of(tensor.slot()), Map.of(), sink -> sink.append(tensor.name(), tensor.data()));
    }

    void addQuantized(
            String origin,
            StoredLayout.Form form,
            boolean hasGroupIndex,
            Function<SegmentAllocator, QuantizedTensor> tensor) {
        String name = form.name();
        List<Slot> slots = StoredLayout.slots(name, form.scheme(), form.shape(), hasGroupIndex);
        planTensors(origin, slots, form.metadata(), memory -> StoredLayout.parts(tensor.apply(memory)));
        if (!hasGroupIndex) {
            // A reader would take a tensor of this name for the index.
            claim(name + StoredLayout.GROUP_INDEX, name);
        }
    }

    /** Plans tensors that are computed together, in the order of their slots. */
    void planTensors(
            String origin,
            List<Slot> slots,
            Map<String, String> items,
            Function<SegmentAllocator, List<Tensor>> tensors) {
        plan(origin, slots, items, sink -> {
            try (Scratch memory = new Scratch()) {
                List<Tensor> parts = tensors.apply(memory);
                for (int i = 0; i < slots.size(); i++) {
                    sink.append(slots.get(i).name(), parts.get(i).data());
                }
            }
        });
    }

    /** Plans tensors for the shard that stands for the source's file {@code origin}. */
    void plan(String origin, List<Slot> slots, Map<String, String> items, Producer producer) {
        slots.forEach(slot -> claim(slot.name(), slots.getFirst().name()));
        pieces.add(new Piece(origin, slots, items, producer));
    }

    private void claim(String name, String owner) {
        if (name.equals(SafetensorsReader.METADATA)
                || name.length() > Limits.NAME_CHARS - StoredLayout.SCHEME_KEY.length()) {
            throw new BadInputException("safetensors cannot hold a tensor named '" + name + "': rename it");
        }
        String earlier = owners.putIfAbsent(name, owner);
        if (earlier != null) {
            String quantized = name.equals(owner) ? earlier : owner;
            throw new BadInputException(
                    name.equals(quantized)
                            ? "there are two tensors named '" + name + "': rename one of them"
                            : "quantizing '" + quantized + "' needs the name '" + name
                                    + "', which another tensor has: rename that one, or exclude '" + quantized + "'");
        }
    }

    /**
     * Writes everything, and returns the bytes of tensor data.
     *
     * @throws BadInputException if the destination is taken or cannot be written
     */
    public long write(Destination destination) {
        return write(destination, Progress.NONE);
    }

    /** As {@link #write(Destination)}, to a path where nothing is yet. */
    public long write(Path path) {
        return write(new Destination(path, false));
    }

    long bytes() {
        return pieces.stream().mapToLong(Piece::bytes).sum();
    }

    long write(Destination destination, Progress progress) {
        if (source != null) {
            destination.requireApartFrom(source);
        }
        if (pieces.stream().mapToLong(piece -> piece.slots.size()).sum() > Limits.TENSORS) {
            throw new BadInputException(destination.path() + " would have more than " + Limits.TENSORS
                    + " tensors, which is the limit: write it in parts");
        }
        Run run = new Run(progress);
        StagedOutput.write(destination.path(), destination.replace(), path -> {
            if (destination.isSingleFile()) {
                run.writeFile(
                        path,
                        pieces,
                        config.quantization().isMissingNode()
                                ? Map.of()
                                : Map.of(
                                        ModelConfig.EMBEDDED,
                                        config.quantization().toString()));
            } else {
                writeFolder(Files.createDirectory(path), run);
            }
        });
        return run.total;
    }

    /** Computes everything and writes nothing. */
    void dryRun(Progress progress) {
        try {
            new Run(progress).produce(pieces, (name, bytes) -> {});
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void writeFolder(Path folder, Run run) throws IOException {
        Optional<Path> original =
                Optional.ofNullable(source).flatMap(Checkpoint::path).filter(Files::isDirectory);
        Map<String, List<Piece>> shards = new TreeMap<>();
        Map<String, String> shardOfOrigin = new HashMap<>();
        for (Piece piece : pieces) {
            String name = shardOfOrigin.computeIfAbsent(piece.origin, file -> ShardNames.of(file, original));
            shards.computeIfAbsent(name, _ -> new ArrayList<>()).add(piece);
        }
        if (shards.isEmpty()) {
            run.writeFile(folder.resolve(CheckpointFolder.SINGLE_FILE), List.of(), Map.of());
        }
        Map<String, List<Slot>> index = new LinkedHashMap<>();
        for (Map.Entry<String, List<Piece>> shard : shards.entrySet()) {
            Path file = folder.resolve(shard.getKey());
            Files.createDirectories(file.getParent());
            index.put(shard.getKey(), run.writeFile(file, shard.getValue(), Map.of()));
        }
        Optional<String> indexName = ShardNames.index(shards.keySet(), original);
        if (indexName.isPresent()) {
            JsonFiles.writeIndex(folder.resolve(indexName.get()), index);
        }
        boolean isStoredLayout =
                pieces.stream().anyMatch(piece -> piece.metadata.containsKey(StoredLayout.VERSION_KEY));
        ModelConfig written = isStoredLayout && !config.model().isMissingNode()
                ? config.withQuantization(StoredLayout.mark())
                : config;
        Optional<SideFiles> others = Optional.ofNullable(source).flatMap(Checkpoint::sideFiles);
        boolean isUnchanged = source != null && written.equals(source.contents().config);
        if (others.isPresent()) {
            others.get().copyTo(folder, isUnchanged);
        }
        if (!isUnchanged || !others.map(SideFiles::hasConfig).orElse(false)) {
            JsonFiles.writeConfig(folder, written);
        }
        if (original.isPresent()) {
            Privacy.inherit(original.get(), folder);
        }
    }

    /** One pass over the pieces. */
    private final class Run {
        private final Progress progress;
        private final long total = bytes();
        private long done;

        Run(Progress progress) {
            this.progress = progress;
        }

        List<Slot> writeFile(Path file, List<Piece> content, Map<String, String> extraItems) throws IOException {
            Map<String, String> items = new TreeMap<>(metadata);
            items.putAll(extraItems);
            content.forEach(piece -> items.putAll(piece.metadata));
            List<Slot> slots =
                    content.stream().flatMap(piece -> piece.slots.stream()).toList();
            try (SafetensorsWriter writer = new SafetensorsWriter(file, slots, items)) {
                produce(content, writer::append);
                writer.finish();
            }
            return slots;
        }

        void produce(List<Piece> content, TensorSink sink) throws IOException {
            for (Piece piece : content) {
                progress.at(piece.slots.getFirst().name(), done, total);
                Interruption.check();
                piece.producer.produce(sink);
                done += piece.bytes();
            }
        }
    }
}
