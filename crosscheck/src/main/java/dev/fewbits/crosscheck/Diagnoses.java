package dev.fewbits.crosscheck;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Explainer;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Asks the {@link Explainer} why a backend's result is not the twin's. */
final class Diagnoses {
    private Diagnoses() {}

    /** Lines to follow the difference, or nothing for a request or data that the explainer does not take. */
    static String of(Request<?> request, @Nullable Object result) {
        try {
            return diagnose(request, result)
                    .map(diagnosis -> diagnosis.verdict() == Diagnosis.Verdict.CORRECT
                            ? "\nAs a kernel's output, for which other bits are allowed, it would be " + diagnosis
                            : "\n" + diagnosis)
                    .orElse("");
        } catch (BadInputException e) {
            return "";
        }
    }

    private static Optional<Diagnosis> diagnose(Request<?> request, @Nullable Object result) {
        Explainer explainer = Explainer.sampling();
        return switch (request) {
            case Gemm gemm when result instanceof Tensor c -> Optional.of(explainer.gemm(gemm, c));
            case GroupedGemm grouped when result instanceof Tensor c -> Optional.of(explainer.gemm(grouped, c));
            case Quantize quantize
            when result instanceof QuantizedTensor got -> {
                Scheme scheme =
                        quantize.given().isPresent() ? quantize.scheme().with("scale=given") : quantize.scheme();
                yield Optional.of(
                        explainer.quantizer(quantize.source(), QuantizedTensor.of(scheme, got.codes(), got.scales())));
            }
            case Cast cast
            when result instanceof Tensor codes
                    && Arrays.equals(codes.shape(), cast.source().shape()) ->
                Optional.of(explainer.quantizer(
                        withoutNonFinite(cast.source(), cast),
                        QuantizedTensor.of(asScheme(cast), withoutNonFinite(codes, cast), Scales.of(1))));
            default -> Optional.empty();
        };
    }

    /** A copy with 1 wherever the cast's source is not a finite f32, which a quantizer would refuse. */
    private static Tensor withoutNonFinite(Tensor tensor, Cast cast) {
        Tensor copy = Tensor.allocate(tensor.format(), Tensor.HEAP, tensor.shape());
        long one = tensor.format().encode(1);
        for (long i = 0; i < tensor.size(); i++) {
            long code = Float.isFinite((float) cast.source().get(i)) ? tensor.code(i) : one;
            Packing.write(copy, i / tensor.columns(), i % tensor.columns(), code);
        }
        return copy;
    }

    /** A cast is a quantizer whose scale is 1. */
    private static Scheme asScheme(Cast cast) {
        return Scheme.parse(cast.format() + "/tensor/scale=given/round=" + cast.rounding()
                + (cast.rounding() == Rounding.STOCHASTIC ? "/seed=" + cast.seed() : "")
                + (cast.overflow() == Overflow.NON_FINITE ? "/overflow=nonfinite" : ""));
    }
}
