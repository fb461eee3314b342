package dev.fewbits.checkpoints.model;

import dev.fewbits.checkpoints.internal.containers.Names;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** What a module's name says of its role, by the naming of Hugging Face models. */
public final class LayerRoles {
    private static final Pattern EMBEDDING = Pattern.compile(
            ".*(embeddings?|embed_tokens|embed_positions|embed_in|embed|_emb|relative_attention_bias)|(.*\\.)?(wte|wpe|shared|emb)");
    private static final Pattern HEAD = Pattern.compile(
            "(.*\\.)?(lm_head|embed_out|head|classifier|score|predictions\\.decoder|vocab_projector)|output|proj_out");
    private static final Pattern ROUTER = Pattern.compile(".*\\.(gate|router|shared_expert_gate)");
    private static final Pattern NORM = Pattern.compile("(?i).*(norm\\d*|\\bln(_\\w+)?)");

    private static final List<List<String>> FUSED = List.of(
            List.of("q_proj", "k_proj", "v_proj"),
            List.of("gate_proj", "up_proj"),
            List.of("w1", "w3"),
            List.of("q_a_proj", "kv_a_proj_with_mqa"));
    private static final Set<String> SPLIT_BY_INPUT =
            Set.of("o_proj", "out_proj", "down_proj", "w2", "wo", "fc2", "c_proj", "dense_4h_to_h", "mlp2_weight");
    private static final Set<String> SPLIT_BY_OUTPUT = Set.of(
            "q_proj",
            "k_proj",
            "v_proj",
            "qkv_proj",
            "gate_proj",
            "up_proj",
            "gate_up_proj",
            "w1",
            "w3",
            "wq",
            "wk",
            "wv",
            "fc1",
            "c_attn",
            "c_fc",
            "q_b_proj",
            "kv_b_proj",
            "query_key_value",
            "dense_h_to_4h",
            "mlp1_weight");
    private static final Set<String> NOT_SPLIT = Set.of("q_a_proj", "kv_a_proj_with_mqa", "gate", "router");

    /** Which side of a weight tensor parallelism cuts. */
    public enum Split {
        INPUT,
        OUTPUT,
        NONE,
        UNKNOWN
    }

    private LayerRoles() {}

    public static String moduleOf(String tensor) {
        return tensor.endsWith(".weight") ? tensor.substring(0, tensor.length() - ".weight".length()) : tensor;
    }

    public static boolean isEmbedding(String module) {
        return EMBEDDING.matcher(module).matches();
    }

    /** What the module is, if it is one of those that are usually left unquantized. */
    public static Optional<String> sensitiveRole(String module) {
        return isEmbedding(module)
                ? Optional.of("an embedding")
                : HEAD.matcher(module).matches()
                        ? Optional.of("an output head")
                        : ROUTER.matcher(module).matches()
                                ? Optional.of("an expert router")
                                : NORM.matcher(module).matches() ? Optional.of("a norm") : Optional.empty();
    }

    /** A key that is the same for the projections that servers join into one matrix, and for no other tensor. */
    public static String fusionKey(String tensor) {
        String module = moduleOf(tensor);
        return FUSED.stream()
                .filter(family -> family.contains(Names.partOf(module)))
                .findFirst()
                .map(family -> Names.prefixOf(module) + family)
                .orElse(tensor);
    }

    public static Split split(String module) {
        String part = Names.partOf(module);
        return SPLIT_BY_INPUT.contains(part)
                ? Split.INPUT
                : SPLIT_BY_OUTPUT.contains(part)
                                || isEmbedding(module)
                                || HEAD.matcher(module).matches()
                        ? Split.OUTPUT
                        : NOT_SPLIT.contains(part) ? Split.NONE : Split.UNKNOWN;
    }
}
