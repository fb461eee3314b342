package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A {@code weight} beside its {@code weight_scale} or {@code weight_scale_inv}, both of which multiply: per-tensor and
 * block FP8, and ModelOpt's FP8 and NVFP4. Without a config, only what needs no block size is read.
 */
final class ScaledWeights extends LayerLayout {
    private final String method;
    private final @Nullable String block;

    ScaledWeights(Contents contents, String method) {
        super(contents);
        this.method = method;
        block = settings.hasNonNull("weight_block_size") ? Layouts.block(settings.get("weight_block_size")) : null;
        if (method.equals("modelopt")) {
            Layouts.oneOf(settings, "quant_algo", "NVFP4", "W4A16_NVFP4", "FP8", "FP8_PER_CHANNEL_PER_TOKEN");
        }
    }

    @Override
    public String name() {
        return block != null ? "block-fp8" : method;
    }

    @Override
    Weight read(Layer layer) {
        if (layer.has("weight_scale_2") || settings.path("quant_algo").asText().endsWith("NVFP4")) {
            return readFp4(
                    layer,
                    "weight",
                    "nvfp4/group=" + settings.path("group_size").asInt(16),
                    "weight_scale_2");
        }
        if (layer.has("weight_packed") && layer.has("weight_global_scale")) {
            return readFp4(layer, "weight_packed", CompressedTensors.NVFP4, "weight_global_scale");
        }
        if (layer.has("qweight") || layer.has("weight_packed")) {
            throw new BadInputException("its packing is not stated" + whereConfigBelongs());
        }
        StoredTensor codes = settings.isMissingNode()
                        && layer.peek("weight").map(StoredTensor::dtype).equals(Optional.of(DType.I8))
                ? layer.take("weight")
                : layer.take(layer.weight(), DType.F8_E4M3, DType.F8_E5M2, DType.F8_E4M3FNUZ, DType.F8_E5M2FNUZ);
        List<String> names = List.of(layer.weight() + "_scale_inv", layer.weight() + "_scale", "scale");
        StoredTensor scales =
                layer.take(names.stream().filter(layer::has).findFirst().orElse(names.get(block == null ? 1 : 0)));
        long[] shape = codes.shape();
        Scheme scheme = scheme(codes.format().orElseThrow(), granularity(shape, scales), scales);
        Layer.requireGrid(scales, scheme, shape);
        return layer.entry(shape, scheme, _ -> QuantizedTensor.of(scheme, codes.tensor(), Scales.of(scales.tensor())));
    }

    private String granularity(long[] shape, StoredTensor scales) {
        if (block != null) {
            return block;
        }
        if (Shapes.size(scales.shape()) == 1) {
            return "tensor";
        }
        boolean onePerRow = Shapes.size(scales.shape()) == Shapes.rows(shape)
                && (scales.shape().length == 1 || Shapes.columns(scales.shape()) == 1);
        if (onePerRow && !scales.name().endsWith("_inv")) {
            return "row";
        }
        throw new BadInputException("'" + scales.name() + "' has the shape " + Arrays.toString(scales.shape())
                + ", which is not one scale for the tensor or " + "for each row of " + Arrays.toString(shape)
                + ", and no weight_block_size is stated" + whereConfigBelongs());
    }

    private static String whereConfigBelongs() {
        return " (that belongs in the quantization_config of a config.json beside the weights, and is never guessed from shapes)";
    }
}
