package dev.fewbits.internal.testkit;

import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.SampleReportingFormat;

/** Makes jqwik print the values of a failing tensor or product, and not the shapes alone. */
public final class TensorReporting implements SampleReportingFormat {
    private static final int SHOWN = 256;

    /** The value as an f32 where it is one, since those digits are enough to type it in again. */
    public static String brief(double value) {
        return (float) value == value ? Float.toString((float) value) : Double.toString(value);
    }

    @Override
    public boolean appliesTo(Object value) {
        return value instanceof Tensor || value instanceof Gemm;
    }

    @Override
    public Optional<String> label(Object value) {
        return Optional.of(value
                + (value instanceof Tensor tensor && tensor.size() > SHOWN
                        ? ", of which the first " + SHOWN + " "
                        : " "));
    }

    @Override
    public Object report(Object value) {
        if (value instanceof Gemm gemm) {
            return Stream.of(gemm.a(), gemm.b())
                    .map(each -> report(
                            each.quantized().map(QuantizedTensor::dequantize).orElse(each.elements())))
                    .toList();
        }
        Tensor tensor = (Tensor) value;
        return LongStream.range(0, Math.min(tensor.size(), SHOWN))
                .mapToObj(index -> Double.valueOf(brief(tensor.get(index))))
                .toList();
    }
}
