package dev.fewbits.models.internal.network;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A family of decoders as data over the shared operations.
 *
 * @param defaults what transformers assumes where the config is silent, as JSON in Llama's terms
 * @param synonyms the family's own names for Llama's settings
 */
record DecoderFamily(Names names, Optional<ExpertNames> experts, String defaults, Map<String, String> synonyms) {
    /**
     * The modules, from the model's root or from their layer.
     *
     * @param projections those of the queries, keys and values, or one for all three
     * @param feedForward the gate if there is one, the way up and the way down
     */
    record Names(
            String root,
            String tokens,
            Optional<String> positions,
            String layers,
            String attentionNorm,
            String attention,
            List<String> projections,
            String attentionOutput,
            String feedForwardNorm,
            List<String> feedForward,
            String finalNorm) {}

    /** The module that holds the router and the experts, and each expert's gate, way up and way down. */
    record ExpertNames(String module, List<String> projections) {}

    private static final List<String> GATED = List.of("gate_proj", "up_proj", "down_proj");
    private static final Names LLAMA = new Names(
            "model.",
            "embed_tokens",
            Optional.empty(),
            "layers",
            "input_layernorm",
            "self_attn",
            List.of("q_proj", "k_proj", "v_proj"),
            "o_proj",
            "post_attention_layernorm",
            GATED,
            "norm");
    private static final Names GPT2 = new Names(
            "transformer.",
            "wte",
            Optional.of("wpe"),
            "h",
            "ln_1",
            "attn",
            List.of("c_attn"),
            "c_proj",
            "ln_2",
            List.of("c_fc", "c_proj"),
            "ln_f");
    private static final String QWEN = "use_sliding_window: false, sliding_window: 4096, ";

    static final Map<String, DecoderFamily> BY_TYPE = new TreeMap<>(Map.ofEntries(
            Map.entry("llama", llama("")),
            Map.entry("mistral", llama("num_key_value_heads: 8, sliding_window: 4096")),
            Map.entry("qwen2", llama(QWEN + "max_window_layers: 28, qkv_bias: true")),
            Map.entry("qwen3", llama(QWEN + "max_window_layers: 28, head_dim: 128, qk_norm: true")),
            Map.entry(
                    "mixtral",
                    llama(
                                    "num_key_value_heads: 8, sliding_window: null, rms_norm_eps: 1e-5, rope_theta: 1e6, norm_topk_prob: true")
                            .withExperts("block_sparse_moe", List.of("w1", "w3", "w2"))),
            Map.entry(
                    "qwen3_moe",
                    llama(QWEN + "num_key_value_heads: 4, qk_norm: true").withExperts("mlp", GATED)),
            Map.entry(
                    "gpt2",
                    new DecoderFamily(
                            GPT2,
                            Optional.empty(),
                            "layer_norm: true, rms_norm_eps: 1e-5, hidden_act: 'gelu_new', attention_bias: true, mlp_bias: true,"
                                    + " tie_word_embeddings: true, max_position_embeddings: 1024",
                            Map.of(
                                    "n_layer",
                                    "num_hidden_layers",
                                    "n_embd",
                                    "hidden_size",
                                    "n_head",
                                    "num_attention_heads",
                                    "n_positions",
                                    "max_position_embeddings",
                                    "layer_norm_epsilon",
                                    "rms_norm_eps",
                                    "activation_function",
                                    "hidden_act")))));

    private static DecoderFamily llama(String defaults) {
        return new DecoderFamily(LLAMA, Optional.empty(), defaults, Map.of("num_experts", "num_local_experts"));
    }

    private DecoderFamily withExperts(String module, List<String> projections) {
        return new DecoderFamily(names, Optional.of(new ExpertNames(module, projections)), defaults, synonyms);
    }
}
