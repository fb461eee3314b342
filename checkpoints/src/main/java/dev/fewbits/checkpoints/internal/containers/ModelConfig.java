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

    /** Mistral's own releases have this in place of config.json, beside files that are called consolidated. */
    public static final String MISTRAL_FILE = "params.json";

    public static final ModelConfig NONE = new ModelConfig(FILE, MissingNode.getInstance(), MissingNode.getInstance());

    /** Where a config, or that of one of its parts such as text_config, has its settings. MLX and Mistral use the last. */
    private static final List<String> KEYS = List.of(QUANTIZATION, "compression_config", "quantization");

    private final String file;
    private final JsonNode model;
    private final JsonNode quantization;

    private ModelConfig(String file, JsonNode model, JsonNode quantization) {
        this.file = file;
        this.model = model;
        this.quantization = quantization;
    }

    /** The config in a folder that goes with these tensors. */
    public static ModelConfig read(Path folder, Contents contents) {
        boolean isMistral = Files.exists(folder.resolve(MISTRAL_FILE))
                && (!Files.exists(folder.resolve(FILE))
                        || contents.tensors().values().stream()
                                .limit(1)
                                .anyMatch(tensor -> Path.of(tensor.file())
                                        .getFileName()
                                        .toString()
                                        .startsWith("consolidated")));
        String name = isMistral ? MISTRAL_FILE : FILE;
        JsonNode model = readIfPresent(folder.resolve(name));
        JsonNode stated = holders(model)
                .flatMap(holder -> KEYS.stream().map(holder::path))
                .filter(settings -> settings.isObject() && !settings.isEmpty())
                .findFirst()
                .orElse(MissingNode.getInstance());
        ObjectNode merged = JsonNodeFactory.instance.objectNode();
        for (String side : QUANTIZATION_FILES) {
            if (readIfPresent(folder.resolve(side)) instanceof ObjectNode apart) {
                merged.put("quant_method", List.of("gptq", "awq", "modelopt").get(QUANTIZATION_FILES.indexOf(side)));
                merged.setAll(apart.get("quantization") instanceof ObjectNode inner ? inner : apart);
            }
        }
        if (stated instanceof ObjectNode inConfig) {
            merged.setAll(inConfig);
        }
        return new ModelConfig(name, model, merged.isEmpty() ? MissingNode.getInstance() : merged);
    }

    private static Stream<JsonNode> holders(JsonNode model) {
        return Stream.concat(Stream.of(model), model.valueStream().filter(JsonNode::isObject));
    }

    public static ModelConfig embedded(String json, String file) {
        return new ModelConfig(
                FILE,
                MissingNode.getInstance(),
                parse(MemorySegment.ofArray(json.getBytes(UTF_8)), "the " + EMBEDDED + " of " + file));
    }

    public static ModelConfig ofModel(String json, String label) {
        return new ModelConfig(
                FILE,
                parse(MemorySegment.ofArray(json.getBytes(UTF_8)), "the config of " + label),
                MissingNode.getInstance());
    }

    private static JsonNode readIfPresent(Path file) {
        if (!Files.exists(file)) {
            return MissingNode.getInstance();
        }
        try (Arena arena = Arena.ofConfined()) {
            return parse(InputFiles.map(file, arena), file.toString());
        }
    }

    /** Parses settings in JSON, and names the place in a refusal. */
    public static JsonNode parse(MemorySegment text, String where) {
        try {
            Limits.require(text.byteSize(), Limits.CONFIG_BYTES, "bytes");
            return JsonInput.parseTree(text);
        } catch (BadInputException e) {
            throw new BadInputException(
                    "cannot read " + where + ": " + e.getMessage() + ". Mend it or download it again", e);
        }
    }

    /** The name of the file that {@link #model} belongs in. */
    public String file() {
        return file;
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
        changed.remove(KEYS);
        holders(changed).filter(ObjectNode.class::isInstance).forEach(holder -> ((ObjectNode) holder).remove(KEYS));
        if (!settings.isMissingNode()) {
            changed.set(QUANTIZATION, settings);
        }
        return new ModelConfig(file, changed.isEmpty() ? MissingNode.getInstance() : changed, settings);
    }
}
