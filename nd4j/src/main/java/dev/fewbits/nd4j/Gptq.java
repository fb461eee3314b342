package dev.fewbits.nd4j;

import dev.fewbits.gptq.GptqQuantizer;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.transforms.Sparsity;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A {@link GptqQuantizer} that takes ND4J's arrays too. Each method does what its namesake there does. */
public final class Gptq {
    private final GptqQuantizer quantizer;

    private Gptq(GptqQuantizer quantizer) {
        this.quantizer = quantizer;
    }

    public static Gptq of(Hessian hessian) {
        return new Gptq(GptqQuantizer.of(hessian.sums));
    }

    public Gptq withDamping(double share) {
        return new Gptq(quantizer.withDamping(share));
    }

    public Gptq withActivationOrder() {
        return new Gptq(quantizer.withActivationOrder());
    }

    public Gptq withSparsity(Sparsity pattern) {
        return new Gptq(quantizer.withSparsity(pattern));
    }

    public QuantizedTensor quantize(INDArray weights, Scheme scheme) {
        return quantize(ArrayMemory.borrow(weights), scheme);
    }

    public QuantizedTensor quantize(Tensor weights, Scheme scheme) {
        return quantizer.quantize(weights, scheme);
    }

    public QuantizedTensor quantize(Tensor weights, Scheme scheme, Scales given) {
        return quantizer.quantize(weights, scheme, given);
    }
}
