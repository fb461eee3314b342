package dev.fewbits.checkpoints.internal.layouts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** FP8 beside scales that multiply, by tensor, row or block, as vLLM and DeepSeek have it. DeepSeek's experts may be FP4. */
final class Fp8 extends LayerLayout {
    private static final List<String> BLOCK_SCALES =
            List.of("weight_scale_inv", "weight_scale", "scale", "qscale_weight", "scale_weight");

    private final String name;
    private final @Nullable String block;
    private final boolean hasFp4Experts;
    private final boolean hasStaticInputs;
    private final SkipList skipped;

    Fp8(Contents contents) {
        this(contents, contents.config.quantization(), "");
    }

    /** Under the name of the project whose config these settings stand for, if that is not empty. */
    Fp8(Contents contents, JsonNode settings, String project) {
        super(contents, settings);
        block = settings.hasNonNull("weight_block_size") ? ConfigFields.block(settings.get("weight_block_size")) : null;
        name = !project.isEmpty() ? project : block != null ? "block-fp8" : "fp8";
        ConfigFields.oneOf(settings, "fmt", "e4m3", "e5m2", "e4m3fn", "e4m3fnuz", "float8_e4m3fn");
        ConfigFields.oneOf(settings, "scale_fmt", "float", "ue8m0", "float32", "fp32");
        hasStaticInputs = ConfigFields.oneOf(settings, "activation_scheme", "dynamic", "static", "none")
                .equals("static");
        skipped = new SkipList(settings, "ignored_layers", "modules_to_not_convert", "ignore");
        JsonNode model = contents.config.model();
        // vLLM takes DeepSeek-V4's experts for FP4 unless it is told otherwise.
        hasFp4Experts = model.path("model_type").asText().startsWith("deepseek_v4")
                || Stream.of(model, model.path("text_config"), settings)
                        .flatMap(holder -> Stream.of(holder.path("expert_dtype"), holder.path("store_dtype")))
                        .anyMatch(type -> Set.of("fp4", "mxfp4").contains(type.asText()));
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    boolean marksLayer(StoredTensor tensor) {
        // Norms have parameters called scale too, but no matrix beside them.
        return super.marksLayer(tensor)
                || (Names.partOf(tensor.name()).equals("scale")
                        && tensor.shape().length == 2
                        && contents.find(Names.prefixOf(tensor.name()) + "weight")
                                .isPresent());
    }

    @Override
    Weight read(Layer layer) {
        if (layer.has("qweight") || layer.has("weight_packed") || layer.has("weight_scale_2")) {
            throw new NotReadException("it is packed in a way that its FP8 config does not describe");
        }
        String scalesPart = layer.firstOf(block != null || layer.has("scale") ? BLOCK_SCALES : Layer.SCALES);
        if (hasFp4Experts && layer.hasType("weight", DType.I8, DType.U8, DType.F4)) {
            Tensor codes = layer.take("weight").as(Formats.E2M1);
            return scaled(layer, codes, "group=32", layer.take(scalesPart));
        }
        StoredTensor codes = layer.take("weight", Layer.FP8);
        StoredTensor scales = layer.take(scalesPart);
        Optional<String> blocks = block != null
                ? Optional.of(block)
                : evidentBlocks(codes.shape(), scales)
                        .filter(found -> !found.equals("row") || !scalesPart.endsWith("_inv"));
        return scaled(
                layer,
                codes.tensor(),
                blocks.orElseThrow(() -> new BadInputException("'" + scales.name() + "' is " + scales.slot()
                        + ", which is not one scale for the tensor or for each row of " + codes.slot()
                        + ", and the config has no weight_block_size")),
                scales);
    }

    @Override
    public boolean skips(String module) {
        return skipped.listsWithParents(module);
    }

    @Override
    public Claim claim(String module) {
        return skipped.mayList(module) ? Claim.NONE : Claim.PROJECTIONS;
    }

    @Override
    public Optional<Activations> inputs(String module) {
        String blocks = hasStaticInputs ? "tensor" : block == null ? "token" : block.replaceFirst(".*x", "group=");
        boolean isPowerOfTwo =
                block != null && settings.path("scale_fmt").asText().equals("ue8m0");
        return Optional.of(new Activations(
                        "e4m3fn/" + blocks + (isPowerOfTwo ? "/scale=rceil" : ""), true, hasStaticInputs))
                .filter(_ -> !settings.path("activation_scheme").asText().equals("none"));
    }

    @Override
    public Optional<Activations> cache() {
        JsonNode scheme = settings.path("kv_cache_scheme");
        return scheme.isObject()
                ? CompressedTensors.activations(scheme)
                : Optional.of(Activations.STATIC_FP8)
                        .filter(_ -> scheme.asText().equals("static"));
    }
}
