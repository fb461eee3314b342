package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The table of layouts. It finds the one that a checkpoint follows, and refuses by name what would change the meaning of its weights. */
public final class Layouts {
    /** The layouts that a config names, by its {@code quant_method}. */
    private static final Map<String, Function<Contents, Layout>> BY_METHOD = new TreeMap<>(Map.of(
            "auto-round", AutoRound::new,
            "awq", Awq::new,
            "compressed-tensors", CompressedTensors::new,
            "fp8", Fp8::new,
            "gptq", Gptq::new,
            "mistral", Mistral::of,
            "modelopt", ModelOpt::new,
            "mxfp4", GptOss::new,
            "quark", Quark::new));

    private static final Map<String, String> OTHER_NAMES = Map.of(
            "sparseml", "compressed-tensors",
            "intel/auto-round", "auto-round",
            "auto_round", "auto-round",
            "modelopt_fp4", "modelopt",
            "modelopt_mxfp8", "modelopt",
            "modelopt_mixed", "modelopt");

    private static final Pattern CHANGES_MEANING = Pattern.compile(
            "(?i)rotat|transform_|^transforms?$|hadamard|spars|quarot|spinquant|swizzl|shuffl|interleav|nibble|layout");

    private Layouts() {}

    static Layout of(Contents contents) {
        if (contents.metadata().containsKey(StoredLayout.VERSION_KEY)) {
            return new StoredLayout(contents);
        }
        JsonNode settings = contents.config.quantization();
        if (ComfyUi.isIn(contents)) {
            return new ComfyUi(contents);
        }
        if (settings.isEmpty()) {
            return GptOss.isIn(contents) ? new GptOss(contents) : new Inferred(contents);
        }
        requireNoTransform(settings);
        String method = method(settings);
        Function<Contents, Layout> layout = BY_METHOD.get(OTHER_NAMES.getOrDefault(method, method));
        if (layout == null) {
            throw Settings.unknown("quant_method", method, BY_METHOD.keySet());
        }
        return layout.apply(contents);
    }

    private static String method(JsonNode settings) {
        if (settings.hasNonNull("quant_method")) {
            return Settings.word(settings.path("quant_method")).toLowerCase(Locale.ROOT);
        }
        if (settings.has("quant_algo") || settings.has("qformat_weight")) {
            return settings.has("quant_algo") ? "modelopt" : "mistral";
        }
        throw new NotReadException("its config has the quantization settings "
                + settings.propertyStream().map(Map.Entry::getKey).limit(8).toList() + ", and no quant_method");
    }

    private static void requireNoTransform(JsonNode settings) {
        for (Map.Entry<String, JsonNode> setting : settings.properties()) {
            // Sparse weights that are stored with their zeros read as any others.
            boolean dense = setting.getValue().path("format").asText().equals("dense");
            if (CHANGES_MEANING.matcher(setting.getKey()).find() && Settings.isSet(setting.getValue()) && !dense) {
                String value = setting.getValue()
                        .path("format")
                        .asText(setting.getValue().asText());
                throw new NotReadException(
                        "its config has " + setting.getKey() + (value.isEmpty() ? "" : " '" + value + "'")
                                + ", a rotation, reordering or sparsity that changes what the weights mean");
            }
        }
    }

    /** Whether a tensor is a part of a layer that means nothing without a config. */
    public static boolean needsConfig(StoredTensor tensor) {
        return Stream.of("qweight", "weight_packed", "weight_scale", "_scale_inv")
                        .anyMatch(tensor.name()::endsWith)
                || (tensor.name().endsWith(".weight") && !tensor.dtype().isWideFloat());
    }
}
