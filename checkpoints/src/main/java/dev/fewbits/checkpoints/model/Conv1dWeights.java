package dev.fewbits.checkpoints.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.quant.Scheme;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Finds the linear weights that are stored as [in, out], as GPT-2's Conv1D layers have them. Blocks must run along the
 * input dimension, so these take {@link Scheme#transposed()}.
 *
 * @param names the tensors, which may be none
 * @param evidence how that is known
 */
public record Conv1dWeights(Set<String> names, String evidence) {
    private static final Set<String> MODEL_TYPES = Set.of("gpt2", "openai-gpt", "imagegpt", "decision_transformer");
    private static final Pattern LAYER = Pattern.compile("(^|\\.)(c_attn|q_attn|c_fc|c_proj)\\.weight$");

    public Conv1dWeights {
        names = Set.copyOf(names);
    }

    /** Decides by the config's {@code model_type}, and without one by a {@code c_attn} weight of the shape [d, 3d]. */
    public static Conv1dWeights of(Contents contents, List<String> matrices) {
        Set<String> layers = new HashSet<>();
        matrices.stream().filter(LAYER.asPredicate()).forEach(layers::add);
        JsonNode type = contents.config.model().path("model_type");
        if (type.isTextual()) {
            return new Conv1dWeights(
                    MODEL_TYPES.contains(type.asText()) ? layers : Set.of(),
                    "config.json has model_type " + type.asText());
        }
        boolean fused = contents.tensors().values().stream().anyMatch(Conv1dWeights::isFusedAttention);
        return new Conv1dWeights(
                fused ? layers : Set.of(), (fused ? "c_attn has" : "no c_attn has") + " the shape [d, 3d]");
    }

    private static boolean isFusedAttention(StoredTensor tensor) {
        long[] shape = tensor.shape();
        return tensor.name().endsWith("c_attn.weight") && shape.length == 2 && shape[1] == 3 * shape[0];
    }
}
