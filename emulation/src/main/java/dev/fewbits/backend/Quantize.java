package dev.fewbits.backend;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns a float tensor into codes and scales, as {@link Scheme} defines. */
public final class Quantize implements Request<QuantizedTensor> {
    private final Tensor source;
    private final Scheme scheme;
    private final @Nullable Scales given;

    private Quantize(Tensor source, Scheme scheme, @Nullable Scales given) {
        if (!(source.format() instanceof FloatFormat)) {
            String held = source.format() instanceof Codebook ? "a codebook's codes" : "integers";
            throw new BadInputException("cannot quantize " + source + ": it holds " + held + ". Cast it to f32 first");
        }
        this.source = source;
        this.scheme = scheme;
        this.given = given;
    }

    /** With scales found from the data. */
    public static Quantize of(Tensor source, Scheme scheme) {
        if (scheme.scaleRule().method() == ScaleRule.Method.GIVEN) {
            throw new BadInputException(scheme + " takes its scales from the caller: supply them, or drop scale=given");
        }
        return new Quantize(source, scheme, null);
    }

    /** With static scales, whatever the scheme's own rule. They must be finite and above zero. */
    public static Quantize of(Tensor source, Scheme scheme, Scales given) {
        Scales fitted = given.fittedTo(scheme, source.shape());
        float outer = fitted.tensorScale().orElse(1f);
        Tensor multipliers = fitted.multipliers();
        for (long block = 0; block < multipliers.size(); block++) {
            float scale = scheme.scaleRule().effectiveScale((float) multipliers.get(block), outer);
            double zero = fitted.zeroPoints().isEmpty()
                    ? 0
                    : fitted.zeroPoints().get().get(block);
            if (!(scale > 0 && outer > 0 && Float.isFinite(scale) && Double.isFinite(zero))) {
                throw new BadInputException("cannot quantize with the given scale " + scale
                        + (Double.isFinite(zero) ? "" : " and zero point " + zero) + " at "
                        + Shapes.describeIndex(multipliers.shape(), block) + ": scales must be finite and above zero");
            }
        }
        return new Quantize(source, scheme, fitted);
    }

    public Tensor source() {
        return source;
    }

    public Scheme scheme() {
        return scheme;
    }

    /** The static scales, in the scheme's stored form. The result shares their memory. */
    public Optional<Scales> given() {
        return Optional.ofNullable(given);
    }

    @Override
    public Class<QuantizedTensor> resultType() {
        return QuantizedTensor.class;
    }

    @Override
    public String toString() {
        return "Quantize[" + source + " to " + scheme + (given == null ? "]" : " with given scales]");
    }
}
