package dev.fewbits.hip.internal.kernels;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.Method;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A scheme as the Rule of rule.h. */
final class Rules {
    private static final Pattern IMPLEMENTED = Pattern.compile("""
            tensor | row | token | column | asym | zero=float | shift=before | levels=2 | tensor-scale=divide
            | scale=(floor|ceil|even|rceil|mse|given) | work=(source|eager) | apply=(divide|reciprocal|ratio)
            | quirks=(torchao|compressed-tensors|vllm)
            | (group|block|axis|scale-format|threshold|tensor-amax|max|min-scale|min-amax|round|seed|overflow
               |percentile)=.+
            """, Pattern.COMMENTS);

    private Rules() {}

    /** Names the first option that the kernels do not implement. A new option is refused until it is listed above. */
    static Optional<String> refusal(Scheme scheme) {
        return Stream.of(scheme.definition().split("/"))
                .skip(1)
                .filter(option -> !IMPLEMENTED.matcher(option).matches())
                .findFirst()
                .map(option ->
                        "the GPU kernels do not implement " + option + ", in " + scheme + ": use the java backend");
    }

    /** The rule for decoding, which does not depend on a source. */
    static Struct of(Scheme scheme) {
        return of(scheme, Formats.F32);
    }

    static Struct of(Scheme scheme, Format source) {
        ResolvedScheme resolved = new ResolvedScheme(scheme, source);
        ScaleRule rule = resolved.rule;
        Struct struct = new Struct();
        Stream.of(
                        resolved.element,
                        rule.scaleFormat(),
                        scheme.zeroPointFormat().orElse(Formats.INT8),
                        resolved.sourceType,
                        resolved.scaleWorking,
                        resolved.working)
                .forEach(format -> struct.struct(KernelArguments.format(format)));
        addChoices(struct, scheme, resolved);
        return struct.floats(rule.max(), rule.limit(), resolved.minScale, rule.minAmax(), rule.tensorAmax())
                .floats(resolved.middle, resolved.origin, resolved.clipsBelow, resolved.clipsAbove)
                .floats(resolved.doublesFrom, resolved.floor, (float)
                        rule.scaleFormat().max())
                .floats(resolved.lowestTensorScale, resolved.highestTensorScale)
                .longs(scheme.seed());
    }

    private static void addChoices(Struct struct, Scheme scheme, ResolvedScheme resolved) {
        ScaleRule rule = resolved.rule;
        int method = rule.method() == Method.RCEIL ? 2 : resolved.givesPowersOfTwo ? 1 : 0;
        int zeroPoint = switch (rule.zeroPoint()) {
            case NONE -> 0;
            case INT -> 1;
            case FLOAT -> 2;
        };
        int levels = !rule.isTwoLevel() ? 0 : resolved.tensorScaleDivides ? 2 : 1;
        int application = rule.application() == ScaleRule.Application.RATIO ? 2 : resolved.multiplies ? 1 : 0;
        int quirks = switch (rule.quirks()) {
            case NONE -> 0;
            case TORCHAO -> 1;
            case COMPRESSED_TENSORS -> 2;
            case VLLM -> 3;
        };
        struct.ints(
                        method,
                        zeroPoint,
                        KernelArguments.rounding(scheme.rounding()),
                        KernelArguments.overflow(scheme.overflow()))
                .ints(levels, application, quirks)
                .flag(resolved.shiftsFirst)
                .flag(resolved.dropsNegativeZero)
                .flag(resolved.holdsZero)
                .ints(Math.getExponent(rule.max()));
    }
}
