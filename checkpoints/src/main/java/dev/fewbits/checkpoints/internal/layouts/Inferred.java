package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import java.util.List;

/** Layers without a config. Only what needs no block size is read: scales by tensor or row, and NVFP4. */
final class Inferred extends LayerLayout {
    private static final String WHERE_CONFIG_BELONGS =
            " (that belongs in the quantization_config of a config.json beside the weights, and is never guessed from shapes)";

    /** Where no layer has a scale, narrow weights are plain values. */
    private final boolean hasScales;

    Inferred(Contents contents) {
        super(contents);
        hasScales = contents.tensors().values().stream()
                .anyMatch(tensor -> !Names.partOf(tensor.name()).equals("weight") && super.marksLayer(tensor));
    }

    @Override
    public String name() {
        return "inferred";
    }

    @Override
    public List<Weight> quantizedWeights() {
        return hasScales ? super.quantizedWeights() : List.of();
    }

    @Override
    Weight read(Layer layer) {
        if (layer.has("weight_scale_2") && !layer.hasType("weight", Layer.FP8)) {
            return readFp4(layer, "weight", "nvfp4", "weight_scale_2");
        }
        if (layer.has("weight_packed") && layer.has("weight_global_scale")) {
            return readFp4(layer, "weight_packed", CompressedTensors.NVFP4, "weight_global_scale");
        }
        if (layer.has("qweight")
                || layer.has("weight_packed")
                || layer.hasType("weight", DType.U8, DType.I32, DType.U32)) {
            throw new NotReadException("its packing is not stated" + WHERE_CONFIG_BELONGS);
        }
        if (layer.has("scale") || layer.has("scales")) {
            throw new NotReadException("no config says how '"
                    + layer.take(layer.firstOf(List.of("scale", "scales"))).name() + "' applies");
        }
        StoredTensor codes = layer.hasType("weight", DType.I8) ? layer.take("weight") : layer.take("weight", Layer.FP8);
        StoredTensor scales = layer.take(layer.firstOf(Layer.SCALES));
        // Bytes may as well be pairs of FP4 codes.
        boolean mayBePacked = codes.dtype() == DType.I8 && !scales.dtype().isWideFloat();
        return evidentBlocks(codes.shape(), scales)
                .filter(blocks -> !mayBePacked
                        && (blocks.equals("tensor") || !scales.name().endsWith("_inv")))
                .map(blocks -> scaled(layer, codes.tensor(), blocks, scales))
                .orElseThrow(() -> new NotReadException(
                        "'" + scales.name() + "' is " + scales.slot()
                                + ", which is not one scale for the tensor or for each row of " + codes.slot()
                                + ", and no weight_block_size is stated" + WHERE_CONFIG_BELONGS,
                        Layer.SCALES.stream().filter(layer::has).count() == 1
                                && !layer.has("weight_scale_2")
                                && !layer.has("weight_zero_point")));
    }
}
