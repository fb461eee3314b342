package dev.fewbits.models.internal.network;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.internal.ops.Rotary;
import java.util.ArrayList;
import java.util.List;

/** The frequencies of rotary positions. Each step rounds to f32, as in transformers, since long sequences magnify a last bit. */
final class Frequencies {
    private Frequencies() {}

    static Rotary of(DecoderConfig settings, int headSize) {
        JsonNode rope = settings.get(settings.get("rope_scaling").isObject() ? "rope_scaling" : "rope_parameters");
        DecoderConfig.requireImplemented(rope);
        if (headSize % 2 != 0 || rope.valueStream().anyMatch(JsonNode::isObject)) {
            throw DecoderConfig.notImplemented(
                    headSize % 2 != 0 ? "head_dim" : "rope_parameters", headSize % 2 != 0 ? headSize : rope);
        }
        float base = (float)
                rope.path("rope_theta").asDouble(settings.get("rope_theta").asDouble(10_000));
        String type = rope.path("rope_type").asText(rope.path("type").asText("default"));
        List<Float> frequencies = new ArrayList<>();
        for (int i = 0; i < headSize; i += 2) {
            float plain = 1 / (float) StrictMath.pow(base, (float) i / headSize);
            frequencies.add(
                    switch (type) {
                        case "default" -> plain;
                        case "linear" -> plain / number(rope, "factor");
                        case "llama3" -> stretched(plain, rope);
                        default -> throw DecoderConfig.notImplemented("rope_type", type);
                    });
        }
        return new Rotary(frequencies);
    }

    /** Llama 3 slows the long waves, keeps the short ones, and blends those between. */
    private static float stretched(float frequency, JsonNode rope) {
        float waves = number(rope, "original_max_position_embeddings") / ((float) (2 * Math.PI) / frequency);
        float low = number(rope, "low_freq_factor");
        float kept = Math.clamp((waves - low) / (number(rope, "high_freq_factor") - low), 0, 1);
        return (1 - kept) * frequency / number(rope, "factor") + kept * frequency;
    }

    private static float number(JsonNode rope, String field) {
        if (!(rope.path(field).asDouble() > 0)) {
            throw new BadInputException("its config's rotary scaling gives no " + field);
        }
        return (float) rope.get(field).asDouble();
    }
}
