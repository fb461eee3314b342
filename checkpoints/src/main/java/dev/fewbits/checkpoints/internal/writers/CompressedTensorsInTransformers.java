package dev.fewbits.checkpoints.internal.writers;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.families.Trait;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** What transformers loads with compressed-tensors 0.21. */
record CompressedTensorsInTransformers(Function<Scheme, CompressedTensorsFormat> formats) implements Transformers {
    @Override
    public Experts experts(Model model) {
        return model.has(Trait.EXPERTS_BECOME_LAYERS) ? Experts.APART : Transformers.super.experts(model);
    }

    /** It stacks these as it loads them, and dequantizes them on the way with code of its own, which knows few schemes. */
    private static boolean isMerged(Model model, ExportedLayer layer) {
        return model.isOneExpert(layer.name()) && !model.has(Trait.EXPERTS_BECOME_LAYERS);
    }

    @Override
    public Optional<String> objection(Model model, ExportedLayer layer, Scheme scheme) {
        CompressedTensorsFormat format = formats.apply(scheme);
        if (format.isPacked() && layer.description().role() == Role.EMBEDDING) {
            return Optional.of("it cannot build an embedding with packed weights");
        }
        if (!isMerged(model, layer)) {
            return format.isPacked() && model.has(Trait.NEEDS_UNPACKED_WEIGHTS)
                    ? Optional.of("it cannot build this architecture with packed weights")
                    : Optional.empty();
        }
        if (format.hasStaticInputs()) {
            return Optional.of("it has no place for the input scales of experts");
        }
        boolean reads = switch (format.kind()) {
            case FLOAT -> format.hasOneScalePerRowAtMost();
            case PACK -> scheme.zeroPointFormat().isEmpty();
            case MXFP4 -> true;
            case INT, MXFP8, NVFP4 -> false;
        };
        return reads
                ? Optional.empty()
                : Optional.of(
                        "it reads experts only as FP8 by tensor or row, MXFP4, or symmetric integers with plain activations");
    }

    @Override
    public Optional<String> objection(Model model, List<ExportedLayer> layers) {
        List<ExportedLayer> merged =
                layers.stream().filter(layer -> isMerged(model, layer)).toList();
        boolean allFp8 = layers.stream()
                .flatMap(layer -> layer.scheme().stream())
                .allMatch(scheme -> scheme.format().equals(Formats.E4M3FN));
        if (!allFp8 && merged.stream().anyMatch(layer -> layer.scheme().isEmpty())) {
            return Optional.of("it loads plain experts only beside FP8 layers");
        }
        return Loader.unlike(
                        merged,
                        layer -> layer.expertsModules().findFirst(),
                        scheme -> formats.apply(scheme).declaration())
                .or(() -> Loader.unlike(
                        merged,
                        layer -> layer.scheme().map(_ -> "quantized"),
                        scheme -> formats.apply(scheme).declaration()))
                .map(pair -> "it reads all experts alike, but " + pair);
    }

    @Override
    public String activations(Scheme scheme) {
        return formats.apply(scheme)
                .activations()
                .map(how -> "are rounded to " + how)
                .orElse("stay in the model's type");
    }
}
