package dev.fewbits.checkpoints.internal.families;

import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.model.Split;
import dev.fewbits.checkpoints.model.Tower;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the names that most models share say of a tensor. A module's name is its weight's, less {@code .weight}. */
final class UsualNames {
    static final String WEIGHT = ".weight";

    /** No module has a longer name, and matching one would be slow. */
    private static final int LONGEST = 256;

    private static final String ANY_PARENT = "(.*\\.)?";
    /** Parents among which none is a numbered layer. */
    private static final String OUTSIDE_LAYERS = "([^.\\d][^.]*\\.)*?";

    static final Predicate<String> TOKEN_EMBEDDING =
            whole(ANY_PARENT + "(embed_tokens|(word|tok|token)_embeddings?|embeddings?|embed|embed_in|wte|shared)");
    static final Predicate<String> EMBEDDING = TOKEN_EMBEDDING.or(whole(ANY_PARENT
            + "(\\w*embeddings?([._]\\d+)?|(\\w+_)?emb(ed|edder)?|embed_(tokens|positions|global)\\w*(\\.\\d+)?"
            + "|wpe|vte|pos_enc|pe_k|relative_attention_bias)"));
    static final Predicate<String> HEAD = whole(ANY_PARENT + "(lm_head|head)|output|proj_out|decoder|"
            + OUTSIDE_LAYERS
            + "((\\w+_)?(head|predictions|classifier)|cls|score|qa_outputs|embed_out|unembed\\w*|output_projection"
            + "|vocab_(projector|transform)|pred_layer|lm_loss)(\\..*)?");
    static final Predicate<String> ROUTER = whole(".*\\.(gate|gate\\.wg|shared_expert_gate|router(\\..*)?)");
    static final Predicate<String> NORM = whole("(?i).*(norm\\d*(\\.scale)?|\\bln(_\\w+)?)");
    static final Predicate<String> EXPERTS =
            whole(ANY_PARENT + "(\\w*experts|\\w*moe)\\..*|.*\\.(\\w+put_linear|mlp\\d_weight)");
    static final Predicate<String> ONE_EXPERT = whole(ANY_PARENT + "experts\\.\\d+\\.\\w+");
    static final Predicate<String> CONVOLUTION = whole("(?i).*conv.*");
    static final Predicate<String> CONV1D_LAYER = whole(ANY_PARENT + "(c_attn|q_attn|c_fc|c_proj)");
    static final Predicate<String> IN_LAYER = whole(OUTSIDE_LAYERS + "\\d+\\..*");

    /** Of tensors that are no {@code .weight}. A scale counts only within a module, since a kernel's dump has them too. */
    static final Predicate<String> BUFFER = whole(ANY_PARENT
            + "((\\w+_)?(bias|biases|mask)|inv_freq|\\w+_cached|freqs_cis|position_ids|running_(mean|var))"
            + "|.*\\.\\w*(scale|scale_inv|_index)");

    static final Predicate<String> BARE_EMBEDDING = whole(ANY_PARENT
            + "(pos_embed|position(al)?_embeddings?|(cls|mask|dist|reg)_token|\\w+_bias_table)|.*\\.\\w*embeddings?");

    private static final String AUDIO = "\\w*audio\\w*|sound_\\w+|speech_encoder|apm";
    static final String TOWER_MODULES = OUTSIDE_LAYERS + "(" + AUDIO
            + "|\\w*vision\\w*|visual\\w*|vit(_\\w+)?|(image|video)_\\w+|(multi_modal_|mm_)?projector|connector|aligner"
            + "|qformer|mlp1|mlp_AR|merger|resampler\\w*|sam_model|vqmodel|vpm)(\\..*)?";
    private static final Predicate<String> TOWER = whole(TOWER_MODULES);
    private static final Predicate<String> AUDIO_TOWER = whole(OUTSIDE_LAYERS + "(" + AUDIO + ")(\\..*)?");

    /** The projections that vLLM joins into one matrix. */
    private static final List<List<String>> FUSED = Stream.of(
                    "q_proj k_proj v_proj",
                    "query key value",
                    "wq wk wv",
                    "to_q to_k to_v",
                    "add_q_proj add_k_proj add_v_proj",
                    "gate_proj up_proj",
                    "w1 w3",
                    "q_a_proj kv_a_proj_with_mqa",
                    "wq_a wkv wkv_a wkv_a_with_mqa",
                    "in_proj_qkv in_proj_z",
                    "in_proj_a in_proj_b")
            .map(group -> List.of(group.split(" ")))
            .toList();

    private static final Predicate<String> NOT_SPLIT =
            whole(ANY_PARENT + "(q_a_proj|kv_a_proj_with_mqa|wq_a|wkv|wkv_a|wkv_a_with_mqa)");
    private static final Predicate<String> SPLIT_BY_INPUT = whole(ANY_PARENT
            + "(o_proj|out_proj|down_proj|w2|w2_weight|wo|fc2|c_proj|dense_4h_to_h|mlp2_weight|output_linear"
            + "|output\\.dense|attention\\.dense|to_out(\\.0)?)");
    static final Predicate<String> GATE_AND_UP = whole(ANY_PARENT + "(gate_up_proj|input_linear|w13_weight)");
    static final Predicate<String> KEY_OR_VALUE = whole(ANY_PARENT + "(k_proj|v_proj|wk|wv)");
    private static final Predicate<String> SPLIT_BY_OUTPUT = GATE_AND_UP.or(whole(ANY_PARENT
            + "(qkv_proj|fc1|c_attn|c_fc|q_b_proj|kv_b_proj|wq_b|wkv_b|query_key_value|dense_h_to_4h|mlp1_weight"
            + "|intermediate\\.dense)"));

    private UsualNames() {}

    static String moduleOf(String tensor) {
        return tensor.endsWith(WEIGHT) ? tensor.substring(0, tensor.length() - WEIGHT.length()) : tensor;
    }

    private static Predicate<String> whole(String regex) {
        Predicate<String> matches = Pattern.compile(regex, Pattern.DOTALL).asMatchPredicate();
        return name -> name.length() <= LONGEST && matches.test(name);
    }

    static Optional<Tower> tower(String module) {
        return TOWER.test(module)
                ? Optional.of(AUDIO_TOWER.test(module) ? Tower.AUDIO : Tower.VISION)
                : Optional.empty();
    }

    static Optional<String> fusedGroup(String module) {
        return FUSED.stream()
                .filter(group -> group.contains(Names.partOf(module)))
                .findFirst()
                .map(group -> Names.prefixOf(module) + String.join("+", group));
    }

    static Split.Side side(String module) {
        if (NOT_SPLIT.test(module)) {
            return Split.Side.NONE;
        }
        if (SPLIT_BY_INPUT.test(module)) {
            return Split.Side.INPUT;
        }
        return SPLIT_BY_OUTPUT.test(module) || fusedGroup(module).isPresent() ? Split.Side.OUTPUT : Split.Side.UNKNOWN;
    }
}
