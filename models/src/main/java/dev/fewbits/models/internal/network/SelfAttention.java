package dev.fewbits.models.internal.network;

import dev.fewbits.backend.Dequantize;
import dev.fewbits.checkpoints.ActivationScheme;
import dev.fewbits.formats.Formats;
import dev.fewbits.models.internal.ops.Attention;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Norm;
import dev.fewbits.models.internal.ops.Rotary;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.models.internal.ops.Wiring;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/**
 * The attention half of a layer.
 *
 * @param projections those of the queries, keys and values, or one for all three, and then that of the output
 * @param headNorms those of the queries and the keys, or none
 */
record SelfAttention(
        String module,
        List<Linear> projections,
        List<Norm> headNorms,
        Optional<Rotary> rotary,
        Attention attention,
        Optional<ActivationScheme> keyScheme,
        Optional<ActivationScheme> valueScheme)
        implements Block {

    @Override
    public Signal apply(Execution pass, Signal x, Batch batch) {
        List<Signal> parts = project(pass, x);
        Signal queries = place(pass, parts, 0, batch);
        Signal keys = place(pass, parts, 1, batch);
        Signal values = parts.get(2);
        pass.listener().cache(module, keys, values);
        Signal mixed = attention.apply(
                pass, queries, cached(pass, keys, keyScheme), cached(pass, values, valueScheme), batch.positions);
        return projections.getLast().apply(pass, mixed);
    }

    private List<Signal> project(Execution pass, Signal x) {
        if (projections.size() > 2) {
            return projections.subList(0, 3).stream()
                    .map(layer -> layer.apply(pass, x))
                    .toList();
        }
        Signal all = projections.getFirst().apply(pass, x);
        int keys = attention.keyHeads() * attention.headSize();
        int queries = all.columns - 2 * keys;
        return List.of(
                Wiring.columns(pass, all, 0, queries),
                Wiring.columns(pass, all, queries, keys),
                Wiring.columns(pass, all, queries + keys, keys));
    }

    private Signal place(Execution pass, List<Signal> parts, int which, Batch batch) {
        Signal normed =
                headNorms.isEmpty() ? parts.get(which) : headNorms.get(which).apply(pass, parts.get(which));
        return rotary.map(turns -> batch.angles(turns).apply(pass, normed)).orElse(normed);
    }

    /** A row of the scheme is one head of one token. */
    private Signal cached(Execution pass, Signal x, Optional<ActivationScheme> scheme) {
        if (scheme.isEmpty()) {
            return x;
        }
        Tensor heads = x.tensor().reshape((long) x.rows * attention.keyHeads(), attention.headSize());
        QuantizedTensor codes = scheme.get().quantize(heads, pass.backend());
        return new Signal(pass.floats(new Dequantize(codes, Formats.F32), heads.size()), x.rows, x.columns);
    }
}
