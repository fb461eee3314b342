package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.List;

/** DeepSeek's block FP8: e4m3fn codes, and f32 multipliers called {@code weight_scale_inv}. */
public record BlockFp8Export(Scheme scheme) implements ExportFormat {
    public BlockFp8Export {
        ScaleRule rule = scheme.scaleRule();
        if (!scheme.format().equals(Formats.E4M3FN)
                || !scheme.granularity().toString().startsWith("block=")
                || rule.isTwoLevel()) {
            throw new BadInputException("the block-fp8 layout cannot hold " + scheme
                    + ": use e4m3fn/block=128x128, and for FNUZ then 'fewbits convert'");
        }
    }

    @Override
    public List<Slot> slots(String prefix, long[] shape) {
        return List.of(
                Slot.of(prefix + "weight", scheme.format(), shape),
                Slot.of(
                        prefix + "weight_scale_inv",
                        Formats.F32,
                        scheme.grid(shape).shape()));
    }

    @Override
    public List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory) {
        return List.of(weight.codes(), weight.scales().multipliers().cast(Formats.F32));
    }

    @Override
    public JsonNode settings(List<String> embeddings, List<String> ignored) {
        if (!embeddings.isEmpty()) {
            throw new BadInputException(
                    "the block-fp8 layout cannot hold the embedding '" + embeddings.getFirst() + "': exclude it");
        }
        ObjectNode settings = JsonNodeFactory.instance
                .objectNode()
                .put("quant_method", "fp8")
                .put("fmt", "e4m3")
                .put("activation_scheme", "dynamic");
        settings.putArray("weight_block_size")
                .add((int) scheme.granularity().blockRows())
                .add((int) scheme.granularity().blockColumns());
        // transformers reads the first list, and vLLM the second.
        ignored.forEach(settings.putArray("modules_to_not_convert")::add);
        ignored.forEach(settings.putArray("ignored_layers")::add);
        return settings;
    }
}
