package dev.fewbits.internal.gemm;

import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.function.IntFunction;

/** Runs the plain products of a batched or grouped GEMM into one result. */
public record Multiplying(Workers workers, IntFunction<TileKernels> kernels, Engine engine) {
    // Under so many multiply-adds, waking the threads for each product costs more than an uneven share of products.
    private static final double SMALL_PRODUCT = 1 << 24;

    /** Writes every element of one product. */
    public interface Engine {
        void multiply(Product product, Workers workers, Tensor result);
    }

    public Tensor run(List<Gemm> parts, Format output, long[] shape, SegmentAllocator memory) {
        parts.forEach(Gemm::check);
        Tensor result = Tensor.allocate(output, memory, shape);
        Tensor rows = result.reshape(result.rows(), result.columns());
        long[] tops = new long[parts.size() + 1];
        Workers able = workers;
        boolean allSmall = true;
        for (int i = 0; i < parts.size(); i++) {
            Gemm part = parts.get(i);
            tops[i + 1] = tops[i] + part.m();
            able = Product.able(part, able, result);
            allSmall &= (double) part.m() * part.n() * part.k() < SMALL_PRODUCT;
        }
        int atOnce = allSmall ? Math.clamp(parts.size(), 1, able.threads()) : 1;
        Workers share = new Workers(able.threads() / atOnce);
        new Workers(atOnce).run(parts.size(), () -> i -> {
            Gemm part = parts.get(i);
            if (part.m() > 0 && part.n() > 0) {
                engine.multiply(new Product(part, kernels), share, rows.slice(0, tops[i], tops[i + 1]));
            }
        });
        return result;
    }
}
