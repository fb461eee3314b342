package dev.fewbits.checkpoints.internal.layouts;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.PackedWords;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** NVIDIA's ModelOpt: FP8, MXFP8 and NVFP4, one of them for the model or one for each layer. */
final class ModelOpt extends LayerLayout {
    private static final String MIXED = "MIXED_PRECISION";
    private static final String[] ALGORITHMS = {"NVFP4", "W4A16_NVFP4", "FP8", "FP8_PER_CHANNEL_PER_TOKEN", "MXFP8"};

    private final boolean isMixed;
    private final SkipList skipped;
    private final boolean quantizesNvfp4Inputs;

    ModelOpt(Contents contents) {
        super(contents);
        isMixed = settings.path("quant_algo").asText().equalsIgnoreCase(MIXED);
        if (ConfigFields.isSet(settings.path("quant_algo")) && !isMixed) {
            algorithm(settings);
        }
        skipped = new SkipList(settings, "ignore", "exclude_modules");
        // Before there was W4A16_NVFP4, weights alone were called NVFP4 too.
        quantizesNvfp4Inputs = settings.path("config_groups").findValues("input_activations").stream()
                        .anyMatch(JsonNode::isObject)
                || contents.tensors().keySet().stream().anyMatch(name -> name.endsWith("input_scale"));
    }

    @Override
    public String name() {
        return "modelopt";
    }

    private static String algorithm(JsonNode own) {
        if (!own.hasNonNull("quant_algo")) {
            throw new NotReadException("its config gives no quant_algo for it");
        }
        return ConfigFields.oneOf(own, "quant_algo", ALGORITHMS);
    }

    /** A layer's own settings, or those of the module that holds it, as for all the experts of a block. */
    private JsonNode settingsOf(String module) {
        if (!isMixed) {
            return settings;
        }
        JsonNode own = settings.path("quantized_layers").path(module);
        int dot = module.lastIndexOf('.');
        return own.isObject() || dot < 0 ? own : settingsOf(module.substring(0, dot));
    }

    @Override
    Weight read(Layer layer) {
        JsonNode own = settingsOf(layer.name());
        String algorithm = algorithm(own);
        if (algorithm.endsWith("NVFP4")) {
            return readNvfp4(layer, own.hasNonNull("group_size") ? ConfigFields.number(own, "group_size") : 16);
        }
        StoredTensor codes = layer.take("weight", Layer.FP8);
        if (algorithm.equals("MXFP8")) {
            return scaled(layer, codes.tensor(), "group=32", layer.take("weight_scale", DType.U8, DType.F8_E8M0));
        }
        StoredTensor scales = layer.take("weight_scale");
        if (codes.shape().length == 3 && evidentBlocks(codes.shape(), scales).isEmpty()) {
            throw new NotReadException("the shape of '" + scales.name() + "', " + scales.slot()
                    + ", does not tell along which axis of " + codes.slot() + " it runs");
        }
        return scaled(
                layer,
                codes.tensor(),
                evidentBlocks(codes.shape(), scales).orElse(algorithm.equals("FP8") ? "tensor" : "row"),
                scales);
    }

    /** Experts of [experts, in, out] are packed along the input and then transposed back, bytes and scales alike. */
    private Weight readNvfp4(Layer layer, int group) {
        String text = "nvfp4/group=" + group;
        if (layer.peek("weight").filter(codes -> codes.shape().length == 3).isEmpty()) {
            return readFp4(layer, "weight", text, "weight_scale_2");
        }
        StoredTensor bytes = layer.take("weight", DType.U8);
        StoredTensor scales = layer.take("weight_scale", DType.F8_E4M3);
        StoredTensor outer = layer.take("weight_scale_2", DType.F32, DType.BF16, DType.F16);
        long[] stored = bytes.shape();
        boolean inOut =
                Arrays.equals(scales.shape(), new long[] {stored[0], Math.ceilDiv(2 * stored[1], group), stored[2]});
        int packedAxis = inOut ? 1 : 2;
        long[] shape = Shapes.withLength(stored, packedAxis, 2 * stored[packedAxis]);
        Scheme nvfp4 = inOut ? scheme(text).transposed() : scheme(text);
        Layer.requireGrid(scales, nvfp4, shape);
        boolean byExpert = Shapes.size(outer.shape()) != 1;
        if (byExpert && !Shapes.equalApartFromOnes(outer.shape(), new long[] {shape[0]})) {
            throw new NotReadException("'" + outer.name() + "' is " + outer.slot()
                    + ", which is neither one scale nor one for each expert");
        }
        Scheme scheme = byExpert ? scheme("e2m1/" + nvfp4.granularity()) : nvfp4;
        return layer.finish(
                        shape,
                        scheme,
                        memory -> QuantizedTensor.of(
                                scheme,
                                inOut ? unpackDownColumns(bytes, shape, memory) : bytes.as(Formats.E2M1),
                                byExpert
                                        ? Scales.of(products(scales.tensor(), outer.tensor(), memory))
                                        : Scales.of(scales.tensor()).withTensorScale((float)
                                                outer.tensor().get(0))))
                .storedAs(nvfp4);
    }

    private static Tensor unpackDownColumns(StoredTensor bytes, long[] shape, SegmentAllocator memory) {
        long width = shape[2];
        return PackedWords.gather(
                        Formats.E2M1,
                        Shapes.rows(shape),
                        width,
                        memory,
                        (row, column) -> bytes.data().get(JAVA_BYTE, row / 2 * width + column) >> (row % 2 * 4) & 0xF)
                .reshape(shape);
    }

    /** A scheme has one tensor scale, so those of the experts go into their blocks' scales, by the product that dequantizing forms. */
    private static Tensor products(Tensor scales, Tensor ofExperts, SegmentAllocator memory) {
        Tensor products = Tensor.allocate(Formats.F32, memory, scales.shape());
        long perExpert = scales.size() / Math.max(ofExperts.size(), 1);
        for (long i = 0; i < scales.size(); i++) {
            products.data()
                    .setAtIndex(JAVA_FLOAT_UNALIGNED, i, (float) ofExperts.get(i / perExpert) * (float) scales.get(i));
        }
        return products;
    }

    @Override
    public boolean skips(String module) {
        return skipped.lists(module);
    }

    @Override
    public Claim claim(String module) {
        return skipped.mayList(module) || !settingsOf(module).hasNonNull("quant_algo") ? Claim.NONE : Claim.PROJECTIONS;
    }

    @Override
    public Optional<Activations> inputs(String module) {
        return switch (settingsOf(module).path("quant_algo").asText().toUpperCase(Locale.ROOT)) {
            case "FP8" -> Optional.of(Activations.STATIC_FP8);
            case "NVFP4" -> Optional.of(new Activations("nvfp4", false, true)).filter(_ -> quantizesNvfp4Inputs);
            case "FP8_PER_CHANNEL_PER_TOKEN" -> Optional.of(new Activations("e4m3fn/token", true, false));
            case "MXFP8" -> Optional.of(new Activations("mxfp8/scale=rceil", true, false));
            default -> Optional.empty();
        };
    }

    @Override
    public Optional<Activations> cache() {
        JsonNode scheme = settings.path("kv_cache_scheme");
        String algorithm = scheme.isTextual()
                ? scheme.asText()
                : settings.path("kv_cache_quant_algo").asText("");
        return scheme.isObject()
                ? CompressedTensors.activations(scheme)
                : Optional.of(
                                algorithm.equalsIgnoreCase("FP8")
                                        ? Activations.STATIC_FP8
                                        : new Activations("ModelOpt's " + algorithm, false, true))
                        .filter(_ -> !algorithm.isEmpty());
    }
}
