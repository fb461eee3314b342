package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The stored tensors of one layer, which a layout takes one by one. They go by the names of an ordinary layer's parts:
 * for stacked experts, {@code weight} is {@code down_proj} and {@code weight_scale} is {@code down_proj_weight_scale} or
 * {@code down_proj_scale}. {@link Leftovers} sees to whatever is not taken.
 */
final class Layer {
    static final DType[] FP8 = {DType.F8_E4M3, DType.F8_E5M2, DType.F8_E4M3FNUZ, DType.F8_E5M2FNUZ};

    /** The names that multiply a weight. */
    static final List<String> SCALES = List.of("weight_scale", "weight_scale_inv", "scale_weight", "qscale_weight");

    private static final List<String> PARTS = Stream.of(
                    List.of("weight", "weight_packed", "qweight"),
                    SCALES,
                    List.of("scale", "scales", "weight_scale_2", "weight_global_scale"),
                    List.of("qzeros", "g_idx", "weight_zero_point", "weight_shape", "weight_g_idx"))
            .flatMap(List::stream)
            .toList();

    private final Contents contents;
    private final String name;
    private final boolean isStack;
    private final Set<StoredTensor> taken = new LinkedHashSet<>();

    /** The layer of the weight with this name, which for a stack of experts does not end in {@code weight}. */
    Layer(Contents contents, String name) {
        this.contents = contents;
        this.name = name;
        isStack = !Names.partOf(name).equals("weight");
    }

    String name() {
        return name;
    }

    /** The module's name, as configs have it. */
    String module() {
        return name.substring(0, Math.max(name.lastIndexOf('.'), 0));
    }

    private String nameOf(String part) {
        if (!isStack) {
            return Names.prefixOf(name) + part;
        }
        String shorter = part.startsWith("weight") ? name + part.substring("weight".length()) : "";
        return contents.find(shorter).isPresent() ? shorter : name + "_" + part;
    }

    Optional<StoredTensor> peek(String part) {
        return contents.find(nameOf(part));
    }

    boolean has(String part) {
        return peek(part).isPresent();
    }

    boolean hasType(String part, DType... types) {
        return peek(part)
                .filter(tensor -> List.of(types).contains(tensor.dtype()))
                .isPresent();
    }

    /** The first of these parts that is there, or else the first. */
    String firstOf(List<String> parts) {
        return parts.stream().filter(this::has).findFirst().orElse(parts.getFirst());
    }

    /** Takes a part, which must have one of the types if any are given. The codes are taken first and the scales second. */
    StoredTensor take(String part, DType... types) {
        StoredTensor tensor = peek(part).orElseThrow(() -> DamagedException.missing(contents, nameOf(part)));
        if (types.length > 0 && !List.of(types).contains(tensor.dtype())) {
            String message = "'" + tensor.name() + "' is " + tensor.slot() + ", where the config calls for "
                    + (types.length > 1 ? "one of " + List.of(types) : types[0]);
            // Integers may hold anything, packed in a way that a newer release has learnt.
            throw tensor.dtype().format instanceof FloatFormat
                    ? new BadInputException(message)
                    : new NotReadException(message);
        }
        taken.add(tensor);
        return tensor;
    }

    StoredTensor takeMatrix(String part, DType... types) {
        StoredTensor tensor = take(part, types);
        if (tensor.shape().length != 2) {
            throw new BadInputException("'" + tensor.name() + "' is " + tensor.slot() + ", but must be a matrix");
        }
        return tensor;
    }

    float takeNumber(String part) {
        StoredTensor tensor = take(part, DType.F32, DType.BF16, DType.F16);
        requireShape(tensor, "one number", 1);
        return (float) tensor.tensor().get(0);
    }

    /** Axes of length 1 do not count, since they move no element. */
    static void requireShape(StoredTensor tensor, Object cause, long... shape) {
        if (!Shapes.equalApartFromOnes(tensor.shape(), shape)) {
            throw new BadInputException("'" + tensor.name() + "' has the shape " + Arrays.toString(tensor.shape())
                    + ", but " + cause + " needs " + Arrays.toString(shape));
        }
    }

    static void requireGrid(StoredTensor perBlock, Scheme scheme, long[] shape) {
        long[] grid = scheme.grid(shape).shape();
        if (!Shapes.equalApartFromOnes(perBlock.shape(), grid)) {
            requireShape(perBlock, scheme + " on " + Arrays.toString(shape), grid);
        }
    }

    /** Finishes the layer's weight. */
    Weight finish(long[] shape, Scheme scheme, Function<SegmentAllocator, QuantizedTensor> loader) {
        Map<String, StoredTensor> activations = takeActivationParts();
        return Weight.ofCodes(name, shape, scheme, List.copyOf(taken), loader).withActivationParts(activations);
    }

    Weight broken(BadInputException cause) {
        PARTS.forEach(part -> peek(part).ifPresent(taken::add));
        Map<String, StoredTensor> activations = takeActivationParts();
        return Weight.broken(name, List.copyOf(taken), cause).withActivationParts(activations);
    }

    private Map<String, StoredTensor> takeActivationParts() {
        Map<String, StoredTensor> found = new LinkedHashMap<>();
        ActivationScales.PARTS_OF_LAYER.forEach(part -> peek(part).ifPresent(tensor -> found.put(part, tensor)));
        taken.addAll(found.values());
        return found;
    }
}
