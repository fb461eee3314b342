package dev.fewbits.gptq;

import dev.fewbits.backend.Backend;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;

/** The f32 matrix arithmetic of GPTQ. Products are {@link Gemm}s, so every machine gives the same bits. */
record Matrices(Backend backend) {
    /** A · Bᵀ. */
    Tensor product(Tensor a, Tensor b) {
        return backend.run(Gemm.of(a, b));
    }

    /** C + A · Bᵀ. */
    Tensor productAddedTo(Tensor c, Tensor a, Tensor b) {
        return backend.run(Gemm.of(a, b).withStart(c));
    }

    static Tensor part(Tensor matrix, long top, long bottom, long left, long right) {
        return matrix.slice(0, top, bottom).slice(1, left, right);
    }

    static Tensor negated(Tensor matrix) {
        float[] values = matrix.toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] = -values[i];
        }
        return Tensor.of(values, matrix.shape());
    }
}
