package dev.fewbits.models.internal.ops;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Request;
import dev.fewbits.checkpoints.ActivationScheme;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A linear layer, with the arithmetic that a server would give it.
 *
 * @param tensor the checkpoint's name for its weight, or for the stack that holds it
 * @param weight [out, in]
 * @param inputs how its inputs are quantized, if they are
 * @param halfType what a chip's matrix unit takes in place of f32
 */
public record Linear(
        String tensor,
        Operand weight,
        Optional<Tensor> bias,
        Optional<ActivationScheme> inputs,
        Optional<Accumulator> accumulator,
        Format halfType) {

    /** The same layer with other weights, and plain arithmetic. */
    public Linear with(QuantizedTensor other) {
        return new Linear(tensor, Operand.of(other), bias, Optional.empty(), Optional.empty(), halfType);
    }

    public int outputs() {
        return (int) weight.elements().rows();
    }

    public Signal apply(Execution pass, Signal x) {
        return applyEach(pass, List.of(this), new int[] {x.rows}, x);
    }

    /** Gives each layer its own rows of the signal, up to its end row, in one grouped GEMM. */
    public static Signal applyEach(Execution pass, List<Linear> layers, int[] ends, Signal x) {
        List<Gemm> products = new ArrayList<>();
        for (int i = 0, from = 0; i < ends.length; from = ends[i++]) {
            pass.listener().input(layers.get(i), x, from, ends[i]);
            products.add(layers.get(i).product(pass.backend(), x.tensor(from, ends[i])));
        }
        int outputs = layers.getFirst().outputs();
        Request<Tensor> request = products.size() == 1 ? products.getFirst() : new GroupedGemm(products);
        Signal y = new Signal(pass.floats(request, (long) x.rows * outputs), x.rows, outputs);
        pass.onTheWayBack(() -> {
            for (int i = 0, from = 0; i < ends.length; from = ends[i++]) {
                pass.listener().gradient(layers.get(i), x, y, from, ends[i]);
                Tensor outer = Tensor.of(y.gradient(), y.rows, outputs).slice(0, from, ends[i]);
                Gemm back = Gemm.of(Operand.of(outer), layers.get(i).weight.transposed());
                x.addGradient(from * x.columns, pass.floats(back, outer.rows() * x.columns));
            }
        });
        return y;
    }

    /** The product with some inputs, whose result is f32. */
    public Gemm product(Backend backend, Tensor x) {
        try {
            Gemm product = withoutBias(backend, x);
            return bias.map(product::withBias).orElse(product);
        } catch (BadInputException e) {
            throw new BadInputException("in the layer of '" + tensor + "': " + e.getMessage(), e);
        }
    }

    private Gemm withoutBias(Backend backend, Tensor x) {
        boolean onChip = accumulator.filter(Accumulator::isChip).isPresent();
        Operand a = inputs.map(scheme -> Operand.of(scheme.quantize(x, backend)))
                .orElseGet(() -> Operand.of(onChip ? backend.run(Cast.ieee(x, halfType)) : x));
        Gemm plain = Gemm.of(a, weight);
        Gemm product = accumulator.map(plain::withAccumulator).orElse(plain);
        if (inputs.isEmpty() && weight.quantized().isPresent()) {
            product = onChip ? product.withDequantizedFormat(halfType) : product.withScaleOrder(ScaleOrder.DEQUANTIZE);
        }
        product.check();
        return product;
    }
}
