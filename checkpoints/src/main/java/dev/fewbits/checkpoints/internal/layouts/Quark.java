package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** AMD Quark's export: FP8, MX, NVFP4, int4 and int8, with settings for each layer. */
final class Quark extends LayerLayout {
    private static final Map<String, Format> SMALL_FLOATS =
            Map.of("fp4", Formats.E2M1, "fp6_e2m3", Formats.E2M3, "fp6_e3m2", Formats.E3M2);
    private static final Map<String, Format> INTEGERS =
            Map.of("int4", Formats.INT4, "uint4", Formats.UINT4, "int8", Formats.INT8, "uint8", Formats.UINT8);
    private static final String[] TYPES = {
        "fp8_e4m3",
        "fp8_e5m2",
        "fp8_e4m3fnuz",
        "fp8_e5m2fnuz",
        "fp4",
        "fp6_e2m3",
        "fp6_e3m2",
        "int4",
        "uint4",
        "int8",
        "uint8"
    };

    private final SkipList excluded;
    private final LayerSettings overrides;
    private final LayerSettings ofCache;
    private final boolean isFake;

    Quark(Contents contents) {
        super(contents);
        excluded = new SkipList(settings, "exclude");
        overrides = LayerSettings.byWildcards(settings.path("layer_quant_config"));
        ofCache = LayerSettings.byWildcards(settings.path("kv_cache_quant_config"));
        isFake = ConfigFields.oneOf(settings.path("export"), "weight_format", "real_quantized", "fake_quantized")
                .startsWith("fake");
        for (String algorithm : settings.path("algo_config").findValuesAsText("name")) {
            if (algorithm.matches("(?i).*(rot|svd).*")) {
                throw new NotReadException(
                        "its algo_config has '" + algorithm + "', which changes what the weights mean");
            }
        }
    }

    @Override
    public String name() {
        return "quark";
    }

    @Override
    boolean keepsFloats() {
        return isFake;
    }

    static Nibbles nibbles(JsonNode export) {
        return ConfigFields.oneOf(export, "pack_method", "reorder", "order").equals("order")
                ? Nibbles.IN_ORDER
                : Nibbles.INTERLEAVED;
    }

    /** The first pattern that matches outranks the layer's type, and that the global settings. */
    private JsonNode settingsOf(String module) {
        return overrides.find(module).orElseGet(() -> {
            JsonNode ofType = settings.path("layer_type_quant_config").path("Linear");
            return ofType.isObject() ? ofType : settings.path("global_quant_config");
        });
    }

    /** A list of one stage is that stage. */
    private static JsonNode stages(JsonNode spec) {
        return spec.isArray() && spec.size() == 1 ? spec.get(0) : spec;
    }

    @Override
    Weight read(Layer layer) {
        JsonNode spec = stages(settingsOf(layer.module()).path("weight"));
        if (spec.isArray()) {
            return readNvfp4(layer, spec);
        }
        if (!spec.hasNonNull("dtype")) {
            throw new NotReadException("its config has no settings for the weight of '" + layer.module() + "'");
        }
        String type = ConfigFields.oneOf(spec, "dtype", TYPES);
        boolean isE8m0 = ConfigFields.oneOf(spec, "scale_format", "float32", "e8m0", "float16", "bfloat16")
                .equals("e8m0");
        if (INTEGERS.containsKey(type)) {
            return readIntegers(layer, spec, INTEGERS.get(type));
        }
        Tensor codes = SMALL_FLOATS.containsKey(type)
                ? layer.take("weight", DType.U8, DType.F4).as(SMALL_FLOATS.get(type))
                : type.startsWith("fp8_e4m3")
                        ? layer.take("weight", DType.F8_E4M3, DType.F8_E4M3FNUZ).tensor()
                        : layer.take("weight", DType.F8_E5M2, DType.F8_E5M2FNUZ).tensor();
        String part = layer.firstOf(List.of("weight_scale", "weight_scale_inv"));
        StoredTensor scales = isE8m0
                ? layer.take(part, DType.U8, DType.F8_E8M0)
                : layer.take(part, DType.F32, DType.BF16, DType.F16, DType.F8_E8M0);
        String blocks = granularity(spec);
        boolean byExpert = blocks.equals("tensor") && codes.rank() == 3;
        return scaled(
                layer, codes, byExpert ? evidentBlocks(codes.shape(), scales).orElse(blocks) : blocks, scales);
    }

    private static String granularity(JsonNode spec) {
        return switch (ConfigFields.oneOf(spec, "qscheme", "per_tensor", "per_channel", "per_group", "per_block")) {
            case "per_tensor" -> "tensor";
            case "per_block" -> ConfigFields.block(spec.path("block_size"));
            case "per_channel" ->
                ConfigFields.oneOf(spec, "ch_axis", "0", "1", "-1").equals("0") ? "row" : "column";
            default -> {
                ConfigFields.oneOf(spec, "ch_axis", "1", "-1");
                int group = ConfigFields.number(spec, "group_size");
                yield group == -1 ? "row" : "group=" + group;
            }
        };
    }

    /** Of Quark's chains of two stages, this is the one whose second stage quantizes the scales of the first. */
    private Weight readNvfp4(Layer layer, JsonNode stages) {
        List<String> types = stages.findValuesAsText("dtype");
        if (!types.equals(List.of("fp4", "fp8_e4m3"))
                || !stages.get(1).path("is_scale_quant").asBoolean()) {
            throw new NotReadException("its config quantizes the weight in the stages " + types);
        }
        ConfigFields.oneOf(stages.get(1), "qscheme", "per_tensor");
        return readFp4(layer, "weight", "nvfp4/" + granularity(stages.get(0)), "weight_scale_2");
    }

    /** By group, codes, scales and zero points are all stored transposed. Four bits are packed along the stored rows. */
    private Weight readIntegers(Layer layer, JsonNode spec, Format format) {
        ConfigFields.oneOf(spec, "zero_point_type", "int32");
        boolean isPacked = format.bits() < Byte.SIZE;
        boolean transposed = spec.path("qscheme").asText().equals("per_group");
        if ((isPacked || transposed) && !settings.has("export")) {
            throw new NotReadException("its config has no 'export', which says how integers are packed");
        }
        Nibbles order = nibbles(settings.path("export"));
        StoredTensor codes = layer.takeMatrix(
                "weight", isPacked ? DType.I32 : DType.of(format).orElseThrow());
        StoredTensor multipliers = layer.take("weight_scale");
        long[] stored = codes.shape();
        long width = isPacked ? stored[1] * Nibbles.PER_WORD : stored[1];
        // The last word of a row may be part empty.
        long outputs = Shapes.columns(multipliers.shape());
        long[] shape = transposed
                ? new long[] {
                    isPacked && Math.ceilDiv(outputs, Nibbles.PER_WORD) == stored[1] ? outputs : width, stored[0]
                }
                : new long[] {stored[0], width};
        boolean symmetric = format.min() < 0 && spec.path("symmetric").asBoolean(true);
        Scheme scheme = scheme(format, granularity(spec) + (symmetric ? "" : "/asym"), multipliers);
        long[] grid = scheme.grid(shape).shape();
        long[] storedGrid = transposed ? new long[] {grid[1], grid[0]} : new long[] {1, Shapes.size(grid)};
        Layer.requireShape(multipliers, scheme + " on " + Arrays.toString(shape), storedGrid);
        StoredTensor zeros = symmetric && !layer.has("weight_zero_point")
                ? null
                : layer.take(
                        "weight_zero_point",
                        isPacked ? new DType[] {DType.I32} : new DType[] {codes.dtype(), DType.I32});
        long zerosWidth = isPacked ? Math.ceilDiv(storedGrid[1], Nibbles.PER_WORD) : storedGrid[1];
        if (zeros != null && !symmetric) {
            Layer.requireShape(zeros, scheme, storedGrid[0], zerosWidth);
        }
        return layer.finish(shape, scheme, memory -> {
            Scales scales = Scales.of(inOrder(multipliers.tensor(), storedGrid, transposed, grid));
            if (zeros != null && symmetric && !zeros.isAllZero()) {
                throw new BadInputException("the config calls it symmetric, but its weight_zero_point is not zero");
            }
            if (zeros != null && !symmetric) {
                Tensor plain = zeros.tensor();
                Tensor bytes = PackedWords.gather(
                        scheme.zeroPointFormat().orElseThrow(),
                        storedGrid[0],
                        storedGrid[1],
                        memory,
                        (row, column) -> isPacked
                                ? Nibbles.widened(order.at(zeros.data(), zerosWidth, row, column), format)
                                : (int) plain.get(row * zerosWidth + column) & 0xFF);
                scales = scales.withZeroPoints(inOrder(bytes, storedGrid, transposed, grid));
            }
            Tensor values = !isPacked
                    ? inOrder(codes.tensor(), stored, transposed, shape)
                    : transposed
                            ? order.transposed(format, codes.data(), shape, memory)
                            : order.rows(format, codes.data(), shape, memory);
            return QuantizedTensor.of(scheme, values, scales);
        });
    }

    private static Tensor inOrder(Tensor tensor, long[] stored, boolean transposed, long[] shape) {
        return transposed ? tensor.reshape(stored).transpose() : tensor.reshape(shape);
    }

    @Override
    public boolean skips(String module) {
        return excluded.lists(module);
    }

    @Override
    public Claim claim(String module) {
        boolean hasCodes = !isFake
                && settingsOf(module).path("weight").findValuesAsText("dtype").stream()
                        .anyMatch(type -> !type.endsWith("float16"));
        return hasCodes && !excluded.listsItOrItsLayers(module) ? Claim.LINEAR_LAYERS : Claim.NONE;
    }

    @Override
    public Optional<Activations> inputs(String module) {
        return activations(settingsOf(module).path("input_tensors"));
    }

    @Override
    public Optional<Activations> outputs(String module) {
        // An excluded projection still fills a quantized cache.
        return ofCache.find(module)
                .or(() -> Optional.of(settingsOf(module)).filter(_ -> !skips(module)))
                .flatMap(own -> activations(own.path("output_tensors")));
    }

    @Override
    public Optional<Activations> cache() {
        return settings.path("export")
                .path("kv_cache_group")
                .valueStream()
                .findFirst()
                .map(pattern -> outputs(pattern.asText()).orElse(Activations.STATIC_FP8))
                .filter(_ -> !isFake);
    }

    private Optional<Activations> activations(JsonNode spec) {
        List<String> types = spec.findValuesAsText("dtype");
        if (isFake || types.isEmpty() || types.getFirst().endsWith("float16")) {
            return Optional.empty();
        }
        return Optional.of(new Activations(
                activationScheme(stages(spec), types),
                types.getFirst().startsWith("fp8"),
                spec.findValuesAsText("is_dynamic").contains("false")));
    }

    private static String activationScheme(JsonNode spec, List<String> types) {
        if (spec.isArray()) {
            return types.equals(List.of("fp4", "fp8_e4m3"))
                    ? "nvfp4/group=" + spec.get(0).path("group_size").asInt()
                    : "the stages " + types;
        }
        String type = types.getFirst();
        String format = SMALL_FLOATS.containsKey(type)
                ? SMALL_FLOATS.get(type).name()
                : type.replace("fp8_", "").replaceFirst("^e4m3$", "e4m3fn");
        String blocks = switch (spec.path("qscheme").asText()) {
            case "per_tensor" -> "tensor";
            case "per_channel" -> spec.path("is_dynamic").asBoolean() ? "token" : "column";
            case "per_group" -> "group=" + spec.path("group_size").asInt();
            default -> spec.path("qscheme").asText();
        };
        String rule = spec.path("scale_format").asText().equals("e8m0")
                ? "/scale=" + spec.path("scale_calculation_mode").asText("even")
                : INTEGERS.containsKey(type) && !spec.path("symmetric").asBoolean(true) ? "/asym" : "";
        return format + "/" + blocks + rule;
    }
}
