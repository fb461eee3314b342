package dev.fewbits.models.internal.network;

import dev.fewbits.gemm.Operand;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Norm;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The tensors that a model is built from. Each is held against the config as it is asked for. */
final class Blueprint {
    private final Weights weights;
    private final Hyperparameters architecture;
    private final Set<String> used = new HashSet<>();

    Blueprint(Weights weights, Hyperparameters architecture) {
        this.weights = weights;
        this.architecture = architecture;
    }

    Set<String> used() {
        return used;
    }

    long[] require(String tensor, long... shape) {
        used.add(tensor);
        return weights.entry(tensor, shape).shape();
    }

    Supplier<Norm> norm(String module, int width) {
        boolean centers = architecture.is("layer_norm");
        require(module + ".weight", width);
        if (centers) {
            require(module + ".bias", width);
        }
        return () -> new Norm(
                weights.vector(module + ".weight"),
                centers ? weights.vector(module + ".bias") : null,
                architecture.epsilon);
    }

    /** A linear layer that is not loaded yet. */
    record Planned(int outputs, Supplier<Linear> loader) {}

    Planned linear(String module, int outputs, int inputs, boolean hasBias) {
        String tensor = module + ".weight";
        long found = require(tensor, weights.stored(tensor, outputs, inputs))[weights.isInOut(tensor) ? 1 : 0];
        if (hasBias) {
            require(module + ".bias", found);
        }
        return new Planned(Math.toIntExact(found), () -> weights.linear(module, hasBias));
    }

    /** The gate if there is one, the way up and the way down. */
    List<Planned> feedForward(String module, List<String> projections) {
        boolean hasBias = architecture.is("mlp_bias");
        List<Planned> layers = new ArrayList<>();
        int width = Weights.ANY;
        for (String up : projections.subList(0, projections.size() - 1)) {
            layers.add(linear(module + "." + up, width, architecture.hidden, hasBias));
            width = layers.getLast().outputs;
        }
        layers.add(linear(module + "." + projections.getLast(), architecture.hidden, width, hasBias));
        return layers;
    }

    /** Loads each expert's gate, way up and way down when it is first asked for, be they stored one by one or stacked. */
    Supplier<IntFunction<List<Linear>>> experts(String module, List<String> projections, int count) {
        String up = module + ".experts.gate_up_proj";
        String down = module + ".experts.down_proj";
        if (!weights.has(up)) {
            List<List<Planned>> experts = IntStream.range(0, count)
                    .mapToObj(expert -> feedForward(module + ".experts." + expert, projections))
                    .toList();
            return () -> expert -> experts.get(expert).stream()
                    .map(planned -> planned.loader.get())
                    .toList();
        }
        long width = require(down, count, architecture.hidden, Weights.ANY)[2];
        require(up, count, 2 * width, architecture.hidden);
        return () -> {
            Operand ups = weights.operand(up);
            Operand downs = weights.operand(down);
            return expert -> List.of(
                    weights.linear(up, ups.slice(0, expert, expert + 1).slice(1, 0, width), Optional.empty()),
                    weights.linear(up, ups.slice(0, expert, expert + 1).slice(1, width, 2 * width), Optional.empty()),
                    weights.linear(down, downs.slice(0, expert, expert + 1), Optional.empty()));
        };
    }
}
