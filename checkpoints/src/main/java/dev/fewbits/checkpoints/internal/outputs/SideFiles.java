package dev.fewbits.checkpoints.internal.outputs;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.JsonInput;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The files of a checkpoint folder other than its weights: config, index, tokenizer and the like. */
public final class SideFiles {
    private static final Pattern COPIED =
            Pattern.compile("[^.].*\\.(json|txt|model|spm|tiktoken|jinja|py|md|yaml|codes)|(LICENSE|NOTICE).*");
    /** The modules of a sentence-transformers model, and extra chat templates. */
    private static final Pattern COPIED_FOLDER = Pattern.compile("\\d+_\\w+|(additional_)?chat_templates");

    private SideFiles() {}

    /** Whether a path within a model's repository is one of these files, and so worth downloading with the weights. */
    public static boolean belongsToModel(String path) {
        String[] parts = path.split("/", -1);
        boolean isCopied = COPIED.matcher(parts[parts.length - 1]).matches();
        return parts.length == 2
                ? COPIED_FOLDER.matcher(parts[0]).matches() && (isCopied || path.endsWith(CheckpointFolder.SUFFIX))
                : parts.length == 1 && isCopied;
    }

    /** Copies all but the index, and perhaps the config. Links become files, so that the result stands alone. */
    public static void copy(Path from, Path to, boolean withConfig) throws IOException {
        for (String name : InputFiles.list(from)) {
            Path file = from.resolve(name);
            boolean isConfig = name.equals(ModelConfig.FILE) || ModelConfig.QUANTIZATION_FILES.contains(name);
            boolean describesWeights = name.endsWith(".index.json") || (isConfig && !withConfig);
            if (Files.isRegularFile(file) && COPIED.matcher(name).matches() && !describesWeights) {
                copyFile(file, to.resolve(name));
            } else if (Files.isDirectory(file, LinkOption.NOFOLLOW_LINKS)
                    && COPIED_FOLDER.matcher(name).matches()) {
                Path inner = Files.createDirectory(to.resolve(name));
                for (String innerName : InputFiles.list(file)) {
                    if (Files.isRegularFile(file.resolve(innerName))) {
                        copyFile(file.resolve(innerName), inner.resolve(innerName));
                    }
                }
            }
        }
    }

    /** Through a stream, so that a read-only source does not make a read-only copy. */
    private static void copyFile(Path from, Path to) throws IOException {
        try (InputStream bytes = Files.newInputStream(from)) {
            Files.copy(bytes, to);
        }
    }

    public static void writeConfig(Path folder, ModelConfig config) throws IOException {
        if (!config.model().isMissingNode()) {
            try (OutputStream out = Files.newOutputStream(folder.resolve(ModelConfig.FILE));
                    JsonGenerator json = JsonInput.STRICT.createGenerator(out).useDefaultPrettyPrinter()) {
                // Python reads Infinity back as a number only without quotes.
                json.disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS.mappedFeature());
                new ObjectMapper().writeTree(json, config.model());
                json.writeRaw('\n');
            }
        }
    }

    public static void writeIndex(Path folder, Map<String, List<Slot>> shards) throws IOException {
        try (OutputStream out = Files.newOutputStream(folder.resolve("model" + CheckpointFolder.INDEX_SUFFIX));
                JsonGenerator json = JsonInput.STRICT.createGenerator(out).useDefaultPrettyPrinter()) {
            json.writeStartObject();
            json.writeObjectFieldStart("metadata");
            json.writeNumberField(
                    "total_size",
                    shards.values().stream()
                            .flatMap(List::stream)
                            .mapToLong(Slot::byteSize)
                            .sum());
            json.writeEndObject();
            json.writeObjectFieldStart("weight_map");
            for (Map.Entry<String, List<Slot>> shard : shards.entrySet()) {
                for (Slot slot : shard.getValue()) {
                    json.writeStringField(slot.name(), shard.getKey());
                }
            }
            json.writeEndObject();
            json.writeEndObject();
            json.writeRaw('\n');
        }
    }
}
