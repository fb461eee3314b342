package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.Activations;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Joins what a checkpoint's config says of activations with the scales that its files hold for them. */
record DeclaredActivations(Contents contents, Layout layout, boolean isFnuz) {
    /** NVFP4's largest element times its largest block scale. */
    private static final float NVFP4_RANGE = 6 * 448;

    Optional<ActivationScheme> ofInputs(Weight weight) {
        if (!weight.isQuantized()) {
            return Optional.empty();
        }
        String module = weight.module();
        if (!module.matches(".*[.]([kv]_proj)") && layout.outputs(module).isPresent()) {
            throw notRun("quantizes the outputs of '" + module + "'");
        }
        Map<String, StoredTensor> parts = weight.activationParts();
        Optional<StoredTensor> scale = ActivationScales.OF_INPUTS.stream()
                .map(parts::get)
                .filter(Objects::nonNull)
                .findFirst();
        Optional<Activations> declared = layout.inputs(module)
                .or(() -> scale.filter(_ -> weight.format().orElseThrow().bits() == Byte.SIZE
                                && weight.format().orElseThrow() instanceof FloatFormat)
                        .map(_ -> Activations.STATIC_FP8));
        if (declared.isEmpty() && scale.isPresent() && layout.claim(module) == Layout.Claim.NONE) {
            throw notRun("has '" + scale.get().name() + "', and does not say what it scales");
        }
        return declared.map(how -> resolve(
                how, "the inputs of '" + module + "'", scale, Optional.ofNullable(parts.get("input_zero_point"))));
    }

    /** @param kind k or v */
    Optional<ActivationScheme> ofCache(String attention, String kind) {
        String projection = attention + "." + kind + "_proj";
        Optional<StoredTensor> scale = Stream.of(
                        attention + "." + kind + "_scale",
                        projection + "." + kind + "_scale",
                        projection + "." + ActivationScales.OF_OUTPUTS,
                        attention + ".attn." + kind + "_scale",
                        attention + ".kv_scale")
                .flatMap(name -> contents.find(name).stream())
                .findFirst();
        return layout.cache()
                .or(() -> layout.outputs(projection))
                .or(() -> scale.map(_ -> Activations.STATIC_FP8))
                .map(how -> resolve(
                        how,
                        "the cache of '" + attention + "'",
                        scale,
                        contents.find(attention + "." + kind + "_zero_point")));
    }

    private ActivationScheme resolve(
            Activations how, String what, Optional<StoredTensor> stored, Optional<StoredTensor> zeroPoint) {
        Scheme scheme;
        try {
            scheme = Scheme.parse(isFnuz ? how.scheme().replaceFirst("^(e4m3|e5m2)(fn)?/", "$1fnuz/") : how.scheme());
        } catch (BadInputException e) {
            throw notRun("quantizes " + what + " as " + how.scheme());
        }
        if (!how.isStatic()) {
            return ActivationScheme.dynamic(scheme);
        }
        StoredTensor tensor = stored.orElseThrow(() -> new BadInputException(contents.label()
                + " declares a static scale for " + what + " and has none: 'fewbits audit' lists every fault"));
        if (!scheme.hasTensorWideScale() || tensor.tensor().size() != 1) {
            throw notRun("has several static scales for " + what);
        }
        float scale = (float) tensor.tensor().get(0);
        if (!(scale > 0 && Float.isFinite(scale))) {
            throw new BadInputException("the scale '" + tensor.name() + "' in " + contents.label() + " is " + scale
                    + ": calibrate the model again");
        }
        if (scheme.scaleRule().isTwoLevel()) {
            boolean divides = scheme.scaleRule().tensorScale() == ScaleRule.TensorScale.DIVIDE;
            return ActivationScheme.dynamic(
                    scheme.with("tensor-amax=" + (divides ? NVFP4_RANGE / scale : NVFP4_RANGE * scale)));
        }
        Scales scales = Scales.of(scale);
        return new ActivationScheme(
                scheme,
                Optional.of(zeroPoint
                        .filter(_ -> scheme.zeroPointFormat().isPresent())
                        .map(zero -> scales.withZeroPoints(zero.tensor()))
                        .orElse(scales)));
    }

    private BadInputException notRun(String finding) {
        return new BadInputException(contents.label() + " " + finding
                + ", which fewbits does not run: dequantize it to evaluate its weights alone");
    }
}
