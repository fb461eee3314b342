package dev.fewbits.checkpoints.internal.convert;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.Activations;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.NotReadException;
import dev.fewbits.checkpoints.internal.layouts.StoredLayout;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Which tensors of a checkpoint change when it moves to the other FP8 flavour. All the others are copied. */
public final class Fp8Plan {
    private static final Map<DType, DType> TO_FNUZ =
            Map.of(DType.F8_E4M3, DType.F8_E4M3FNUZ, DType.F8_E5M2, DType.F8_E5M2FNUZ);
    private static final Map<DType, DType> TO_OCP =
            Map.of(DType.F8_E4M3FNUZ, DType.F8_E4M3, DType.F8_E5M2FNUZ, DType.F8_E5M2);

    private final Contents contents;
    private final Layout layout;
    private final Architecture.Fp8 flavour;
    private final double factor;
    private final Map<DType, Fp8Recoding> recodings = new HashMap<>();
    private final Map<String, Fp8Recoding> recoded = new HashMap<>();
    private final Map<String, Rescaling> rescaled = new HashMap<>();
    private final Map<String, Map<String, String>> metadata = new HashMap<>();

    public Fp8Plan(Contents contents, Layout layout, List<Weight> weights, Architecture.Fp8 flavour) {
        this.contents = contents;
        this.layout = layout;
        this.flavour = flavour;
        factor = flavour == Architecture.Fp8.FNUZ ? 2 : 0.5;
        (flavour == Architecture.Fp8.FNUZ ? TO_FNUZ : TO_OCP)
                .forEach((from, to) -> recodings.put(
                        from,
                        new Fp8Recoding(
                                Objects.requireNonNull(from.format), Objects.requireNonNull(to.format), factor)));
        weights.forEach(this::plan);
        if (recoded.isEmpty()) {
            throw new BadInputException(
                    contents.label() + " has no FP8 weights, so there is nothing to convert: see 'fewbits quantize'");
        }
        // ComfyUI's marker states the flavour by its type.
        contents.tensors().values().stream()
                .filter(tensor -> layout.isMarker(tensor.name()))
                .forEach(this::recodeIfFp8);
    }

    public Optional<Fp8Recoding> recoding(String tensor) {
        return Optional.ofNullable(recoded.get(tensor));
    }

    public Optional<Rescaling> rescaling(String tensor) {
        return Optional.ofNullable(rescaled.get(tensor));
    }

    /** What the stored layout says of a tensor after the move. */
    public Map<String, String> metadata(String tensor) {
        return metadata.getOrDefault(tensor, Map.of());
    }

    private void plan(Weight weight) {
        // The block size does not matter here, so a file that has lost its config can still be converted.
        if (!(weight.problem().orElse(null) instanceof NotReadException unknown && unknown.lacksOnlyBlockSize())) {
            weight.requireReadable();
        }
        boolean isFp8 = weight.main().dtype().isFp8Element();
        if (isFp8) {
            planCodes(weight);
        }
        if (layout instanceof StoredLayout && weight.isQuantized()) {
            Scheme scheme = weight.scheme().orElseThrow();
            metadata.put(
                    weight.name(),
                    StoredLayout.Form.of(
                                    weight,
                                    recoding(weight.name())
                                            .map(recoding -> withFormat(scheme, recoding.target()))
                                            .orElse(scheme))
                            .metadata());
        }
        if (weight.isQuantized()) {
            weight.activationParts().forEach((part, tensor) -> planActivation(weight.module(), part, tensor, isFp8));
        } else {
            planLoneScale(weight.main());
        }
    }

    private void planCodes(Weight weight) {
        StoredTensor codes = weight.main();
        if (!recodings.containsKey(codes.dtype())) {
            throw new BadInputException(contents.label() + " is already " + flavour + ": '" + codes.name() + "' is "
                    + codes.format().orElseThrow() + ". Converting twice would change its values, so use it as it is");
        }
        recodeIfFp8(codes);
        Optional<ScaleRule> twoLevels = weight.scheme().map(Scheme::scaleRule).filter(ScaleRule::isTwoLevel);
        if (twoLevels.isPresent()) {
            boolean divides = twoLevels.get().tensorScale() == ScaleRule.TensorScale.DIVIDE;
            rescale(contents.require(codes.name() + StoredLayout.TENSOR_SCALE), divides ? 1 / factor : factor);
        } else {
            rescale(weight.isQuantized() ? weight.parts().get(1) : scaleByName(codes), factor);
        }
        // Older compressed-tensors files have zero points of 0 in the weight's type.
        weight.parts().stream()
                .filter(part -> part.name().endsWith("zero_point"))
                .forEach(this::recodeIfFp8);
        if (weight.activationParts().isEmpty() && (layout instanceof StoredLayout || !weight.isQuantized())) {
            ActivationScales.OF_INPUTS.forEach(part ->
                    contents.find(Names.prefixOf(codes.name()) + part).ifPresent(scale -> rescale(scale, factor)));
        }
    }

    /** Activations are taken to be of the weight's kind, unless the config says what they are. */
    private void planActivation(String module, String part, StoredTensor tensor, boolean weightIsFp8) {
        Optional<Activations> stated = part.startsWith("output") ? layout.outputs(module) : layout.inputs(module);
        if (stated.map(Activations::isFp8).orElse(weightIsFp8) && !part.endsWith("zero_point")) {
            rescale(tensor, factor);
        }
    }

    /** A scale of the attention, or of a layer whose weight is plain. */
    private void planLoneScale(StoredTensor tensor) {
        String name = tensor.name();
        if (ActivationScales.inAttention(name, contents).isPresent()) {
            if (layout.cache().map(Activations::isFp8).orElse(true)) {
                rescale(tensor, factor);
            }
        } else if (name.contains(".") && ActivationScales.isScale(tensor)) {
            planActivation(name.substring(0, name.lastIndexOf('.')), Names.partOf(name), tensor, false);
        }
    }

    private void recodeIfFp8(StoredTensor tensor) {
        Fp8Recoding recoding = recodings.get(tensor.dtype());
        if (recoding != null) {
            recoded.put(tensor.name(), recoding);
        }
    }

    private void rescale(StoredTensor scales, double by) {
        rescaled.put(scales.name(), new Rescaling(scales, by));
    }

    /** The one scale of codes that are no layer, as in a kernel's dump. */
    private StoredTensor scaleByName(StoredTensor codes) {
        String name = codes.name();
        List<StoredTensor> found = Stream.of("_scale", "_scale_inv")
                .flatMap(end -> contents.find(name + end).stream())
                .toList();
        if (found.size() != 1) {
            throw new BadInputException("cannot convert " + codes
                    + (found.isEmpty()
                            ? ": it has no scale, so nothing can make up for its bytes' new meaning. Add '" + name
                                    + "_scale'"
                            : ": it has several scales, "
                                    + found.stream().map(StoredTensor::name).toList() + ". Keep one"));
        }
        return found.getFirst();
    }

    /** A stated max= is in the units of the old format. */
    private static Scheme withFormat(Scheme scheme, Format format) {
        return Scheme.parse(format
                + scheme.definition()
                        .substring(scheme.definition().indexOf('/'))
                        .replaceFirst("/max=[^/]*", ""));
    }
}
