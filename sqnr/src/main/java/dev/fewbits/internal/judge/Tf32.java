package dev.fewbits.internal.judge;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.stream.Stream;

/** Products of f32 operands as NVIDIA's matrix units take them. */
public final class Tf32 {
    private Tf32() {}

    /** The product of the operands' values, rounded to tf32. */
    public static Gemm rounded(Gemm gemm, Rounding rounding) {
        return gemm.withOperands(rounded(gemm.a(), rounding), rounded(gemm.b(), rounding));
    }

    private static Operand rounded(Operand operand, Rounding rounding) {
        Tensor values = operand.quantized().map(QuantizedTensor::dequantize).orElse(operand.elements());
        return Operand.of(Backends.java().run(new Cast(values, Formats.TF32, rounding, Overflow.NON_FINITE, 0)));
    }

    /** Whether the product has f32 operands, and its accumulator is a chip that takes those as tf32. */
    static boolean isNeededBy(Gemm gemm) {
        return Stream.of(gemm.a(), gemm.b())
                        .allMatch(each -> each.quantized().isEmpty()
                                && each.elements().format().equals(Formats.F32))
                && MatrixModel.named(gemm.accumulator().name()).stream()
                        .anyMatch(model -> model.multiplies(Formats.TF32, Formats.TF32));
    }

    /**
     * The product as its chip can run it: with f32 operands that hold tf32 values in that format.
     *
     * @throws BadInputException if that would change a value, since kernels round in different ways
     */
    public static Gemm ifNeeded(Gemm gemm) {
        if (!isNeededBy(gemm)) {
            return gemm;
        }
        Gemm cut = rounded(gemm, Rounding.TOWARD_ZERO);
        if (changes(gemm.a(), cut.a()) || changes(gemm.b(), cut.b())) {
            throw new BadInputException(
                    gemm.accumulator().name()
                            + " has no model for f32 operands, and takes them as tf32, which has fewer digits than these."
                            + " Say how they are rounded: --tf32 nearest-even as in cuBLAS, or --tf32 toward-zero as in Triton");
        }
        return cut;
    }

    private static boolean changes(Operand before, Operand after) {
        return Backends.java()
                        .run(new Compare(before.elements(), after.elements()))
                        .mismatches()
                > 0;
    }
}
