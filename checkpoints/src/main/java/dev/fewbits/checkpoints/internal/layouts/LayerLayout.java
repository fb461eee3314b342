package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A layout that stores a layer's weight as {@code LAYER.PART} tensors. */
abstract class LayerLayout implements Layout {
    /** The parts that only a quantized layer has. */
    private static final Set<String> MARKS = Stream.concat(
                    Layer.SCALES.stream(),
                    Stream.of("qweight", "qzeros", "weight_packed", "weight_scale_2", "weight_global_scale"))
            .collect(Collectors.toUnmodifiableSet());

    /** What follows the name of a stack of experts in that of its scales. */
    private static final Pattern SCALE_OF_STACK = Pattern.compile("_(weight_scale(_inv|_2)?|scale(_inv)?)$");

    private static final Map<Format, String> MX_NAMES = Map.of(
            Formats.E2M1,
            "mxfp4",
            Formats.E2M3,
            "mxfp6-e2m3",
            Formats.E3M2,
            "mxfp6-e3m2",
            Formats.E4M3FN,
            "mxfp8",
            Formats.E5M2,
            "mxfp8-e5m2");

    private static final String EACH_MATRIX = "matrix";

    private static final int SAMPLE = 1 << 16;

    final Contents contents;
    final JsonNode settings;
    private final Map<String, Scheme> schemes = new HashMap<>();

    LayerLayout(Contents contents) {
        this(contents, contents.config.quantization());
    }

    LayerLayout(Contents contents, JsonNode settings) {
        this.contents = contents;
        this.settings = settings;
    }

    /** Reads the headers of a layer that is quantized, or throws the reason why it cannot be read. */
    abstract Weight read(Layer layer);

    /** Whether weights are kept as floats beside their scales, as in a model that is calibrated and not yet compressed. */
    boolean keepsFloats() {
        return false;
    }

    /** Whether a tensor shows that its layer is quantized. */
    boolean marksLayer(StoredTensor tensor) {
        String part = Names.partOf(tensor.name());
        return MARKS.contains(part) || (part.equals("weight") && !tensor.dtype().isWideFloat());
    }

    @Override
    public List<Weight> quantizedWeights() {
        Set<String> names = new LinkedHashSet<>();
        for (StoredTensor tensor : contents.tensors().values()) {
            if (marksLayer(tensor)) {
                names.add(Names.prefixOf(tensor.name()) + "weight");
            } else if (isStack(tensor)) {
                names.add(tensor.name());
            }
        }
        List<Weight> weights = new ArrayList<>();
        for (String name : names) {
            Layer layer = new Layer(contents, name);
            try {
                if (!holdsValues(layer)) {
                    weights.add(read(layer));
                }
            } catch (ConfigPattern.Runaway e) {
                throw e;
            } catch (BadInputException e) {
                weights.add(layer.broken(e));
            }
        }
        return weights;
    }

    /** Stacked experts are parameters of their own, with scales named after them. */
    private boolean isStack(StoredTensor tensor) {
        if (settings.isEmpty()
                || tensor.shape().length < 2
                || SCALE_OF_STACK.matcher(tensor.name()).find()) {
            return false;
        }
        String name = tensor.name();
        return !Names.partOf(name).equals("weight")
                && ((tensor.dtype().isFp8Element() && !name.matches(".*(scales?|zero_point|bias)"))
                        || Layer.SCALES.stream().anyMatch(new Layer(contents, name)::has));
    }

    /** Whether the weight is plain after all. Codes that were cast to floats and left beside their scale are refused. */
    private boolean holdsValues(Layer layer) {
        Optional<StoredTensor> floats =
                layer.peek("weight").filter(weight -> weight.dtype().isWideFloat());
        if (floats.isEmpty() || layer.has("qweight") || layer.has("weight_packed")) {
            return false;
        }
        Optional<StoredTensor> scale = layer.peek(layer.firstOf(Layer.SCALES)).or(() -> layer.peek("scale"));
        if (scale.isPresent()
                && !keepsFloats()
                && (claim(layer.module()) != Claim.NONE
                        || looksLikeCodes(floats.get().tensor()))) {
            throw new DamagedException(
                    "widened-codes",
                    "it is stored as " + floats.get().slot() + " with the scale '"
                            + scale.get().name()
                            + "' still beside it, so a loader that takes it for plain may get codes in place of values",
                    "cast the codes back to their own type, or if the scale is already applied delete it and list the layer as skipped");
        }
        return true;
    }

    /** Trained weights never all fit in eight bits. */
    private static boolean looksLikeCodes(Tensor weight) {
        double[] sample = LongStream.range(0, Math.min(weight.size(), SAMPLE))
                .mapToDouble(weight::get)
                .toArray();
        return Arrays.stream(sample).anyMatch(value -> Math.abs(value) > 1)
                && Stream.of(Formats.E4M3FN, Formats.E4M3FNUZ, Formats.E5M2, Formats.INT8)
                        .anyMatch(format -> Arrays.stream(sample)
                                .allMatch(
                                        value -> !Double.isNaN(value) && format.decode(format.encode(value)) == value));
    }

    final Scheme scheme(String text) {
        return schemes.computeIfAbsent(text, Scheme::parse);
    }

    /** The scheme that keeps the scales in the type that they are stored in. Bytes are e8m0 codes. */
    final Scheme scheme(Format elements, String options, StoredTensor scales) {
        boolean isE8m0 = scales.dtype() == DType.U8 || scales.dtype() == DType.F8_E8M0;
        if (isE8m0 && options.equals("group=32") && MX_NAMES.containsKey(elements)) {
            return scheme(MX_NAMES.get(elements));
        }
        return scheme(elements + "/" + options
                + switch (scales.dtype()) {
                    case F32, BF16, F16 -> "/scale-format=" + scales.format().orElseThrow();
                    case U8, F8_E8M0 -> "/scale=given/scale-format=e8m0";
                    default ->
                        throw new NotReadException(
                                "'" + scales.name() + "' is " + scales.slot() + ", an unknown type for these scales");
                });
    }

    /** Finishes a layer whose codes lie in order, with one multiplier for each block. */
    final Weight scaled(Layer layer, Tensor codes, String granularity, StoredTensor scales) {
        if (granularity.equals(EACH_MATRIX)) {
            // To a kernel each expert is a tensor of its own, with no block that a split could cut.
            return scaled(layer, codes, "block=" + codes.length(1) + "x" + codes.length(2), scales)
                    .storedAs(scheme(codes.format(), "tensor", scales));
        }
        Scheme scheme = scheme(codes.format(), granularity, scales);
        Layer.requireGrid(scales, scheme, codes.shape());
        return layer.finish(codes.shape(), scheme, _ -> QuantizedTensor.of(scheme, codes, Scales.of(scales.tensor())));
    }

    /** The blocks of scales that need no block size: one for the tensor, or for each matrix, row or column. */
    static Optional<String> evidentBlocks(long[] shape, StoredTensor scales) {
        long[] stored = scales.shape();
        long count = Shapes.size(stored);
        if (count == 1) {
            return Optional.of("tensor");
        }
        if (shape.length != 3) {
            boolean isColumn = stored.length == 1 || Shapes.columns(stored) == 1;
            return count == Shapes.rows(shape) && isColumn ? Optional.of("row") : Optional.empty();
        }
        if (count == shape[0] && stored[0] == count) {
            return Optional.of(EACH_MATRIX);
        }
        Map<String, long[]> grids = Map.of(
                "row", new long[] {shape[0], shape[1], 1},
                "column", new long[] {shape[0], 1, shape[2]});
        List<String> fitting = grids.entrySet().stream()
                .filter(grid -> stored.length == 3
                        ? Arrays.equals(grid.getValue(), stored)
                        : Shapes.equalApartFromOnes(grid.getValue(), stored))
                .map(Map.Entry::getKey)
                .toList();
        return fitting.size() == 1 ? Optional.of(fitting.getFirst()) : Optional.empty();
    }

    /** FP4 codes, two to a byte, under one byte of scale for each block, and for NVFP4 a scale for the tensor. */
    final Weight readFp4(Layer layer, String codesPart, String schemeText, @Nullable String tensorScalePart) {
        Scheme scheme = scheme(schemeText);
        StoredTensor packed = layer.take(codesPart, DType.U8, DType.F4);
        StoredTensor scales = layer.take(
                "weight_scale", DType.of(scheme.scaleRule().scaleFormat()).orElseThrow(), DType.U8);
        Tensor codes = packed.as(Formats.E2M1);
        Layer.requireGrid(scales, scheme, codes.shape());
        Scales inner = Scales.of(scales.tensor());
        Scales all = tensorScalePart == null ? inner : inner.withTensorScale(layer.takeNumber(tensorScalePart));
        return layer.finish(codes.shape(), scheme, _ -> QuantizedTensor.of(scheme, codes, all));
    }
}
