package dev.fewbits.internal.gemm;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/** What a matrix unit makes of a request under the {@code native} accumulator, once the unit's model is known. */
public final class NativeSums {
    private NativeSums() {}

    /** As {@link #under}, with the chip's own model. */
    public static Optional<Gemm> on(Architecture chip, Gemm plain) {
        return chip.accumulator().flatMap(name -> under(Accumulator.parse(name), plain));
    }

    /** The request that has the unit's bits, unless the model does not take these operands. */
    public static Optional<Gemm> under(Accumulator model, Gemm plain) {
        try {
            Gemm modelled = plain.withAccumulator(model);
            if (plain.scaleOrder() == ScaleOrder.DEQUANTIZE || !hasIntegerWeights(plain)) {
                modelled.check();
                return Optional.of(modelled);
            }
            Gemm widened =
                    modelled.withOperands(plain.a(), widenedWeights(plain)).withScaleOrder(plain.scaleOrder());
            widened.check();
            return Optional.of(widened);
        } catch (BadInputException noSuchModel) {
            return Optional.empty();
        }
    }

    private static boolean hasIntegerWeights(Gemm gemm) {
        return gemm.a().quantized().isEmpty()
                && List.<Format>of(Formats.F16, Formats.BF16)
                        .contains(gemm.a().elements().format())
                && gemm.b().quantized().isPresent()
                && gemm.b().elements().format() instanceof IntFormat
                && gemm.b().elements().size() > 0;
    }

    /** W4A16 kernels turn the integers, less their zero points, into A's format, and scale the sums. */
    private static Operand widenedWeights(Gemm gemm) {
        Product product = new Product(gemm);
        int k = gemm.k();
        int rows = Math.toIntExact(gemm.n());
        int segments = product.schedule.segmentStarts.length;
        float[] values = new float[Math.multiplyExact(rows, k)];
        float[] scales = new float[rows * segments];
        List<Row> decoded = product.b.readAll();
        for (int i = 0; i < rows; i++) {
            System.arraycopy(decoded.get(i).values, 0, values, i * k, k);
            System.arraycopy(decoded.get(i).scales, 0, scales, i * segments, segments);
        }
        Format format = gemm.a().elements().format();
        int length = segments == 1 ? k : product.schedule.segmentStarts[1];
        return Operand.of(QuantizedTensor.of(
                Scheme.parse(format + "/group=" + length + "/scale=given"),
                Tensor.of(values, rows, k).cast(format),
                Scales.of(Tensor.of(scales, rows, segments))));
    }
}
