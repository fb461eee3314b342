package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The layouts of compressed-tensors: float, int, pack, MXFP4, MXFP8 and NVFP4. */
final class CompressedTensors extends LayerLayout {
    /** The global scale divides. */
    static final String NVFP4 = "nvfp4/tensor-scale=divide";

    private static final String[] FORMATS = {
        "dense",
        "fakequant",
        "float-quantized",
        "int-quantized",
        "naive-quantized",
        "pack-quantized",
        "mxfp4-pack-quantized",
        "mxfp8-quantized",
        "nvfp4-pack-quantized",
        "mixed-precision"
    };

    private final Map<String, JsonNode> byName = new HashMap<>();
    private final Map<ConfigPattern, JsonNode> byPattern = new LinkedHashMap<>();
    // Shapes are not known until the layers are read.
    private final ModelDescription model = new Model(contents.config.model(), Map.of());
    private final Set<JsonNode> all = new LinkedHashSet<>();
    private final SkipList ignored;

    CompressedTensors(Contents contents) {
        super(contents);
        ConfigFields.oneOf(settings, "format", FORMATS);
        ignored = new SkipList(settings, "ignore");
        Map<String, JsonNode> patterns = new TreeMap<>();
        for (JsonNode group : settings.path("config_groups")) {
            ConfigFields.oneOf(group, "format", FORMATS);
            if (group.path("weights").isObject()) {
                all.add(group);
                group.path("targets")
                        .forEach(target ->
                                (target.asText().startsWith("re:") ? patterns : byName).put(target.asText(), group));
            }
        }
        patterns.forEach((target, group) -> byPattern.put(new ConfigPattern(target.substring("re:".length())), group));
    }

    @Override
    public String name() {
        return "compressed-tensors";
    }

    /** As in compressed-tensors, a name outranks a pattern, and a pattern a class. */
    private Optional<JsonNode> groupOf(String module) {
        return Optional.ofNullable(byName.get(module))
                .or(() -> byPattern.entrySet().stream()
                        .filter(target -> target.getKey().matches(module))
                        .map(Map.Entry::getValue)
                        .findFirst())
                .or(() -> Optional.ofNullable(
                        byName.get(model.of(module + ".weight").role() == Role.EMBEDDING ? "Embedding" : "Linear")));
    }

    /** Targets may use the names of a loader, which need not be those of the file. That matters only where groups differ. */
    private Optional<JsonNode> groupOfQuantized(String module) {
        return groupOf(module)
                .or(() -> all.stream()
                        .findFirst()
                        .filter(_ -> all.stream()
                                        .map(group -> group.get("weights"))
                                        .distinct()
                                        .count()
                                == 1));
    }

    @Override
    boolean keepsFloats() {
        return Set.of("dense", "fakequant").contains(settings.path("format").asText())
                || Set.of("initialized", "calibration")
                        .contains(settings.path("quantization_status").asText());
    }

    @Override
    public boolean skips(String module) {
        return ignored.lists(module);
    }

    @Override
    public Claim claim(String module) {
        if (keepsFloats()
                || ignored.listsItOrItsLayers(module)
                || groupOf(module).isEmpty()) {
            return Claim.NONE;
        }
        return byName.containsKey(module) ? Claim.BY_NAME : Claim.LINEAR_LAYERS;
    }

    @Override
    public Optional<Activations> inputs(String module) {
        return groupOfQuantized(module).flatMap(group -> activations(group.path("input_activations")));
    }

    @Override
    public Optional<Activations> cache() {
        return activations(settings.path("kv_cache_scheme"));
    }

    /** Under {@code "dynamic": "local"} the tensor's scale is stored, and only those of the blocks are not. */
    static Optional<Activations> activations(JsonNode arguments) {
        boolean isFp8 = arguments.path("type").asText().equals("float")
                && arguments.path("num_bits").asInt(Byte.SIZE) == Byte.SIZE;
        return Optional.of(new Activations(
                        activationScheme(arguments),
                        isFp8,
                        !arguments.path("dynamic").asText().equals("true")))
                .filter(_ -> arguments.isObject());
    }

    private static String activationScheme(JsonNode arguments) {
        int bits = arguments.path("num_bits").asInt(Byte.SIZE);
        String strategy = arguments.path("strategy").asText("tensor");
        String group = "/group=" + arguments.path("group_size").asInt();
        String blocks = strategy.endsWith("group") ? group : "/" + strategy;
        if (!arguments.path("type").asText().equals("float")) {
            return "int" + bits + blocks + (arguments.path("symmetric").asBoolean(true) ? "" : "/asym");
        }
        if (bits == 4) {
            return (strategy.equals("tensor_group") ? NVFP4 : "mxfp4/scale=even") + group;
        }
        return arguments.path("scale_dtype").asText().endsWith("uint8")
                ? "mxfp8/scale=even/threshold=1.75" + group
                : "e4m3fn" + blocks;
    }

    @Override
    Weight read(Layer layer) {
        JsonNode arguments = groupOfQuantized(layer.module())
                .orElseThrow(
                        () -> new NotReadException("none of the config_groups has the target '" + layer.module() + "'"))
                .get("weights");
        int bits = ConfigFields.number(arguments, "num_bits");
        boolean isFloat = ConfigFields.oneOf(arguments, "type", "int", "float").equals("float");
        String granularity = granularity(arguments);
        if (isFloat && bits == 4) {
            return arguments.path("strategy").asText().equals("tensor_group")
                    ? readFp4(layer, "weight_packed", NVFP4 + "/" + granularity, "weight_global_scale")
                    : readFp4(layer, "weight_packed", "mxfp4/" + granularity, null);
        }
        boolean asymmetric = !arguments.path("symmetric").asBoolean(true);
        String options = granularity + (asymmetric ? "/asym" : "");
        boolean packed = !isFloat && (layer.has("weight_packed") || !layer.has("weight"));
        return packed ? readPacked(layer, arguments, options, bits) : readBytes(layer, arguments, options, isFloat);
    }

    private static String granularity(JsonNode arguments) {
        int group = arguments.path("group_size").asInt(0);
        String strategy = arguments.hasNonNull("strategy")
                ? ConfigFields.oneOf(arguments, "strategy", "tensor", "channel", "group", "tensor_group", "block")
                : group > 0 ? "group" : group < 0 ? "channel" : "tensor";
        return switch (strategy) {
            case "tensor" -> "tensor";
            case "channel" -> "row";
            case "block" -> ConfigFields.block(arguments.path("block_structure"));
            default -> "group=" + ConfigFields.number(arguments, "group_size");
        };
    }

    /** One code to a byte. Integers of fewer bits are stored so too, and are read as the int8 values that they are. */
    private Weight readBytes(Layer layer, JsonNode arguments, String options, boolean isFloat) {
        StoredTensor codes = isFloat
                ? layer.take("weight", DType.F8_E4M3, DType.F8_E4M3FNUZ, DType.F8_E5M2, DType.F8_E5M2FNUZ)
                : layer.take("weight", DType.I8);
        StoredTensor multipliers = layer.take("weight_scale");
        Scheme scheme = scheme(codes.format().orElseThrow(), options, multipliers);
        long[] shape = codes.shape();
        Layer.requireGrid(multipliers, scheme, shape);
        StoredTensor zeros = zeroPoints(layer, scheme);
        if (zeros != null) {
            Layer.requireGrid(zeros, scheme, shape);
        }
        StoredTensor index = groupIndex(layer, arguments, shape);
        return layer.finish(shape, scheme, _ -> {
            Scales scales = PackedWords.withGroupIndex(Scales.of(multipliers.tensor()), index, scheme);
            return QuantizedTensor.of(
                    scheme, codes.tensor(), zeros == null ? scales : scales.withZeroPoints(zeros.tensor()));
        });
    }

    /** Codes and zero points are both stored with 2^(bits - 1) added, which cancels where there are both. */
    private Weight readPacked(Layer layer, JsonNode arguments, String options, int bits) {
        StoredTensor words = layer.take("weight_packed", DType.I32);
        StoredTensor multipliers = layer.take("weight_scale");
        long[] shape = storedShape(layer.take("weight_shape", DType.I64, DType.I32), words);
        Format format = options.endsWith("/asym") ? IntFormat.unsigned(bits) : IntFormat.biased(bits, 1 << (bits - 1));
        Scheme scheme = scheme(format, options, multipliers);
        Layer.requireGrid(multipliers, scheme, shape);
        Packer packer = Packer.of(words, shape, bits);
        StoredTensor zeros = zeroPoints(layer, scheme);
        long[] grid = scheme.grid(shape).shape();
        boolean zerosArePacked = zeros != null && zeros.dtype() == DType.I32;
        if (zeros != null) {
            Layer.requireShape(
                    zeros,
                    scheme,
                    zerosArePacked
                            ? Shapes.withLength(grid, grid.length - 2, packer.words(grid[grid.length - 2]))
                            : grid);
        }
        StoredTensor index = groupIndex(layer, arguments, shape);
        return layer.finish(shape, scheme, memory -> {
            Scales scales = PackedWords.withGroupIndex(Scales.of(multipliers.tensor()), index, scheme);
            if (zeros != null) {
                scales = scales.withZeroPoints(packer.zeroPoints(zeros, grid, zerosArePacked, memory));
            }
            return QuantizedTensor.of(scheme, packer.codes(format, words.data(), shape, memory), scales);
        });
    }

    private static long[] storedShape(StoredTensor lengths, StoredTensor words) {
        Layer.requireShape(lengths, "the weight's rank", Math.max(words.shape().length, 2));
        Tensor values = lengths.tensor();
        long[] shape = LongStream.range(0, values.size())
                .map(axis -> (long) values.get(axis))
                .toArray();
        if (Shapes.size(shape) > words.data().byteSize() * Byte.SIZE) {
            throw new BadInputException(
                    "its weight_shape is " + Arrays.toString(shape) + ", which " + words.slot() + " cannot hold");
        }
        return shape;
    }

    /** Older releases save zero points for symmetric weights too. */
    private static @Nullable StoredTensor zeroPoints(Layer layer, Scheme scheme) {
        if (scheme.zeroPointFormat().isPresent()) {
            return layer.take("weight_zero_point");
        }
        if (layer.has("weight_zero_point")) {
            if (!layer.take("weight_zero_point").isAllZero()) {
                throw new BadInputException("the config calls it symmetric, but its weight_zero_point is not zero");
            }
        }
        return null;
    }

    private static @Nullable StoredTensor groupIndex(Layer layer, JsonNode arguments, long[] shape) {
        if (!layer.has("weight_g_idx")
                && !Set.of("group", "dynamic", "true")
                        .contains(arguments.path("actorder").asText())) {
            return null;
        }
        StoredTensor index = layer.take("weight_g_idx", DType.I32, DType.I64);
        Layer.requireShape(index, "one group for each column", Shapes.columns(shape));
        Tensor groups = index.tensor();
        // -1 marks an index that was never set.
        return LongStream.range(0, groups.size()).anyMatch(column -> groups.get(column) == -1) ? null : index;
    }

    /**
     * How fields lie in words. Current releases write a bit stream, and older ones never let a field span two words.
     * That differs where the width does not divide 32, and shows in the number of words.
     */
    private record Packer(int bits, boolean isStream) {
        static Packer of(StoredTensor words, long[] shape, int bits) {
            long columns = Shapes.columns(shape);
            Packer stream = new Packer(bits, true);
            Packer older = new Packer(bits, false);
            boolean differ = Integer.SIZE % bits != 0 && columns > Integer.SIZE / bits;
            if (differ && stream.words(columns) == older.words(columns)) {
                throw new NotReadException("rows of " + columns + " codes of " + bits
                        + " bits are too short to tell the two packings of compressed-tensors apart");
            }
            Packer packer = differ && Shapes.columns(words.shape()) == older.words(columns) ? older : stream;
            Layer.requireShape(
                    words,
                    "the weight_shape " + Arrays.toString(shape) + " at " + bits + " bits",
                    Shapes.withLength(shape, shape.length - 1, packer.words(columns)));
            return packer;
        }

        long words(long fields) {
            return isStream ? PackedWords.count(fields, bits) : Math.ceilDiv(fields, Integer.SIZE / bits);
        }

        int field(MemorySegment words, long first, long stride, long index) {
            int perWord = Integer.SIZE / bits;
            return isStream
                    ? PackedWords.field(words, first, stride, index, bits)
                    : PackedWords.field(words, first + index / perWord * stride, 0, index % perWord, bits);
        }

        Tensor codes(Format format, MemorySegment words, long[] shape, SegmentAllocator memory) {
            if (isStream) {
                return PackedWords.rows(format, words, shape, memory);
            }
            long perRow = words(Shapes.columns(shape));
            return PackedWords.gather(
                            format,
                            Shapes.rows(shape),
                            Shapes.columns(shape),
                            memory,
                            (row, column) -> field(words, row * perRow, 1, column))
                    .reshape(shape);
        }

        /** Packed ones run down the columns of each matrix. */
        Tensor zeroPoints(StoredTensor zeros, long[] grid, boolean packed, SegmentAllocator memory) {
            long height = grid[grid.length - 2];
            long width = Shapes.columns(grid);
            Tensor plain = zeros.tensor();
            return PackedWords.gather(
                            Formats.UINT8,
                            Shapes.rows(grid),
                            width,
                            memory,
                            (row, column) -> packed
                                    ? field(
                                            zeros.data(),
                                            row / height * words(height) * width + column,
                                            width,
                                            row % height)
                                    : (int) plain.get(row * width + column) + (1 << (bits - 1)))
                    .reshape(grid);
        }
    }
}
