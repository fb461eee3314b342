package dev.fewbits.hip.internal.kernels;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.cpu.ElementRule;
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
            | scale=(floor|ceil|even|rceil|mse|given) | work=(source|eager) | apply=(reciprocal|ratio)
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
        ScaleRule rule = scheme.scaleRule();
        ElementRule elements = new ElementRule(scheme, 1);
        FloatFormat type = source instanceof FloatFormat floats && Tier.WIDE.contains(source) ? floats : Formats.F32;
        FloatFormat working = rule.precision() == ScaleRule.Precision.F32 ? Formats.F32 : type;
        FloatFormat elementWorking = rule.precision() == ScaleRule.Precision.EAGER ? type : Formats.F32;
        Struct struct = new Struct();
        Stream.of(
                        scheme.format(),
                        rule.scaleFormat(),
                        scheme.zeroPointFormat().orElse(Formats.INT8),
                        type,
                        working,
                        elementWorking)
                .forEach(format -> struct.struct(Arguments.format(format)));
        addChoices(struct, scheme, elements);
        boolean floorsAtNormal = rule.quirks() == ScaleRule.Quirks.TORCHAO && rule.minScale() == Float.MIN_NORMAL;
        float minScale = floorsAtNormal ? smallestNormal(working) : rule.minScale();
        float usable =
                rule.application() == ScaleRule.Application.DIVIDE ? Float.MIN_VALUE : smallestNormal(elementWorking);
        float smallest = (float) rule.scaleFormat().minPositive();
        float largest = (float) rule.scaleFormat().max();
        boolean divides = elements.tensorScaleDivides;
        return struct.floats(rule.max(), rule.limit(), minScale, rule.minAmax(), rule.tensorAmax())
                .floats(elements.middle, elements.origin, elements.clipsBelow, elements.clipsAbove, doublesFrom(scheme))
                .floats(
                        Math.max(minScale, rule.quirks() == ScaleRule.Quirks.NONE ? Math.max(smallest, usable) : 0),
                        largest)
                .floats(divides ? Math.nextUp(largest / Float.MAX_VALUE) : usable / smallest)
                .floats(divides ? Math.min(smallest / usable, Float.MAX_VALUE) : Float.MAX_VALUE / largest)
                .longs(scheme.seed());
    }

    private static void addChoices(Struct struct, Scheme scheme, ElementRule elements) {
        ScaleRule rule = scheme.scaleRule();
        int method = rule.method() == Method.RCEIL ? 2 : rule.scaleFormat().equals(Formats.E8M0) ? 1 : 0;
        int zeroPoint = switch (rule.zeroPoint()) {
            case NONE -> 0;
            case INT -> 1;
            case FLOAT -> 2;
        };
        int levels = !rule.isTwoLevel() ? 0 : elements.tensorScaleDivides ? 2 : 1;
        int application = rule.application() == ScaleRule.Application.RATIO ? 2 : elements.multiplies ? 1 : 0;
        int quirks = switch (rule.quirks()) {
            case NONE -> 0;
            case TORCHAO -> 1;
            case COMPRESSED_TENSORS -> 2;
            case VLLM -> 3;
        };
        struct.ints(method, zeroPoint, Arguments.rounding(scheme.rounding()), Arguments.overflow(scheme.overflow()))
                .ints(levels, application, quirks)
                .flag(elements.shiftsFirst)
                .flag(elements.dropsNegativeZero)
                .ints(Math.getExponent(rule.max()));
    }

    private static float smallestNormal(FloatFormat format) {
        return Math.scalb(1f, format.minExponent());
    }

    /** The significand of amax from which a power-of-two scale is twice that of the floor rule. */
    private static float doublesFrom(Scheme scheme) {
        ScaleRule rule = scheme.scaleRule();
        int digits = scheme.format() instanceof FloatFormat floats
                ? floats.mantissaBits()
                : Math.getExponent(scheme.format().max() / scheme.format().minPositive());
        return switch (rule.method()) {
            case CEIL -> Math.nextUp(1f);
            case EVEN -> rule.threshold() > 0 ? rule.threshold() : 2 - Math.scalb(0.5f, -digits);
            case RCEIL -> Math.nextUp(Math.scalb(rule.max(), -Math.getExponent(rule.max())));
            default -> 2;
        };
    }
}
