package dev.fewbits.nd4j;

import dev.fewbits.backend.Backends;
import dev.fewbits.gptq.LayerHessian;
import dev.fewbits.tensor.Tensor;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A {@link LayerHessian} that takes ND4J's arrays too. Immutable, and in no workspace. */
public final class Hessian {
    final LayerHessian sums;

    private Hessian(LayerHessian sums) {
        this.sums = sums;
    }

    /** From activations [..., in]. */
    public static Hessian of(INDArray activations) {
        return of(ArrayMemory.borrow(activations));
    }

    /** From activations [..., in]. */
    public static Hessian of(Tensor activations) {
        return new Hessian(LayerHessian.of(activations, Backends.java()));
    }

    /** The Hessian of this one's tokens and another's together. */
    public Hessian merge(Hessian other) {
        return new Hessian(sums.merge(other.sums));
    }

    /** The number of inputs. */
    public int width() {
        return sums.width();
    }

    public long tokens() {
        return sums.tokens();
    }
}
