package dev.fewbits.models;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A scheme for each tensor, from the file that {@code analyze --budget} writes or a person has edited.
 *
 * @param transposed the weights stored as [in, out], if the file says
 */
public record Plan(String label, Map<String, Scheme> schemes, Optional<Set<String>> transposed) {
    public static final int VERSION = 1;

    private static final String EXAMPLE = "{\"tensors\": {\"NAME\": \"mxfp4\"}}";

    public static Plan read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            JsonNode root = JsonMapper.builder()
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .enable(
                            JsonReadFeature.ALLOW_TRAILING_COMMA,
                            JsonReadFeature.ALLOW_JAVA_COMMENTS,
                            JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                    .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                    .build()
                    .readTree(in);
            // The whole output of analyze --json will do as well.
            return of(file, root.has("plan") ? root.get("plan") : root);
        } catch (JsonProcessingException e) {
            String line =
                    e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr();
            throw new BadInputException(
                    "the plan " + file + " is broken" + line + " ("
                            + e.getOriginalMessage().replaceAll("(?s)( \\(|: was |: expected |: enable ).*", "")
                            + "): it is JSON such as " + EXAMPLE,
                    e);
        } catch (NoSuchFileException e) {
            throw new BadInputException(
                    "there is no plan " + file + ": 'fewbits analyze --budget BITS --plan FILE' writes one", e);
        } catch (IOException e) {
            throw new BadInputException("cannot read the plan " + file + ": " + e.getMessage(), e);
        }
    }

    private static Plan of(Path file, JsonNode plan) {
        if (plan.has("version") && plan.get("version").asInt() != VERSION) {
            throw new BadInputException("the plan " + file + " has version " + plan.get("version")
                    + ", and this fewbits reads version " + VERSION + ": update fewbits, or make the plan again");
        }
        JsonNode tensors = plan.path("tensors");
        if (!tensors.isObject() || tensors.isEmpty()) {
            throw new BadInputException("the plan " + file + " names no tensors: it is JSON such as " + EXAMPLE);
        }
        Map<String, Scheme> schemes = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> tensor : tensors.properties()) {
            JsonNode text = tensor.getValue();
            try {
                schemes.put(
                        tensor.getKey(),
                        dynamicScheme(text.isTextual() ? text.asText().strip() : text.toString()));
            } catch (BadInputException e) {
                throw new BadInputException("'" + tensor.getKey() + "' in the plan " + file + ": " + e.getMessage(), e);
            }
        }
        JsonNode transposed = plan.path("transposed");
        if (!transposed.isMissingNode()
                && !(transposed.isArray() && transposed.valueStream().allMatch(JsonNode::isTextual))) {
            throw new BadInputException("\"transposed\" in the plan " + file + " is no list of names: mend or drop it");
        }
        return new Plan(
                file.toString(),
                schemes,
                Optional.of(transposed)
                        .filter(JsonNode::isArray)
                        .map(names -> names.valueStream().map(JsonNode::asText).collect(Collectors.toSet())));
    }

    /** The plan's tensors, as far as the patterns allow. */
    TensorSelection select(Checkpoint source, TensorFilter options) {
        for (String name : Stream.concat(schemes.keySet().stream(), transposed.orElse(Set.of()).stream())
                .toList()) {
            try {
                source.entry(name);
            } catch (BadInputException e) {
                throw new BadInputException(
                        "the plan " + label + " is for other tensors; make one from this source. " + e.getMessage(), e);
            }
        }
        TensorSelection selection = options.select(source, Optional.of(schemes.keySet()));
        return transposed
                .filter(_ -> !options.hasInOut())
                .map(names -> selection.withTransposed(names::contains))
                .orElse(selection);
    }

    Scheme schemeOf(String tensor) {
        return Objects.requireNonNull(schemes.get(tensor), tensor);
    }

    /** Parses a scheme that finds its own scales. */
    public static Scheme dynamicScheme(String text) {
        Scheme scheme = Scheme.parse(text);
        if (scheme.scaleRule().method() == ScaleRule.Method.GIVEN) {
            throw new BadInputException("the scheme '" + text
                    + "' needs given scales, and here they are found from the data: drop scale=given");
        }
        return scheme;
    }
}
