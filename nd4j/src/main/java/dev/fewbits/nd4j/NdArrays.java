package dev.fewbits.nd4j;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * fewbits on ND4J arrays. Shapes and indices are the logical ones, whatever the order or the strides. A contiguous
 * row-major array is read where it lies, any other through one copy, and none is changed. Resulting arrays are
 * row-major, written in place, and belong to the current workspace if there is one.
 */
public final class NdArrays {
    private NdArrays() {}

    /**
     * The array as a tensor, for the rest of the API. It is a view of a contiguous row-major array, which it keeps from
     * the garbage collector but which must not be closed while it is in use. An array in a workspace is copied, so that
     * the tensor outlives it.
     */
    public static Tensor toTensor(INDArray array) {
        ArrayMemory.requireAlive(array);
        return ArrayMemory.borrow(array.isAttached() ? ArrayMemory.outsideWorkspaces(() -> array.dup('c')) : array);
    }

    /** A copy of an f64, f32, f16, bf16, int8, uint8 or int32 tensor. */
    public static INDArray toArray(Tensor tensor) {
        INDArray array = ArrayMemory.allocate(tensor.format(), tensor.shape());
        ArrayMemory.writable(array).copyFrom(tensor.data());
        return array;
    }

    /** The result shares no memory with the array. */
    public static QuantizedTensor quantize(INDArray array, Scheme scheme) {
        return scheme.quantize(ArrayMemory.borrow(array));
    }

    /** The f32 values. */
    public static INDArray dequantize(QuantizedTensor quantized) {
        return dequantize(quantized, Formats.F32);
    }

    /** The f32 values, rounded to nearest-even in f64, f32, f16 or bf16. */
    public static INDArray dequantize(QuantizedTensor quantized, Format format) {
        return run(new Dequantize(quantized, format), format, quantized.shape());
    }

    /** Quantizes, and dequantizes to f32. */
    public static INDArray fakeQuantize(INDArray array, Scheme scheme) {
        return dequantize(quantize(array, scheme));
    }

    /** A[M, K] · B[N, K]ᵀ in f32, with B quantized beforehand and A as it is. */
    public static INDArray gemm(INDArray a, QuantizedTensor b) {
        return gemm(Gemm.of(ArrayMemory.borrow(a), b));
    }

    /** A[M, K] · B[N, K]ᵀ in f32, with each side under its scheme. */
    public static INDArray gemm(INDArray a, Scheme aScheme, INDArray b, Scheme bScheme) {
        return gemm(Gemm.of(quantize(a, aScheme), quantize(b, bScheme)));
    }

    /** Any GEMM, with its accumulator, bias and output format. */
    public static INDArray gemm(Gemm request) {
        return run(request, request.output(), request.shape());
    }

    /** As {@link Sqnr#between(Tensor, Tensor)}. The arrays may differ in type and layout. */
    public static double sqnr(INDArray reference, INDArray test) {
        return Sqnr.between(ArrayMemory.borrow(reference), ArrayMemory.borrow(test));
    }

    public static double sqnr(INDArray reference, QuantizedTensor test) {
        return Sqnr.between(ArrayMemory.borrow(reference), test);
    }

    private static INDArray run(Request<Tensor> request, Format format, long[] shape) {
        INDArray result = ArrayMemory.allocate(format, shape);
        MemorySegment memory = ArrayMemory.writable(result);
        Backends.java().run(request, (bytes, alignment) -> memory);
        return result;
    }
}
