package dev.fewbits.models.internal.network;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.formats.BadInputException;
import java.util.Map;
import java.util.regex.Pattern;

/** A model's config in Llama's terms, with its family's defaults. It refuses what would change the arithmetic unnoticed. */
final class DecoderConfig {
    private static final ObjectMapper JSON = JsonMapper.builder()
            .enable(
                    JsonReadFeature.ALLOW_UNQUOTED_FIELD_NAMES,
                    JsonReadFeature.ALLOW_SINGLE_QUOTES,
                    JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();
    private static final Pattern NOT_IMPLEMENTED = Pattern.compile(
            "add_cross_attention|auto_map|clip_qkv|alibi|parallel_\\w+"
                    + "|\\w*softcap\\w*|\\w*interleave\\w*|\\w*bidirectional\\w*|\\w*chunk_attention\\w*|attention_chunk_size"
                    + "|no_rope_\\w+|query_pre_attn_scalar|shared_expert\\w*|n_shared_experts|per_layer_config|pruned_heads");
    private static final Pattern NEUTRAL_AT_ONE =
            Pattern.compile("partial_rotary_factor|rotary_pct|logits?_scal\\w+|\\w+_multiplier|is_causal|scale_emb");

    private final ObjectNode values;
    private final ObjectNode defaults;
    final DecoderFamily family;

    /** @throws BadInputException if fewbits cannot run the model */
    DecoderConfig(String config) {
        ObjectNode stated = parse(config);
        String type = stated.path("model_type").asText("");
        DecoderFamily known = DecoderFamily.BY_TYPE.get(type);
        if (known == null) {
            throw new BadInputException(
                    (type.isEmpty() ? "it has no config.json with a model_type" : "its model_type is '" + type + "'")
                            + ", and fewbits runs " + DecoderFamily.BY_TYPE.keySet());
        }
        family = known;
        defaults = parse("{" + family.defaults() + "}");
        values = defaults.deepCopy();
        stated.properties()
                .forEach(field ->
                        values.set(family.synonyms().getOrDefault(field.getKey(), field.getKey()), field.getValue()));
        requireImplemented(stated);
    }

    private static ObjectNode parse(String json) {
        try {
            return JSON.readTree(json) instanceof ObjectNode object ? object : JSON.createObjectNode();
        } catch (JsonProcessingException e) {
            throw new BadInputException("its config is no JSON: " + e.getOriginalMessage(), e);
        }
    }

    static void requireImplemented(JsonNode fields) {
        for (Map.Entry<String, JsonNode> field : fields.properties()) {
            JsonNode value = field.getValue();
            boolean isSet = value.isContainerNode() ? !value.isEmpty() : value.isTextual() || value.asDouble() != 0;
            if (NOT_IMPLEMENTED.matcher(field.getKey()).matches()
                    ? isSet
                    : NEUTRAL_AT_ONE.matcher(field.getKey()).matches() && !value.isNull() && value.asDouble() != 1) {
                throw notImplemented(field.getKey(), value);
            }
        }
    }

    static BadInputException notImplemented(String field, Object value) {
        return new BadInputException("its config has " + field + " = " + value
                + ", which changes the arithmetic and which fewbits does not implement");
    }

    JsonNode get(String field) {
        return values.path(field);
    }

    /** Whether the family's own code reads this setting. */
    boolean isOfFamily(String field) {
        return defaults.has(field);
    }

    boolean is(String field) {
        return get(field).asBoolean(false);
    }

    int count(String field) {
        JsonNode value = get(field);
        if (!value.canConvertToInt() || !value.canConvertToExactIntegral() || value.asInt() < 1) {
            throw new BadInputException("its config gives "
                    + (value.isMissingNode() ? "no " + field : field + " = " + value + ", which is no count"));
        }
        return value.asInt();
    }

    int count(String field, int otherwise) {
        return values.hasNonNull(field) ? count(field) : otherwise;
    }
}
