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
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** DeepSeek's block FP8: e4m3fn codes, f32 multipliers called {@code weight_scale_inv}, and dynamic activations. */
public final class BlockFp8Writer implements LayoutWriter {
    @Override
    public Scheme stored(Scheme asked) {
        if (!asked.format().equals(Formats.E4M3FN)
                || !asked.granularity().toString().startsWith("block=")
                || asked.scaleRule().isTwoLevel()) {
            throw new BadInputException("the block-fp8 layout cannot hold " + asked
                    + ": use e4m3fn/block=128x128, and for FNUZ then 'fewbits convert'");
        }
        return asked;
    }

    @Override
    public boolean mixesSchemes() {
        return false;
    }

    @Override
    public Optional<String> objection(ExportedLayer layer, Scheme scheme) {
        Role role = layer.description().role();
        return role == Role.LINEAR
                ? Optional.empty()
                : Optional.of("the block-fp8 layout cannot hold " + role.phrase());
    }

    @Override
    public List<Slot> slots(String prefix, Scheme scheme, long[] shape) {
        return List.of(
                Slot.of(prefix + "weight", scheme.format(), shape),
                Slot.of(
                        prefix + "weight_scale_inv",
                        Formats.F32,
                        scheme.grid(shape).shape()));
    }

    @Override
    public List<Tensor> parts(QuantizedTensor weight, SegmentAllocator memory) {
        return List.of(weight.codes(), weight.scales().multipliers().cast(Formats.F32));
    }

    @Override
    public JsonNode settings(Model model, List<ExportedLayer> layers) {
        Granularity block = layers.stream()
                .flatMap(layer -> layer.scheme().stream())
                .findFirst()
                .orElseThrow()
                .granularity();
        ObjectNode settings = JsonNodeFactory.instance
                .objectNode()
                .put("quant_method", "fp8")
                .put("fmt", "e4m3")
                .put("activation_scheme", "dynamic");
        settings.putArray("weight_block_size").add((int) block.blockRows()).add((int) block.blockColumns());
        // These lists take no patterns. Both loaders apply their own renamings to them.
        Set<String> plain = new TreeSet<>(ModulePatterns.weightless(model, layers));
        layers.stream().filter(layer -> layer.scheme().isEmpty()).forEach(layer -> {
            layer.modules().forEach(plain::add);
            layer.expertsModules().forEach(plain::add);
        });
        // transformers reads the first list, and vLLM the second.
        plain.forEach(settings.putArray("modules_to_not_convert")::add);
        plain.forEach(settings.putArray("ignored_layers")::add);
        return settings;
    }

    @Override
    public List<Loader> loaders() {
        return List.of(new InTransformers(), new InVllm());
    }

    private static String byGroup(Scheme scheme) {
        return "are quantized to FP8 in groups of " + scheme.granularity().blockColumns();
    }

    private record InTransformers() implements Transformers {

        /** Without a GPU it works the block's size out from the number of scales. */
        @Override
        public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
            Granularity block = scheme.granularity();
            return isRagged(layer.shape()[0], block.blockRows()) || isRagged(layer.shape()[1], block.blockColumns())
                    ? Optional.of("it needs whole blocks, and " + block + " does not divide "
                            + Arrays.toString(layer.shape()))
                    : Optional.empty();
        }

        private static boolean isRagged(long length, long extent) {
            return length > extent && length % extent != 0;
        }

        @Override
        public Optional<String> objection(Model model, List<ExportedLayer> layers) {
            return Loader.unlike(layers, layer -> layer.expertsModules().findFirst(), Scheme::granularity)
                    .map(pair -> "it reads a layer's experts alike, but " + pair);
        }

        @Override
        public String activations(Scheme scheme) {
            return byGroup(scheme) + " on a GPU that has FP8, and elsewhere stay in the model's type";
        }
    }

    private record InVllm() implements Vllm {
        @Override
        public Object storage(Scheme scheme) {
            return scheme.granularity();
        }

        @Override
        public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
            return Optional.empty();
        }

        @Override
        public String activations(Scheme scheme) {
            return byGroup(scheme);
        }
    }
}
