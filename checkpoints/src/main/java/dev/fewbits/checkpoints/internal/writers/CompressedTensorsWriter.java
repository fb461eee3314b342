package dev.fewbits.checkpoints.internal.writers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Writes the layout of compressed-tensors, with a config group for each way of storing a layer. */
public final class CompressedTensorsWriter implements LayoutWriter {
    private final InputScaling inputs;
    private final boolean hasFp8Cache;
    private final Map<Scheme, CompressedTensorsFormat> formats = new ConcurrentHashMap<>();

    /** @param dynamicActivations whether the config asks loaders to quantize activations too, as they arrive */
    public CompressedTensorsWriter(boolean dynamicActivations) {
        this(dynamicActivations ? InputScaling.DYNAMIC : InputScaling.PLAIN, false);
    }

    private CompressedTensorsWriter(InputScaling inputs, boolean hasFp8Cache) {
        this.inputs = inputs;
        this.hasFp8Cache = hasFp8Cache;
    }

    @Override
    public LayoutWriter withStaticInputs() {
        return new CompressedTensorsWriter(InputScaling.STATIC, hasFp8Cache);
    }

    @Override
    public LayoutWriter withFp8Cache() {
        return new CompressedTensorsWriter(inputs, true);
    }

    @Override
    public List<RangeScale> rangeScales(List<ExportedLayer> layers) {
        List<RangeScale> scales = new ArrayList<>();
        for (ExportedLayer layer : layers) {
            layer.scheme()
                    .flatMap(scheme -> format(scheme).inputScale(layer.name()))
                    .ifPresent(scales::add);
            if (hasFp8Cache && layer.name().matches(".*[.][kv]_proj[.]weight")) {
                String signal = layer.name().replaceFirst("_proj[.]weight$", "");
                scales.add(new RangeScale(signal + "_scale", signal, largest -> largest / Formats.E4M3FN.max()));
            }
        }
        if (hasFp8Cache && scales.stream().noneMatch(scale -> scale.tensor().endsWith(".k_scale"))) {
            throw new BadInputException(
                    "loaders find the scales of a KV cache beside k_proj and v_proj, which this model lacks");
        }
        return scales;
    }

    private CompressedTensorsFormat format(Scheme scheme) {
        return formats.computeIfAbsent(scheme, _ -> new CompressedTensorsFormat(scheme, inputs));
    }

    @Override
    public Scheme stored(Scheme asked) {
        return format(asked).scheme();
    }

    @Override
    public Optional<String> objection(ExportedLayer layer, Scheme scheme) {
        return inputs != InputScaling.PLAIN && layer.description().role() == Role.EMBEDDING
                ? Optional.of("an embedding has no activations to quantize")
                : format(scheme).objection(layer.shape());
    }

    @Override
    public List<Slot> slots(String prefix, Scheme scheme, long[] shape) {
        return format(scheme).slots(prefix, shape);
    }

    @Override
    public List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory) {
        return format(weight.scheme()).parts(weight, memory);
    }

    private Optional<ObjectNode> groupOf(ExportedLayer layer) {
        return layer.scheme().map(scheme -> format(scheme).declaration());
    }

    @Override
    public JsonNode settings(Model model, List<ExportedLayer> layers) {
        // transformers reads all routed experts by the first group, and vLLM by the one whose target is Linear.
        Map<ObjectNode, Long> precedence = new LinkedHashMap<>();
        layers.forEach(layer -> groupOf(layer)
                .ifPresent(group -> precedence.merge(group, layer.isExpert() ? (long) layers.size() : 1, Long::sum)));
        List<ObjectNode> groups = precedence.entrySet().stream()
                .sorted(Map.Entry.<ObjectNode, Long>comparingByValue().reversed())
                .map(Map.Entry::getKey)
                .toList();
        List<String> kinds = groups.stream()
                .map(group -> group.get("format").asText())
                .distinct()
                .toList();
        ObjectNode settings = JsonNodeFactory.instance
                .objectNode()
                .put("quant_method", "compressed-tensors")
                .put("format", kinds.size() == 1 ? kinds.getFirst() : "mixed-precision")
                .put("quantization_status", "compressed");
        ObjectNode declared = settings.putObject("config_groups");
        for (ObjectNode group : groups) {
            boolean isFirst = declared.isEmpty();
            ObjectNode copy = declared.putObject("group_" + declared.size());
            targets(group, isFirst, groups.size() > 1, layers).forEach(copy.putArray("targets")::add);
            copy.setAll(group);
        }
        if (hasFp8Cache) {
            settings.putObject("kv_cache_scheme")
                    .put("num_bits", Byte.SIZE)
                    .put("type", "float")
                    .put("symmetric", true)
                    .put("strategy", "tensor")
                    .put("dynamic", false);
        }
        ModulePatterns.plain(model, layers).forEach(settings.putArray("ignore")::add);
        return settings;
    }

    private List<String> targets(ObjectNode group, boolean isFirst, boolean hasRivals, List<ExportedLayer> layers) {
        Predicate<ExportedLayer> isMember = layer -> groupOf(layer).equals(Optional.of(group));
        if (!isFirst) {
            return ModulePatterns.only(isMember, layers);
        }
        List<String> targets = new ArrayList<>(List.of("Linear"));
        targets.addAll(
                ModulePatterns.only(isMember.and(layer -> layer.description().role() == Role.EMBEDDING), layers));
        // A pattern that mentions experts, such as another group's for shared ones, outranks Linear in transformers.
        if (hasRivals
                && layers.stream().filter(ExportedLayer::isExpert).allMatch(isMember)
                && layers.stream().anyMatch(ExportedLayer::isExpert)) {
            targets.add("re:(.*\\.)?experts\\.\\d+\\..*");
        }
        return targets;
    }

    @Override
    public List<Loader> loaders() {
        return List.of(new CompressedTensorsInTransformers(this::format), new CompressedTensorsInVllm(this::format));
    }
}
