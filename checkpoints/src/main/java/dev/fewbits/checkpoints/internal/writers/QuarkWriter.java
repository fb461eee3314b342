package dev.fewbits.checkpoints.internal.writers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** AMD Quark's export of FP8 and MXFP4, with the settings that Quark 0.13 itself writes for them. */
public final class QuarkWriter implements LayoutWriter {
    private final boolean dynamicActivations;

    public QuarkWriter(boolean dynamicActivations) {
        this.dynamicActivations = dynamicActivations;
    }

    static boolean isMxfp4(Scheme scheme) {
        return scheme.format().equals(Formats.E2M1)
                && scheme.granularity().equals(Granularity.group(32))
                && scheme.scaleRule().scaleFormat().equals(Formats.E8M0);
    }

    static boolean isByBlock(Scheme scheme) {
        return scheme.granularity().toString().startsWith("block=");
    }

    @Override
    public Scheme stored(Scheme asked) {
        boolean isFp8 = asked.format().equals(Formats.E4M3FN)
                && !asked.scaleRule().isTwoLevel()
                && (isByBlock(asked)
                        || Set.of(Granularity.TENSOR, Granularity.ROW, Granularity.TOKEN)
                                .contains(asked.granularity()));
        if (!isFp8 && !isMxfp4(asked)) {
            throw new BadInputException("the quark layout cannot hold " + asked
                    + ": use mxfp4, or e4m3fn by tensor, row or block, and for FNUZ then 'fewbits convert'");
        }
        return asked;
    }

    @Override
    public Optional<String> objection(ExportedLayer layer, Scheme scheme) {
        if (layer.description().role() == Role.EMBEDDING) {
            return Optional.of("the quark layout cannot hold an embedding");
        }
        Granularity blocks = scheme.granularity();
        boolean isRagged = (isMxfp4(scheme) || isByBlock(scheme))
                && (layer.shape()[0] % blocks.blockRows() != 0 || layer.shape()[1] % blocks.blockColumns() != 0);
        return Optional.of("the quark layout needs whole blocks, and " + blocks + " does not divide "
                        + Arrays.toString(layer.shape()))
                .filter(_ -> isRagged);
    }

    @Override
    public List<Slot> slots(String prefix, Scheme scheme, long[] shape) {
        long[] grid = isMxfp4(scheme) || isByBlock(scheme)
                ? scheme.grid(shape).shape()
                : scheme.granularity().equals(Granularity.TENSOR) ? new long[0] : new long[] {shape[0]};
        return List.of(
                Slot.of(prefix + "weight", scheme.format(), shape),
                Slot.of(prefix + "weight_scale", isMxfp4(scheme) ? Formats.UINT8 : Formats.F32, grid));
    }

    @Override
    public List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory) {
        Tensor scales = weight.scales().multipliers();
        return List.of(weight.codes(), isMxfp4(weight.scheme()) ? scales : scales.cast(Formats.F32));
    }

    @Override
    public JsonNode settings(Model model, List<ExportedLayer> layers) {
        ObjectNode settings = JsonNodeFactory.instance
                .objectNode()
                .put("quant_method", "quark")
                .put("quant_mode", "eager_mode");
        Map<Scheme, JsonNode> bySchemes = new HashMap<>();
        ObjectNode overrides = settings.putObject("layer_quant_config");
        Set<String> plain = new TreeSet<>(ModulePatterns.weightless(model, layers));
        for (ExportedLayer layer : layers) {
            if (layer.scheme().isEmpty()) {
                layer.modules().forEach(plain::add);
                layer.expertsModules().forEach(experts -> plain.addAll(List.of(experts, experts + ".*")));
                continue;
            }
            JsonNode own = bySchemes.computeIfAbsent(layer.scheme().get(), this::ofLayer);
            settings.putIfAbsent("global_quant_config", own);
            if (!own.equals(settings.get("global_quant_config"))) {
                layer.modules().forEach(module -> overrides.set(module, own));
            }
        }
        plain.forEach(settings.putArray("exclude")::add);
        settings.putObject("layer_type_quant_config");
        settings.putObject("export")
                .put("weight_format", "real_quantized")
                .put("pack_method", "reorder")
                .putArray("kv_cache_group");
        return settings;
    }

    private JsonNode ofLayer(Scheme scheme) {
        ObjectNode layer = JsonNodeFactory.instance.objectNode().putNull("bias").putNull("output_tensors");
        layer.set("weight", spec(scheme, false));
        return layer.set("input_tensors", dynamicActivations ? spec(scheme, true) : null);
    }

    /** Of the weight, or of the activations that go with it. */
    private static ObjectNode spec(Scheme scheme, boolean ofInputs) {
        ObjectNode spec = JsonNodeFactory.instance
                .objectNode()
                .put("dtype", "fp8_e4m3")
                .put("is_dynamic", ofInputs)
                .put("symmetric", true)
                .put("round_method", "half_even")
                .put("scale_type", "float32")
                .putNull("ch_axis")
                .putNull("group_size");
        int columns = (int) scheme.granularity().blockColumns();
        if (isMxfp4(scheme)) {
            return blocks(spec, "per_group", "PerBlockMXObserver")
                    .put("dtype", "fp4")
                    .put("ch_axis", -1)
                    .put("group_size", columns)
                    .put("scale_type", "float")
                    .put("scale_format", "e8m0")
                    .put("scale_calculation_mode", "even")
                    .putNull("symmetric");
        }
        if (isByBlock(scheme) && ofInputs) {
            return blocks(spec, "per_group", "PerGroupMinMaxObserver")
                    .put("ch_axis", -1)
                    .put("group_size", columns);
        }
        if (isByBlock(scheme)) {
            spec.putArray("block_size")
                    .add((int) scheme.granularity().blockRows())
                    .add(columns);
            return blocks(spec, "per_block", "PerBlock2DMinMaxObserver");
        }
        return scheme.granularity().equals(Granularity.TENSOR)
                ? blocks(spec, "per_tensor", "PerTensorMinMaxObserver")
                : blocks(spec, "per_channel", "PerChannelMinMaxObserver").put("ch_axis", ofInputs ? 1 : 0);
    }

    private static ObjectNode blocks(ObjectNode spec, String qscheme, String observer) {
        return spec.put("qscheme", qscheme).put("observer_cls", observer);
    }

    @Override
    public List<Loader> loaders() {
        return List.of(new QuarkInQuark(dynamicActivations), new QuarkInVllm(dynamicActivations));
    }

    static String activations(Scheme scheme, boolean dynamic) {
        return !dynamic
                ? "stay in the model's type"
                : "are quantized to " + (isMxfp4(scheme) ? "MXFP4" : "FP8") + " as they arrive";
    }
}
