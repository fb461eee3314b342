package dev.fewbits.backend;

/** Quantizes, dequantizes and sums the error in one fused pass that holds neither the codes nor a dequantized copy. */
public record Measure(Quantize quantization) implements Request<ErrorSums> {
    @Override
    public Class<ErrorSums> resultType() {
        return ErrorSums.class;
    }
}
