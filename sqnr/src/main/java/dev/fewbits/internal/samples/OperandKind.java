package dev.fewbits.internal.samples;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A GEMM operand's type: a scheme, or a bare format without scales. */
public record OperandKind(Format format, @Nullable Scheme scheme) {
    /** Reads a scheme, or the name of a format. */
    public static OperandKind parse(String text) {
        boolean named = Scheme.named().stream().anyMatch(each -> each.toString().equalsIgnoreCase(text.strip()));
        if (!named && !text.contains("/")) {
            return new OperandKind(Format.parse(text), null);
        }
        Scheme scheme = Scheme.parse(text);
        return new OperandKind(scheme.format(), scheme);
    }

    /** Gaussian values of uneven size, quantized. */
    public Operand uneven(Samples samples, long... shape) {
        if (scheme == null) {
            return Operand.of(samples.uneven(format, shape));
        }
        Tensor values = samples.uneven(Formats.F32, shape);
        boolean given = scheme.scaleRule().method() == ScaleRule.Method.GIVEN;
        Quantize request =
                given ? Quantize.of(values, scheme, samples.unevenScales(scheme, shape)) : Quantize.of(values, scheme);
        return Operand.of(Backends.scalar().run(request));
    }

    /** Small whole numbers under scales of 1 and 2, whose products any accumulator sums exactly while K is short. */
    public Operand exactlySummable(Samples samples, long... shape) {
        return of(samples.smallIntegers(format, shape), each -> samples.scales(each, i -> 1 + samples.below(2), shape));
    }

    /** These codes, with uneven scales. */
    public Operand of(Tensor codes, Samples samples) {
        return of(codes, each -> samples.unevenScales(each, codes.shape()));
    }

    /** These codes, with scales if the kind has any. */
    public Operand of(Tensor codes, Function<Scheme, Scales> scales) {
        return scheme == null ? Operand.of(codes) : Operand.of(QuantizedTensor.of(scheme, codes, scales.apply(scheme)));
    }

    @Override
    public String toString() {
        return scheme == null ? format.toString() : scheme.toString();
    }
}
