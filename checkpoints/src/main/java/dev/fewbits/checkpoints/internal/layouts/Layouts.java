package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.formats.BadInputException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells which convention a checkpoint follows, and refuses by name what would change the meaning of its weights. */
public final class Layouts {
    private static final Pattern CHANGES_MEANING = Pattern.compile("(?i)rotat|transform_|^transforms?$|hadamard|spars");

    private static final Pattern WHOLE_NUMBER = Pattern.compile("-?\\d{1,9}");

    private Layouts() {}

    public static Layout of(Contents contents) {
        if (contents.metadata().containsKey(StoredLayout.VERSION_KEY)) {
            return new StoredLayout(contents);
        }
        JsonNode settings = contents.config.quantization();
        try {
            requireNoTransform(settings);
            String method = method(settings);
            return switch (method) {
                case "" -> GptOss.isIn(contents) ? new GptOss(contents) : new ScaledWeights(contents, "inferred");
                case "compressed-tensors", "sparseml" -> new CompressedTensors(contents);
                case "fp8", "modelopt" -> new ScaledWeights(contents, method);
                case "mxfp4" -> new GptOss(contents);
                case "gptq" -> new Gptq(contents);
                case "awq" -> new Awq(contents);
                default ->
                    throw unknown(
                            "quant_method",
                            method,
                            List.of("compressed-tensors", "fp8", "modelopt", "mxfp4", "gptq", "awq"));
            };
        } catch (BadInputException e) {
            throw new BadInputException(
                    "cannot read " + contents.label() + ": " + e.getMessage()
                            + ". Export its weights as floats with the library that wrote it",
                    e);
        }
    }

    private static String method(JsonNode settings) {
        if (settings.hasNonNull("quant_method") || settings.isEmpty()) {
            return word(settings.path("quant_method")).toLowerCase(Locale.ROOT);
        }
        return settings.has("quant_algo") ? "modelopt" : "(none)";
    }

    private static void requireNoTransform(JsonNode settings) {
        for (Map.Entry<String, JsonNode> setting : settings.properties()) {
            // Sparse weights that are stored with their zeros read as any others.
            boolean dense = setting.getValue().path("format").asText().equals("dense");
            if (CHANGES_MEANING.matcher(setting.getKey()).find() && isSet(setting.getValue()) && !dense) {
                String value = setting.getValue()
                        .path("format")
                        .asText(setting.getValue().asText());
                throw new BadInputException(
                        "its config has " + setting.getKey() + (value.isEmpty() ? "" : " '" + value + "'")
                                + ", a rotation or sparsity that changes what the weights mean, and fewbits does not undo it");
            }
        }
    }

    private static boolean isSet(JsonNode value) {
        return value.isContainerNode()
                ? value.valueStream().anyMatch(Layouts::isSet)
                : !Set.of("", "null", "false", "none").contains(value.asText());
    }

    static BadInputException unknown(String setting, String value, Collection<String> known) {
        return new BadInputException("its config has the " + setting + " '" + value + "', and fewbits reads " + known);
    }

    /** A setting that must be one of a few words, or is taken as the first of them if it is absent. */
    static String oneOf(JsonNode settings, String setting, String... known) {
        String value = settings.hasNonNull(setting) ? word(settings.get(setting)) : known[0];
        return Arrays.stream(known)
                .filter(value::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> unknown(setting, value, List.of(known)));
    }

    /** A whole number that the config must state, under one of these names. */
    static int number(JsonNode settings, String... names) {
        return Arrays.stream(names)
                .map(name -> word(settings.path(name)))
                .filter(WHOLE_NUMBER.asMatchPredicate())
                .findFirst()
                .map(Integer::parseInt)
                .orElseThrow(() -> new BadInputException("its config gives no whole number as " + names[0]));
    }

    /** Python's loaders take 4.0 and "4" for 4. */
    private static String word(JsonNode value) {
        String text = value.asText().strip();
        return text.endsWith(".0") ? text.substring(0, text.length() - 2) : text;
    }

    /** The granularity {@code block=RxC} from a config's pair of numbers. */
    static String block(JsonNode size) {
        Matcher pair =
                Pattern.compile("\\[?(\\d+)[,x](\\d+)]?").matcher(size.isTextual() ? size.asText() : size.toString());
        if (!pair.matches()) {
            throw new BadInputException("its config gives the block size '" + size + "', which is no pair of numbers");
        }
        return "block=" + pair.group(1) + "x" + pair.group(2);
    }

    /** Whether the name is that of a part which means nothing without a config. */
    public static boolean needsConfig(String name) {
        return Stream.of("qweight", "weight_packed", "weight_scale", "_scale_inv")
                .anyMatch(name::endsWith);
    }
}
