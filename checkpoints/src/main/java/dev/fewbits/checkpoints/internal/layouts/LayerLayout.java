package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A convention that stores a layer's weight as {@code LAYER.PART} tensors. */
abstract class LayerLayout implements Layout {
    private static final List<String> MARKS = List.of(
            "qweight",
            "qzeros",
            "weight_packed",
            "weight_scale",
            "weight_scale_inv",
            "weight_scale_2",
            "weight_global_scale");

    final Contents contents;
    final JsonNode settings;

    private final Map<String, Scheme> schemes = new HashMap<>();

    LayerLayout(Contents contents) {
        this.contents = contents;
        settings = contents.config.quantization();
    }

    /** Reads the headers of a layer that is quantized, or throws the reason why it cannot be read. */
    abstract Weight read(Layer layer);

    @Override
    public final List<Weight> quantizedWeights() {
        boolean marked = contents.tensors().keySet().stream().anyMatch(name -> MARKS.contains(Names.partOf(name)));
        if (settings.isMissingNode() && !marked) {
            return List.of();
        }
        Map<String, List<StoredTensor>> byPrefix = new LinkedHashMap<>();
        contents.tensors()
                .forEach((name, tensor) -> byPrefix.computeIfAbsent(Names.prefixOf(name), _ -> new ArrayList<>(2))
                        .add(tensor));
        List<Weight> entries = new ArrayList<>();
        byPrefix.forEach(
                (prefix, members) -> layers(prefix, members).forEach(layer -> entries.add(readOrKeepBroken(layer))));
        return entries;
    }

    private List<Layer> layers(String prefix, List<StoredTensor> members) {
        Layer layer = new Layer(contents, prefix, "weight", members);
        Optional<DType> weight = layer.peek("weight").map(StoredTensor::dtype);
        // Beside a float weight, scales are those of a model that is calibrated and not yet compressed.
        if (weight.isPresent() ? weight.get().bits <= Byte.SIZE : MARKS.stream().anyMatch(layer::has)) {
            return List.of(layer);
        }
        if (layer.has("qweight") || layer.has("weight_packed") || weight.equals(Optional.of(DType.I32))) {
            return List.of(layer);
        }
        // Stacked experts are parameters of their own, with scales named after them.
        return members.stream()
                .filter(member -> member.dtype().isFp8Element()
                        && !settings.isMissingNode()
                        && !member.name().matches(".*_(scale|zero_point)"))
                .map(member -> new Layer(contents, prefix, Names.partOf(member.name()), List.of(member)))
                .toList();
    }

    private Weight readOrKeepBroken(Layer layer) {
        try {
            return read(layer);
        } catch (ConfigPattern.Runaway e) {
            throw e;
        } catch (BadInputException e) {
            return layer.broken(e);
        }
    }

    final Scheme scheme(String text) {
        return schemes.computeIfAbsent(text, Scheme::parse);
    }

    /** The scheme that keeps the scales in the type that they are stored in. Bytes are e8m0 codes. */
    final Scheme scheme(Format elements, String options, StoredTensor scales) {
        return scheme(elements + "/" + options
                + switch (scales.dtype()) {
                    case F32, BF16, F16 -> "/scale-format=" + scales.format().orElseThrow();
                    case U8, F8_E8M0 -> "/scale=given/scale-format=e8m0";
                    default ->
                        throw new BadInputException(
                                "'" + scales.name() + "' is " + scales.slot() + ", which is no type for these scales");
                });
    }

    /** FP4 codes, two to a byte, under one byte of scale for each block, and for NVFP4 a scale for the tensor. */
    final Weight readFp4(Layer layer, String codesPart, String schemeText, @Nullable String tensorScalePart) {
        Scheme scheme = scheme(schemeText);
        StoredTensor packed = layer.take(codesPart, DType.U8);
        StoredTensor scales = layer.take(
                "weight_scale", DType.of(scheme.scaleRule().scaleFormat()).orElseThrow(), DType.U8);
        Tensor codes = packed.as(Formats.E2M1);
        Layer.requireGrid(scales, scheme, codes.shape());
        Scales inner = Scales.of(scales.tensor());
        Scales all = tensorScalePart == null ? inner : inner.withTensorScale(layer.takeNumber(tensorScalePart));
        return layer.entry(codes.shape(), scheme, _ -> QuantizedTensor.of(scheme, codes, all));
    }
}
