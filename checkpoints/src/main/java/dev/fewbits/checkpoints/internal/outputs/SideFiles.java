package dev.fewbits.checkpoints.internal.outputs;

import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.SafetensorsReader;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a checkpoint folder holds beside the weights that were read. A copy carries all of it but other copies of the
 * weights, which would be stale, and links that lead out of the folder, which could be to anything.
 */
public final class SideFiles {
    private static final Pattern OTHER_WEIGHTS = Pattern.compile(
            "(original/|metal/)?(pytorch_model|tf_model|flax_model|rust_model|model|diffusion_pytorch_model)"
                    + "[^/]*\\.(bin|pt|pth|h5|msgpack|ot|ckpt)([^/]*\\.json|\\.index|\\.meta|\\.data-[^/]*)?"
                    + "|(.*/)?(consolidated[^/]*\\.(pth|safetensors)[^/]*|openvino_model[^/]*\\.(bin|xml))"
                    + "|.*\\.(gguf|onnx|onnx_data|tflite|mlmodel|mlpackage|mlmodelc)(/.*)?");
    private static final Pattern OF_TOOLS = Pattern.compile("(.*/)?(\\.git|\\.cache|__pycache__)");
    private static final Pattern NOT_DOWNLOADED = Pattern.compile(
            "(?i)(onnx|openvino|coreml|original|metal|runs|checkpoint-\\d+)/.*|.*\\.(png|jpe?g|gif|webp|mp[34]|wav|flac|pdf|zip|parquet)");

    private final Path folder;
    private final Contents contents;
    private final Set<Path> weights;
    private final @Nullable String index;
    private final List<String> carried = new ArrayList<>();
    private final Map<String, String> leftBehind = new TreeMap<>();

    /** Looks through the folder from which the contents were read. */
    public SideFiles(Path folder, Contents contents) {
        this.folder = folder;
        this.contents = contents;
        index = ShardNames.indexIn(folder).orElse(null);
        weights = contents.tensors().values().stream()
                .map(StoredTensor::file)
                .distinct()
                .map(file -> Path.of(file).toAbsolutePath().normalize())
                .collect(Collectors.toSet());
        contents.notDownloaded().forEach(name -> leftBehind.put(name, "not downloaded from the hub"));
        try {
            visit("", List.of(folder.toRealPath()));
        } catch (IOException e) {
            throw InputFiles.unreadable(folder, e);
        }
    }

    /** Whether a path within a model's repository is worth downloading with the weights. */
    public static boolean belongsToModel(String path) {
        boolean isWeights = path.endsWith(CheckpointFolder.SUFFIX) && !path.matches("\\d+_\\w+/.*|adapter_model\\..*");
        boolean isPickle = path.matches(".*\\.(bin|pt|pth|ckpt|nemo|tar|gz)");
        return !isWeights
                && !isPickle
                && !OTHER_WEIGHTS.matcher(path).matches()
                && !NOT_DOWNLOADED.matcher(path).matches();
    }

    /** @param ancestors the real paths of the folders being visited, from the source down */
    private void visit(String prefix, List<Path> ancestors) throws IOException {
        for (String name : InputFiles.list(folder.resolve(prefix))) {
            String relative = prefix + name;
            Path file = folder.resolve(relative);
            if (isRewritten(relative, file)) {
                continue;
            }
            Optional<String> reason = reasonToLeave(relative, file, ancestors);
            if (reason.isPresent()) {
                leftBehind.put(relative, reason.get());
            } else if (Files.isDirectory(file)) {
                visit(
                        relative + "/",
                        Stream.concat(ancestors.stream(), Stream.of(file.toRealPath()))
                                .toList());
            } else {
                carried.add(relative);
            }
        }
    }

    private boolean isRewritten(String relative, Path file) {
        return weights.contains(file.toAbsolutePath().normalize())
                || relative.equals(Replacement.LIST)
                || relative.contains(StagedOutput.MARK)
                || relative.equals(index);
    }

    private Optional<String> reasonToLeave(String relative, Path file, List<Path> ancestors) throws IOException {
        String reason = null;
        if (!Files.exists(file)) {
            reason = "a link to nothing";
        } else if (Files.isSymbolicLink(file) && !isWithin(file.toRealPath(), ancestors.getFirst())) {
            reason = "a link that leads out of the source";
        } else if (OF_TOOLS.matcher(relative).matches()) {
            reason = "a tool's own records";
        } else if (OTHER_WEIGHTS.matcher(relative).matches()
                || Files.exists(file.resolve(Replacement.LIST))
                || repeatsTensors(file)) {
            reason = "another copy of the weights";
        } else if (Files.isDirectory(file) ? ancestors.contains(file.toRealPath()) : !Files.isRegularFile(file)) {
            reason = "neither a file nor a folder of its own";
        }
        return Optional.ofNullable(reason);
    }

    /** The hub's cache keeps a model as {@code snapshots/COMMIT/...}, made of links into {@code blobs} beside it. */
    private static boolean isWithin(Path target, Path source) {
        for (Path above = source.getParent(); above != null; above = above.getParent()) {
            if (above.endsWith("snapshots") && above.resolveSibling("blobs").equals(target.getParent())) {
                return true;
            }
        }
        return target.startsWith(source);
    }

    /** Whether it is a safetensors file or an index, most of whose tensors the model has too. */
    private boolean repeatsTensors(Path file) {
        String name = file.getFileName().toString();
        if (!name.contains(CheckpointFolder.SUFFIX) || Files.isDirectory(file)) {
            return false;
        }
        try (Arena arena = Arena.ofConfined()) {
            Contents other = new Contents(name);
            if (name.endsWith(CheckpointFolder.SUFFIX)) {
                SafetensorsReader.read(InputFiles.map(file, arena), name, other);
            }
            Set<String> names = name.endsWith(CheckpointFolder.SUFFIX)
                    ? other.tensors().keySet()
                    : CheckpointFolder.readIndex(file, arena).keySet();
            return 2 * names.stream().filter(contents.tensors()::containsKey).count() > names.size();
        } catch (BadInputException notReadable) {
            return false;
        }
    }

    /** The files and folders that a copy lacks, each with what it is. */
    public Map<String, String> leftBehind() {
        return Collections.unmodifiableMap(leftBehind);
    }

    /** Whether {@link #copyTo} can carry the config. */
    public boolean hasConfig() {
        return carried.contains(contents.config.file());
    }

    /** Copies them, perhaps without the files that hold the config. Links become files, so that the result stands alone. */
    public void copyTo(Path result, boolean withConfig) throws IOException {
        for (String name : carried) {
            if (withConfig || !(name.equals(contents.config.file()) || ModelConfig.QUANTIZATION_FILES.contains(name))) {
                Path copy = result.resolve(name);
                Files.createDirectories(copy.getParent());
                // Through a stream, so that a read-only source does not make a read-only copy.
                try (InputStream bytes = Files.newInputStream(folder.resolve(name))) {
                    Files.copy(bytes, copy);
                }
                for (Path part = Path.of(name); part != null; part = part.getParent()) {
                    Privacy.inherit(folder.resolve(part), result.resolve(part));
                }
            }
        }
    }
}
