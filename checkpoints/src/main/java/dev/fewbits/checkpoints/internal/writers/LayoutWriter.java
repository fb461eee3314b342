package dev.fewbits.checkpoints.internal.writers;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Optional;

/** How another project stores quantized layers, and declares them in the config. */
public interface LayoutWriter {
    /**
     * The scheme in the form that the project stores.
     *
     * @throws BadInputException if the layout cannot hold it
     */
    Scheme stored(Scheme asked);

    /** Why the layout cannot hold a layer under its scheme. */
    Optional<String> objection(ExportedLayer layer, Scheme scheme);

    /** The tensors of a layer whose names start with {@code prefix}. */
    List<Slot> slots(String prefix, Scheme scheme, long[] shape);

    /** Their contents, in the same order. */
    List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory);

    /** The quantization_config. The layers are all of the model's, plain ones included. */
    JsonNode settings(Model model, List<ExportedLayer> layers);

    /** The programs that load the layout. An export is held to the first, unless the user names another. */
    List<Loader> loaders();

    /** Whether layers may differ in their schemes. */
    default boolean mixesSchemes() {
        return true;
    }

    /** The same layout, asking loaders to quantize each layer's inputs under a stored scale. */
    default LayoutWriter withStaticInputs() {
        throw new BadInputException("fewbits writes static activation scales only in the compressed-tensors layout");
    }

    /** The same layout, declaring an FP8 cache with stored scales. */
    default LayoutWriter withFp8Cache() {
        throw new BadInputException("fewbits writes the scales of a KV cache only in the compressed-tensors layout");
    }

    /** The scales that must be found by running the model. */
    default List<RangeScale> rangeScales(List<ExportedLayer> layers) {
        return List.of();
    }
}
