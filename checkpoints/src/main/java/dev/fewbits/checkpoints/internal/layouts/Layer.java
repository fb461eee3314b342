package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The stored tensors of one layer, which a convention takes one by one. Whatever it leaves must be known to be harmless. */
public final class Layer {
    /** The scales of a layer's activations. They belong to its quantization, but not to its weight. */
    public static final Set<String> ACTIVATION_SCALES = Set.of("input_scale", "output_scale", "activation_scale");
    /** The scales of an FP8 attention cache. */
    public static final Set<String> CACHE_SCALES = Set.of("k_scale", "v_scale", "kv_scale", "q_scale", "prob_scale");

    private static final Set<String> OTHER_ACTIVATION_PARTS =
            Set.of("input_zero_point", "output_zero_point", "input_global_scale");

    private final Contents contents;
    private final String prefix;
    private final String weight;
    private final List<StoredTensor> members;
    private final Set<StoredTensor> taken = new LinkedHashSet<>();

    /** A layer of the {@code members}, whose names start with {@code prefix} and whose weight is called {@code weight}. */
    Layer(Contents contents, String prefix, String weight, List<StoredTensor> members) {
        this.contents = contents;
        this.prefix = prefix;
        this.weight = weight;
        this.members = members;
    }

    /** The module's name, as configs have it. */
    String module() {
        return prefix.isEmpty() ? "" : prefix.substring(0, prefix.length() - 1);
    }

    /** The last part of the weight's name. */
    public String weight() {
        return weight;
    }

    Optional<StoredTensor> peek(String part) {
        return contents.find(prefix + part);
    }

    boolean has(String part) {
        return peek(part).isPresent();
    }

    /** Takes a part, which must have one of the types if any are given. The codes are taken first and the scales second. */
    StoredTensor take(String part, DType... types) {
        StoredTensor tensor = contents.require(prefix + part);
        if (types.length > 0 && !List.of(types).contains(tensor.dtype())) {
            throw new BadInputException("'" + tensor.name() + "' is " + tensor.slot() + ", but must be "
                    + (types.length > 1 ? "one of " + List.of(types) : types[0]));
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
    public Weight entry(long[] shape, Scheme scheme, Function<SegmentAllocator, QuantizedTensor> loader) {
        for (StoredTensor member : members) {
            String part = Names.partOf(member.name());
            if (ACTIVATION_SCALES.contains(part) || OTHER_ACTIVATION_PARTS.contains(part)) {
                taken.add(member);
            } else if (!taken.contains(member) && changesMeaning(part)) {
                throw new BadInputException("the layer also has '" + member.name()
                        + "', which fewbits does not know and which may change what the weight means");
            }
        }
        return Weight.ofCodes(prefix + weight, shape, scheme, List.copyOf(taken), loader);
    }

    /** Tensors without a layer's name may be unrelated, as the operands in a kernel's dump are. */
    private boolean changesMeaning(String part) {
        return prefix.isEmpty()
                ? part.startsWith(weight + "_")
                : !part.endsWith("bias") && !CACHE_SCALES.contains(part);
    }

    Weight broken(BadInputException cause) {
        members.stream()
                .filter(member -> changesMeaningOrIsWeight(Names.partOf(member.name())))
                .forEach(taken::add);
        return Weight.broken(prefix + weight, taken.isEmpty() ? members : List.copyOf(taken), cause);
    }

    private boolean changesMeaningOrIsWeight(String part) {
        return part.equals(weight) || changesMeaning(part);
    }
}
