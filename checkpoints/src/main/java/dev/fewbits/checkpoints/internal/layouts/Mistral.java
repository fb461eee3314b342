package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.Contents;

/** Mistral's own FP8. Only its names differ from {@link Fp8}: those of params.json, {@code qscale_weight} and {@code qscale_act}. */
final class Mistral {
    private Mistral() {}

    static Layout of(Contents contents) {
        JsonNode own = contents.config.quantization();
        ConfigFields.oneOf(own, "qformat_weight", "fp8_e4m3");
        boolean isStatic = ConfigFields.oneOf(own, "qscheme_act", "TENSOR", "NO_SCALES", "BLOCK")
                .equals("TENSOR");
        ObjectNode settings =
                JsonNodeFactory.instance.objectNode().put("activation_scheme", isStatic ? "static" : "dynamic");
        if (ConfigFields.oneOf(own, "qscheme_weight", "TENSOR", "BLOCK").equals("BLOCK")) {
            settings.putArray("weight_block_size")
                    .add(ConfigFields.number(own, "block_size_out"))
                    .add(ConfigFields.number(own, "block_size_in"));
        }
        return new Fp8(contents, settings, "mistral");
    }
}
