package dev.fewbits.crosscheck;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** The tensors that a request reads, which no backend may change. */
final class RequestInputs {
    private RequestInputs() {}

    static long checksum(Request<?> request) {
        CRC32C checksum = new CRC32C();
        of(request).forEach(tensor -> checksum.update(tensor.data().toArray(ValueLayout.JAVA_BYTE)));
        return checksum.getValue();
    }

    private static Stream<Tensor> of(Request<?> request) {
        return switch (request) {
            case Cast cast -> Stream.of(cast.source());
            case Quantize quantize ->
                Stream.concat(
                        Stream.of(quantize.source()), quantize.given().stream().flatMap(RequestInputs::parts));
            case Measure measure -> of(measure.quantization());
            case Dequantize dequantize -> parts(dequantize.source());
            case Compare compare -> Stream.of(compare.reference(), compare.test());
            case CompareQuantized compare -> Stream.concat(Stream.of(compare.reference()), parts(compare.test()));
            case Gemm gemm ->
                Stream.of(parts(gemm.a()), parts(gemm.b()), gemm.start().stream(), gemm.bias().stream())
                        .flatMap(Function.identity());
            case GroupedGemm grouped -> grouped.groups().stream().flatMap(RequestInputs::of);
            default -> Stream.empty();
        };
    }

    private static Stream<Tensor> parts(Operand operand) {
        return operand.quantized().map(RequestInputs::parts).orElseGet(() -> Stream.of(operand.elements()));
    }

    static Stream<Tensor> parts(QuantizedTensor tensor) {
        return Stream.concat(Stream.of(tensor.codes()), parts(tensor.scales()));
    }

    private static Stream<Tensor> parts(Scales scales) {
        return Stream.concat(Stream.of(scales.multipliers()), scales.zeroPoints().stream());
    }
}
