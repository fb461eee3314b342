package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.quant.QuantizedTensor;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Intel's AutoRound, which packs integers as {@link GptqLayout} or {@link Awq} does, with settings for each layer. */
final class AutoRound extends LayerLayout {
    private final @Nullable GptqLayout gptq;
    private final BiFunction<Layer, JsonNode, Weight> packing;
    private final LayerSettings overrides;
    private final List<String> blocks;

    AutoRound(Contents contents) {
        super(contents);
        String format = ConfigFields.oneOf(
                settings,
                settings.has("packing_format") ? "packing_format" : "backend",
                "auto_round:auto_gptq",
                "auto_round",
                "auto_round:gptqmodel",
                "auto_round:auto_awq");
        ObjectNode borrowed = JsonNodeFactory.instance.objectNode();
        gptq = format.endsWith("awq")
                ? null
                : new GptqLayout(
                        contents, borrowed.put("checkpoint_format", format.endsWith("auto_gptq") ? "gptq" : "gptq_v2"));
        packing = gptq != null ? gptq::read : new Awq(contents, borrowed)::read;
        overrides = LayerSettings.byExpressions(settings.path("extra_config"));
        JsonNode named = settings.has("block_name_to_quantize")
                ? settings.get("block_name_to_quantize")
                : settings.path("to_quant_block_names");
        blocks = named.isTextual()
                ? List.of(named.asText().split(",", -1))
                : named.valueStream().map(JsonNode::asText).toList();
    }

    @Override
    public String name() {
        return "auto-round";
    }

    private JsonNode settingsOf(String module) {
        return ConfigFields.overridden(
                settings,
                overrides.find(module).orElse(MissingNode.getInstance()),
                "bits",
                "group_size",
                "sym",
                "data_type");
    }

    @Override
    Weight read(Layer layer) {
        JsonNode own = settingsOf(layer.module());
        if (skips(layer.module())) {
            throw DamagedException.skipped();
        }
        ConfigFields.oneOf(own, "data_type", "int", "int_sym", "int_asym");
        return packing.apply(layer, own);
    }

    @Override
    public Optional<Defect> check(String name, QuantizedTensor tensor) {
        return gptq == null ? Optional.empty() : gptq.check(name, tensor);
    }

    @Override
    public boolean skips(String module) {
        return settingsOf(module).path("bits").asInt() >= 16;
    }

    @Override
    public Claim claim(String module) {
        boolean inBlock = blocks.isEmpty() || blocks.stream().map(String::strip).anyMatch(module::startsWith);
        return inBlock && !skips(module) ? Claim.PROJECTIONS : Claim.NONE;
    }
}
