package dev.fewbits.internal.gemm;

import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.function.IntFunction;

/** Runs the plain products of a batched or grouped GEMM in turn, into one result. */
public record Multiplying(Workers workers, IntFunction<TileKernels> kernels, Engine engine) {
    /** Writes every element of one product. */
    public interface Engine {
        void multiply(Product product, Workers workers, Tensor result);
    }

    public Tensor run(List<Gemm> parts, Format output, long[] shape, SegmentAllocator memory) {
        parts.forEach(Gemm::check);
        Tensor result = Tensor.allocate(output, memory, shape);
        Tensor rows = result.reshape(result.rows(), result.columns());
        long top = 0;
        for (Gemm part : parts) {
            if (part.m() > 0 && part.n() > 0) {
                Product product = new Product(part, kernels);
                engine.multiply(product, product.able(workers, result), rows.slice(0, top, top + part.m()));
            }
            top += part.m();
        }
        return result;
    }
}
