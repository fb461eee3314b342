package dev.fewbits.checkpoints.internal.containers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A checkpoint's config.json, and its quantization settings wherever they are kept. */
public final class ModelConfig {
    public static final String FILE = "config.json";
    static final String QUANTIZATION = "quantization_config";
    /** Under this metadata key, a single file carries the settings that a folder has in its config. */
    public static final String EMBEDDED = Contents.OWN_METADATA + QUANTIZATION;
    /** The files in which GPTQ, AWQ and ModelOpt keep their settings. */
    public static final List<String> QUANTIZATION_FILES =
            List.of("quantize_config.json", "quant_config.json", "hf_quant_config.json");

    public static final ModelConfig NONE = new ModelConfig(MissingNode.getInstance(), MissingNode.getInstance());

    private final JsonNode model;
    private final JsonNode quantization;

    private ModelConfig(JsonNode model, JsonNode quantization) {
        this.model = model;
        this.quantization = quantization;
    }

    public static ModelConfig read(Path folder) {
        JsonNode model = readIfPresent(folder.resolve(FILE));
        JsonNode stated = Stream.of(
                        model.path(QUANTIZATION),
                        model.path("compression_config"),
                        model.path("text_config").path(QUANTIZATION))
                .filter(JsonNode::isObject)
                .findFirst()
                .orElse(MissingNode.getInstance());
        ObjectNode merged = JsonNodeFactory.instance.objectNode();
        for (String file : QUANTIZATION_FILES) {
            if (readIfPresent(folder.resolve(file)) instanceof ObjectNode apart) {
                merged.put("quant_method", List.of("gptq", "awq", "modelopt").get(QUANTIZATION_FILES.indexOf(file)));
                merged.setAll(apart.get("quantization") instanceof ObjectNode inner ? inner : apart);
            }
        }
        if (stated instanceof ObjectNode inConfig) {
            merged.setAll(inConfig);
        }
        return new ModelConfig(model, merged.isEmpty() ? MissingNode.getInstance() : merged);
    }

    public static ModelConfig embedded(String json, String file) {
        return new ModelConfig(
                MissingNode.getInstance(),
                parse(MemorySegment.ofArray(json.getBytes(UTF_8)), "the " + EMBEDDED + " of " + file));
    }

    private static JsonNode readIfPresent(Path file) {
        if (!Files.exists(file)) {
            return MissingNode.getInstance();
        }
        try (Arena arena = Arena.ofConfined()) {
            return parse(InputFiles.map(file, arena), file.toString());
        }
    }

    private static JsonNode parse(MemorySegment text, String where) {
        try {
            Limits.require(text.byteSize(), Limits.CONFIG_BYTES, "bytes");
            return JsonInput.parseTree(text);
        } catch (BadInputException e) {
            throw new BadInputException(
                    "cannot read " + where + ": " + e.getMessage() + ". Mend it or download it again", e);
        }
    }

    /** The whole of config.json, or a missing node. */
    public JsonNode model() {
        return model;
    }

    /** The quantization settings, or a missing node. */
    public JsonNode quantization() {
        return quantization;
    }

    /** The same model under other settings, or under none for a missing node. */
    public ModelConfig withQuantization(JsonNode settings) {
        ObjectNode changed =
                model instanceof ObjectNode object ? object.deepCopy() : JsonNodeFactory.instance.objectNode();
        changed.remove(List.of(QUANTIZATION, "compression_config"));
        if (changed.get("text_config") instanceof ObjectNode text) {
            text.remove(QUANTIZATION);
        }
        if (!settings.isMissingNode()) {
            changed.set(QUANTIZATION, settings);
        }
        return new ModelConfig(changed.isEmpty() ? MissingNode.getInstance() : changed, settings);
    }
}
