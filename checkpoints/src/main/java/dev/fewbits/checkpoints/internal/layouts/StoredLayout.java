package dev.fewbits.checkpoints.internal.layouts;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Limits;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The layout that fewbits itself stores quantized tensors in, in both directions. docs/reference/stored-layout.md defines it. */
public final class StoredLayout implements Layout {
    public static final String PREFIX = Contents.OWN_METADATA;
    public static final String VERSION_KEY = PREFIX + "layout_version";
    public static final String SCHEME_KEY = PREFIX + "scheme.";
    static final String SCALE = "_scale";
    public static final String TENSOR_SCALE = "_tensor_scale";
    public static final String GROUP_INDEX = "_group_index";

    private static final String VERSION = "1";
    private static final String SHAPE_KEY = PREFIX + "shape.";
    private static final String UNFLATTENED_KEY = PREFIX + "unflattened.";
    private static final String ZERO_POINT = "_zero_point";
    private static final Pattern SHAPE = Pattern.compile("\\[([0-9, ]{0,1000})]");

    private final Contents contents;
    private final Map<String, Scheme> schemes = new HashMap<>();

    StoredLayout(Contents contents) {
        this.contents = contents;
        String version = contents.metadata().getOrDefault(VERSION_KEY, VERSION);
        if (!version.equals(VERSION)) {
            throw new BadInputException(contents.label() + " is in stored layout version " + version
                    + ", and this release reads version " + VERSION + ": update fewbits");
        }
    }

    @Override
    public String name() {
        return "fewbits";
    }

    @Override
    public List<Weight> quantizedWeights() {
        List<Weight> entries = new ArrayList<>();
        contents.metadata().forEach((key, scheme) -> {
            if (key.startsWith(SCHEME_KEY)) {
                String name = key.substring(SCHEME_KEY.length());
                contents.find(name)
                        .ifPresentOrElse(
                                codes -> entries.add(read(codes, scheme)),
                                () -> contents.missing()
                                        .put(name, "its metadata lists the tensor '" + name + "', which is not there"));
            }
        });
        return entries;
    }

    private Weight read(StoredTensor codes, String schemeText) {
        String name = codes.name();
        try {
            Scheme scheme = schemes.computeIfAbsent(schemeText, Scheme::parse);
            long[] shape = parseShape(contents.metadata().getOrDefault(SHAPE_KEY + name, ""));
            List<StoredTensor> parts = new ArrayList<>();
            for (Slot slot :
                    slots(name, scheme, shape, contents.find(name + GROUP_INDEX).isPresent())) {
                StoredTensor part =
                        contents.find(slot.name()).orElseThrow(() -> DamagedException.missing(contents, slot.name()));
                // Tools that know no e8m0 save its bytes as U8.
                boolean sameType =
                        part.dtype() == slot.dtype() || (slot.dtype() == DType.F8_E8M0 && part.dtype() == DType.U8);
                if (!sameType || !Shapes.equalApartFromOnes(part.shape(), slot.shape())) {
                    throw new BadInputException("'" + slot.name() + "' is " + part.slot() + ", but " + scheme
                            + " on the shape " + Arrays.toString(shape) + " needs " + slot);
                }
                parts.add(part);
            }
            Weight weight = Weight.ofCodes(
                    name,
                    shape,
                    scheme,
                    parts,
                    _ -> QuantizedTensor.of(
                            scheme, Tensor.of(scheme.format(), codes.data(), shape), scales(name, scheme)));
            String unflattened = contents.metadata().get(UNFLATTENED_KEY + name);
            if (unflattened == null) {
                return weight;
            }
            long[] own = parseShape(unflattened);
            if (!Arrays.equals(InputAxis.ALL_BUT_FIRST.matrixShape(own), shape)) {
                throw new BadInputException("its metadata gives the shape " + unflattened
                        + ", which does not flatten to " + Arrays.toString(shape));
            }
            return weight.unflattened(own);
        } catch (BadInputException e) {
            return Weight.broken(name, List.of(codes), e);
        }
    }

    private Scales scales(String name, Scheme scheme) {
        Scales scales = Scales.of(contents.require(name + SCALE).tensor());
        if (scheme.zeroPointFormat().isPresent()) {
            scales = scales.withZeroPoints(contents.require(name + ZERO_POINT).tensor());
        }
        if (scheme.scaleRule().isTwoLevel()) {
            scales = scales.withTensorScale(
                    (float) contents.require(name + TENSOR_SCALE).tensor().get(0));
        }
        Optional<StoredTensor> index = contents.find(name + GROUP_INDEX);
        return index.isEmpty()
                ? scales
                : scales.withGroupIndex(index.get().data().toArray(JAVA_INT_UNALIGNED));
    }

    private static long[] parseShape(String text) {
        Matcher list = SHAPE.matcher(text);
        List<String> lengths = !list.matches()
                ? List.of("")
                : list.group(1).isBlank() ? List.of() : List.of(list.group(1).split(",", -1));
        Limits.require(lengths.size(), Limits.RANK, "axes");
        try {
            return lengths.stream()
                    .mapToLong(length -> Long.parseLong(length.strip()))
                    .toArray();
        } catch (NumberFormatException e) {
            throw new BadInputException("its metadata gives the shape '" + text + "', which is no list of lengths", e);
        }
    }

    /** The tensors that hold a quantized one, in the order of {@link #parts}. */
    public static List<Slot> slots(String name, Scheme scheme, long[] shape, boolean hasGroupIndex) {
        long[] grid = scheme.grid(shape).shape();
        List<Slot> slots = new ArrayList<>();
        slots.add(Slot.of(name, scheme.format(), shape));
        slots.add(Slot.of(name + SCALE, scheme.scaleRule().scaleFormat(), grid));
        scheme.zeroPointFormat().ifPresent(format -> slots.add(Slot.of(name + ZERO_POINT, format, grid)));
        if (scheme.scaleRule().isTwoLevel()) {
            slots.add(Slot.of(name + TENSOR_SCALE, Formats.F32, 1));
        }
        if (hasGroupIndex) {
            slots.add(Slot.of(name + GROUP_INDEX, Formats.INT32, Shapes.columns(shape)));
        }
        return slots;
    }

    public static List<Tensor> parts(QuantizedTensor tensor) {
        Scales scales = tensor.scales();
        List<Tensor> parts = new ArrayList<>(List.of(tensor.codes(), scales.multipliers()));
        scales.zeroPoints().ifPresent(parts::add);
        scales.tensorScale().ifPresent(outer -> parts.add(Tensor.of(new float[] {outer})));
        scales.groupIndex().ifPresent(parts::add);
        return parts;
    }

    /**
     * The quantization_config of a folder in this layout. It has no quant_method on purpose: transformers then raises an
     * error, whereas it only warns of a method that it does not know, and takes the codes for weights.
     */
    public static JsonNode mark() {
        return JsonNodeFactory.instance
                .objectNode()
                .put(VERSION_KEY, VERSION)
                .put(
                        "note",
                        "Only fewbits reads these weights. Use 'fewbits dequantize', or 'fewbits quantize --layout'.");
    }

    /**
     * What the metadata says of a quantized tensor.
     *
     * @param shape that of the codes
     * @param ownShape that of the values, which differs for a convolution
     */
    @SuppressWarnings("ArrayRecordComponent") // forms are never compared
    public record Form(String name, Scheme scheme, long[] shape, long[] ownShape) {
        public static Form of(Weight weight, Scheme scheme) {
            return new Form(weight.name(), scheme, weight.codesShape(), weight.shape());
        }

        public Map<String, String> metadata() {
            Map<String, String> items = new HashMap<>(Map.of(
                    VERSION_KEY,
                    VERSION,
                    SCHEME_KEY + name,
                    scheme.toString(),
                    SHAPE_KEY + name,
                    Arrays.toString(shape)));
            if (!Arrays.equals(shape, ownShape)) {
                items.put(UNFLATTENED_KEY + name, Arrays.toString(ownShape));
            }
            return Map.copyOf(items);
        }
    }
}
