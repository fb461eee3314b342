package dev.fewbits.checkpoints.internal.outputs;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.internal.containers.JsonInput;
import dev.fewbits.checkpoints.internal.containers.ModelConfig;
import dev.fewbits.checkpoints.internal.containers.Slot;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes the JSON files of a folder, such as a checkpoint's config and index. */
public final class JsonFiles {
    private JsonFiles() {}

    public static void writeConfig(Path folder, ModelConfig config) throws IOException {
        if (!config.model().isMissingNode()) {
            write(folder.resolve(config.file()), config.model());
        }
    }

    public static void writeIndex(Path file, Map<String, List<Slot>> shards) throws IOException {
        Map<String, String> places = new LinkedHashMap<>();
        shards.forEach((shard, slots) -> slots.forEach(slot -> places.put(slot.name(), shard)));
        long bytes = shards.values().stream()
                .flatMap(List::stream)
                .mapToLong(Slot::byteSize)
                .sum();
        write(file, new TreeMap<>(Map.of("metadata", Map.of("total_size", bytes), "weight_map", places)));
    }

    /** Writes a tree or a map, indented. */
    public static void write(Path file, Object value) throws IOException {
        try (OutputStream out = Files.newOutputStream(file);
                JsonGenerator json = JsonInput.STRICT.createGenerator(out).useDefaultPrettyPrinter()) {
            // Python reads Infinity back as a number only without quotes.
            json.disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS.mappedFeature());
            new ObjectMapper().writeValue(json, value);
            json.writeRaw('\n');
        }
    }
}
