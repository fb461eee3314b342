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
import java.util.List;
import java.util.Map;

/** Writes a checkpoint folder's config and index. */
public final class JsonFiles {
    private JsonFiles() {}

    public static void writeConfig(Path folder, ModelConfig config) throws IOException {
        if (!config.model().isMissingNode()) {
            try (OutputStream out = Files.newOutputStream(folder.resolve(config.file()));
                    JsonGenerator json = JsonInput.STRICT.createGenerator(out).useDefaultPrettyPrinter()) {
                // Python reads Infinity back as a number only without quotes.
                json.disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS.mappedFeature());
                new ObjectMapper().writeTree(json, config.model());
                json.writeRaw('\n');
            }
        }
    }

    public static void writeIndex(Path file, Map<String, List<Slot>> shards) throws IOException {
        try (OutputStream out = Files.newOutputStream(file);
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
