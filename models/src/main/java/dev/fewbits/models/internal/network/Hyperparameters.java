package dev.fewbits.models.internal.network;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.models.internal.ops.Activation;
import dev.fewbits.models.internal.ops.Attention;
import dev.fewbits.models.internal.ops.Rotary;
import java.util.Optional;
import java.util.stream.IntStream;

/** The sizes and choices of one model. */
public final class Hyperparameters {
    /** How tokens are routed in the layers that have experts. */
    record Experts(int count, int visits, boolean normalizes) {}

    private static final int MOST_LAYERS = 10_000;
    private static final int LARGEST_HEAD = 1 << 16;

    public final int layers;
    public final int vocabulary;
    /** The longest sequence that it was made for. */
    public final int positions;

    final DecoderFamily family;
    final int hidden;
    final int heads;
    final int keyHeads;
    final int headSize;
    final float epsilon;
    final Activation activation;
    final Optional<Rotary> rotary;
    final Format halfType;
    private final DecoderConfig settings;

    /** @throws BadInputException naming the family or the setting that fewbits does not run */
    public Hyperparameters(String config) {
        settings = new DecoderConfig(config);
        family = settings.family;
        layers = settings.count("num_hidden_layers");
        vocabulary = settings.count("vocab_size");
        positions = settings.count("max_position_embeddings", Integer.MAX_VALUE);
        hidden = settings.count("hidden_size");
        heads = settings.count("num_attention_heads");
        keyHeads = settings.count("num_key_value_heads", heads);
        headSize = settings.count("head_dim", hidden / heads);
        if (heads % keyHeads != 0 || headSize < 1 || headSize > LARGEST_HEAD || layers > MOST_LAYERS) {
            throw new BadInputException("its config's " + layers + " layers, with " + heads + " heads of size "
                    + headSize + " and " + keyHeads + " of keys, make no model");
        }
        epsilon = (float) settings.get("rms_norm_eps").asDouble(1e-6);
        activation = switch (settings.get("hidden_act").asText("silu")) {
            case "silu", "swish" -> Activation.SILU;
            case "gelu_new", "gelu_pytorch_tanh", "gelu_fast" -> Activation.GELU;
            default ->
                throw DecoderConfig.notImplemented(
                        hasLearnedPositions() ? "activation_function" : "hidden_act", settings.get("hidden_act"));
        };
        rotary = hasLearnedPositions() ? Optional.empty() : Optional.of(Frequencies.of(settings, headSize));
        halfType = settings.get("dtype")
                        .asText(settings.get("torch_dtype").asText())
                        .equals("float16")
                ? Formats.F16
                : Formats.BF16;
        IntStream.range(0, layers).forEach(this::attention);
    }

    /** Whether a sequence cannot be longer than {@link #positions}. */
    public boolean hasLearnedPositions() {
        return family.names().positions().isPresent();
    }

    public boolean hasSizesOf(Hyperparameters other) {
        return layers == other.layers && hidden == other.hidden && vocabulary == other.vocabulary;
    }

    boolean is(String setting) {
        return settings.is(setting);
    }

    Attention attention(int layer) {
        double scale = settings.get("scale_attn_weights").asBoolean(true) ? 1 / Math.sqrt(headSize) : 1;
        return new Attention(
                keyHeads,
                headSize,
                (float) (is("scale_attn_by_inverse_layer_idx") ? scale / (layer + 1) : scale),
                slides(layer) ? settings.count("sliding_window", Integer.MAX_VALUE) : Integer.MAX_VALUE);
    }

    private boolean slides(int layer) {
        JsonNode type = settings.get("layer_types").path(layer);
        boolean hasWindow = settings.isOfFamily("sliding_window")
                && settings.get("use_sliding_window").asBoolean(true);
        if (!type.isTextual()) {
            return hasWindow
                    && (!settings.isOfFamily("max_window_layers")
                            || layer >= settings.get("max_window_layers").asInt());
        }
        if (!type.asText().equals("full_attention")
                && !(hasWindow && type.asText().equals("sliding_attention"))) {
            throw DecoderConfig.notImplemented("layer_types", type);
        }
        return type.asText().equals("sliding_attention");
    }

    Optional<Experts> experts(int layer) {
        boolean isDense = family.experts().isEmpty()
                || settings.get("mlp_only_layers").valueStream().anyMatch(number -> number.asInt() == layer)
                || (layer + 1) % settings.count("decoder_sparse_step", 1) != 0;
        if (isDense) {
            return Optional.empty();
        }
        Experts experts = new Experts(
                settings.count("num_local_experts"), settings.count("num_experts_per_tok"), is("norm_topk_prob"));
        if (experts.visits > experts.count) {
            throw new BadInputException(
                    "its config sends each token to " + experts.visits + " of " + experts.count + " experts");
        }
        return Optional.of(experts);
    }
}
