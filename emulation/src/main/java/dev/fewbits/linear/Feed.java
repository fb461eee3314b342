package dev.fewbits.linear;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.gemm.Operand;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns a layer's matrices of one kind (weights, activations or gradients) into operands. */
final class Feed {
    /** A matrix as an operand, and its transpose as one, made when first needed. */
    static final class Both {
        final Operand asGiven;
        private final Supplier<Operand> transposer;
        private @Nullable Operand transposed;

        Both(Operand asGiven, Supplier<Operand> transposer) {
            this.asGiven = asGiven;
            this.transposer = transposer;
        }

        /** The same values on both sides: nothing is quantized again. */
        Both(Operand asGiven) {
            this(asGiven, asGiven::transposed);
        }

        synchronized Operand transposed() {
            if (transposed == null) {
                transposed = transposer.get();
            }
            return transposed;
        }
    }

    private final @Nullable Scheme scheme;
    private final @Nullable DelayedScaling delayed;
    private final Backend backend;

    Feed(@Nullable Scheme scheme, int amaxHistory, Backend backend) {
        this.scheme = scheme;
        this.backend = backend;
        delayed = scheme == null || amaxHistory == 0 ? null : new DelayedScaling(scheme, amaxHistory, 0);
    }

    Both operands(Tensor matrix) {
        Scheme chosen = scheme;
        if (chosen == null) {
            return new Both(Operand.of(matrix));
        }
        if (delayed != null) {
            return new Both(Operand.of(delayed.quantize(matrix, backend)));
        }
        return new Both(
                Operand.of(backend.run(Quantize.of(matrix, chosen))),
                () -> Operand.of(backend.run(Quantize.of(matrix.transpose(), chosen))));
    }
}
