package dev.fewbits.checkpoints.internal.export;

import dev.fewbits.checkpoints.internal.families.Model;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.internal.writers.ExportedLayer;
import dev.fewbits.checkpoints.internal.writers.LayoutWriter;
import dev.fewbits.checkpoints.internal.writers.Loader;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.TensorDescription;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Holds one model's tensors against a layout and the loader that must take the result. */
public record Fitting(Model model, LayoutWriter writer, Loader loader) {
    /** Why the tensor cannot be quantized in this layout, whatever the scheme. */
    public Optional<String> obstacle(Weight weight) {
        TensorDescription described = model.of(weight.name());
        Role role = described.role();
        String reason = null;
        if (role == Role.EXPERTS) {
            boolean apart =
                    !model.expertsIn(weight.name()).isEmpty() && loader.experts(model) != Loader.Experts.STACKED;
            reason = apart
                    ? null
                    : "stacked experts, for which " + loader.name() + " has no quantized form in this layout";
        } else if (role == Role.CONVOLUTION || role == Role.ROUTER || role == Role.NORM) {
            reason = role.phrase() + ", which loaders of this layout take only plain";
        } else if (!weight.name().endsWith(".weight") || weight.shape().length != 2) {
            reason = "not the LAYER.weight matrix of a linear layer";
        } else if (described.inputAxis() != InputAxis.LAST) {
            reason = "a Conv1D weight, stored as [in, out], and loaders of this layout take only Linear layers";

        } else if (described.tiedTo().isPresent()) {
            reason = "tied to " + described.tiedTo().get() + ", and loaders cannot tie quantized weights";
        } else if (role == Role.EMBEDDING && !model.isTokenEmbedding(weight.name())) {
            reason = "an embedding of something else than tokens, which models read directly";
        }
        return Optional.ofNullable(reason);
    }

    /** Why a tensor that has no {@link #obstacle} cannot take this scheme, which is in its stored form. */
    public Optional<String> misfit(Weight weight, Scheme scheme) {
        return place(weight, Optional.of(scheme), Optional.empty()).stream()
                .map(Placed::layer)
                .flatMap(
                        layer -> writer
                                .objection(layer, scheme)
                                .or(() -> refusedByLoader(loader.objection(model, layer, scheme)))
                                .stream())
                .findFirst();
    }

    /** Why the loader would not take these layers together. */
    public Optional<String> conflict(List<ExportedLayer> layers) {
        return refusedByLoader(objection(loader, layers));
    }

    /** Nothing loads a model without its type, so the loader has no say there. */
    private Optional<String> refusedByLoader(Optional<String> objection) {
        return objection
                .filter(_ -> model.type().isPresent())
                .map(why -> loader.name() + " would not load it, since " + why);
    }

    /** Why any one of the layout's loaders would not take these layers. */
    public Optional<String> objection(Loader any, List<ExportedLayer> layers) {
        for (ExportedLayer layer : layers) {
            boolean isStack = layer.description().role() == Role.EXPERTS;
            boolean wasStack = !model.holds(layer.name());
            if (any.experts(model) == (isStack ? Loader.Experts.APART : Loader.Experts.STACKED)
                    && (isStack || wasStack)) {
                return Optional.of("it takes this model's experts only " + (isStack ? "one by one" : "stacked"));
            }
            Optional<String> objection = layer.scheme().flatMap(scheme -> any.objection(model, layer, scheme));
            if (objection.isPresent()) {
                return objection;
            }
        }
        return any.objection(model).or(() -> any.objection(model, layers));
    }

    /** The layers that a tensor becomes: none if a config need not mention it, and several if experts go apart. */
    public List<Placed> place(
            Weight weight, Optional<Scheme> scheme, Optional<Function<SegmentAllocator, QuantizedTensor>> codes) {
        TensorDescription described = model.of(weight.name());
        long[] shape = weight.shape();
        List<ExpertMatrix> matrices = scheme.isPresent() || loader.experts(model) == Loader.Experts.APART
                ? model.expertsIn(weight.name())
                : List.of();
        if (!matrices.isEmpty()) {
            long inputs = shape[described.inputAxis() == InputAxis.LAST ? 2 : 1];
            return matrices.stream()
                    .map(matrix -> new Placed(
                            new ExportedLayer(
                                    matrix.name(),
                                    model.of(matrix.name()),
                                    new long[] {matrix.outputs(), inputs},
                                    scheme),
                            weight,
                            Optional.of(matrix),
                            codes))
                    .toList();
        }
        boolean isLayer = described.role() == Role.EXPERTS
                || (shape.length == 2 && weight.name().endsWith(".weight"));
        return isLayer
                ? List.of(new Placed(
                        new ExportedLayer(weight.name(), described, shape, scheme), weight, Optional.empty(), codes))
                : List.of();
    }

    /** A name that the tensor shares with those that must be stored as it is. */
    public String unit(Weight weight) {
        TensorDescription described = model.of(weight.name());
        if (!writer.mixesSchemes()) {
            return "all layers";
        }
        return described.role() == Role.EXPERTS || model.isOneExpert(weight.name())
                ? "all experts"
                : described.fusedGroup().orElse(weight.name());
    }
}
