package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.writers.BlockFp8Writer;
import dev.fewbits.checkpoints.internal.writers.CompressedTensorsWriter;
import dev.fewbits.checkpoints.internal.writers.LayoutWriter;
import dev.fewbits.checkpoints.internal.writers.QuarkWriter;
import dev.fewbits.formats.BadInputException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The table of layouts. It finds the one that a checkpoint follows, and refuses by name what would change the meaning of its weights. */
public final class Layouts {
    /**
     * @param methods what a config's {@code quant_method} calls the layout, the usual name first
     * @param outputs what {@code --layout} calls it, likewise
     * @param writer is told whether activations are dynamic
     */
    private record Row(
            List<String> methods,
            Function<Contents, Layout> reader,
            List<String> outputs,
            @Nullable Function<Boolean, LayoutWriter> writer) {
        Row(Function<Contents, Layout> reader, String... methods) {
            this(List.of(methods), reader, List.of(), null);
        }

        Row writtenBy(Function<Boolean, LayoutWriter> writer, String... outputs) {
            return new Row(methods, reader, List.of(outputs), writer);
        }
    }

    private static final List<Row> TABLE = List.of(
            new Row(AutoRound::new, "auto-round", "auto_round", "intel/auto-round"),
            new Row(Awq::new, "awq"),
            new Row(CompressedTensors::new, "compressed-tensors", "sparseml")
                    .writtenBy(CompressedTensorsWriter::new, "compressed-tensors"),
            new Row(Fp8::new, "fp8").writtenBy(_ -> new BlockFp8Writer(), "block-fp8", "fp8-block", "fp8", "deepseek"),
            new Row(GptqLayout::new, "gptq"),
            new Row(Mistral::of, "mistral"),
            new Row(ModelOpt::new, "modelopt", "modelopt_fp4", "modelopt_mxfp8", "modelopt_mixed"),
            new Row(GptOss::new, "mxfp4"),
            new Row(Quark::new, "quark").writtenBy(QuarkWriter::new, "quark"));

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
        return TABLE.stream()
                .filter(row -> row.methods.contains(method))
                .findFirst()
                .orElseThrow(() -> ConfigFields.unknown(
                        "quant_method",
                        method,
                        TABLE.stream().map(row -> row.methods.getFirst()).toList()))
                .reader
                .apply(contents);
    }

    /** The writer of another project's layout. */
    public static LayoutWriter writer(String name, boolean dynamicActivations) {
        for (Row row : TABLE) {
            if (row.writer != null
                    && row.outputs.contains(name.toLowerCase(Locale.ROOT).replace('_', '-'))) {
                return row.writer.apply(dynamicActivations);
            }
        }
        throw new BadInputException("unknown layout '" + name + "': use one of fewbits, "
                + TABLE.stream().flatMap(row -> row.outputs.stream().limit(1)).collect(Collectors.joining(", ")));
    }

    private static String method(JsonNode settings) {
        if (settings.hasNonNull("quant_method")) {
            return ConfigFields.word(settings.path("quant_method")).toLowerCase(Locale.ROOT);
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
            if (CHANGES_MEANING.matcher(setting.getKey()).find() && ConfigFields.isSet(setting.getValue()) && !dense) {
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
