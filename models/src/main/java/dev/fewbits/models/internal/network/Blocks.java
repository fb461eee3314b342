package dev.fewbits.models.internal.network;

import dev.fewbits.models.internal.network.Blueprint.Planned;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Norm;
import dev.fewbits.models.internal.ops.Routing;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.models.internal.ops.Wiring;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Plans the layers of a decoder. Planning checks their tensors, and a plan loads them when it is called. */
record Blocks(Hyperparameters architecture, Blueprint blueprint, Weights weights) {
    Supplier<Block> layer(String prefix, int number) {
        DecoderFamily.Names names = architecture.family.names();
        Supplier<Block> attention =
                residual(prefix + names.attentionNorm(), attention(prefix + names.attention(), number));
        Supplier<Block> feedForward = residual(
                prefix + names.feedForwardNorm(),
                architecture
                        .experts(number)
                        .map(experts -> mixture(prefix, experts))
                        .orElseGet(() -> dense(prefix + "mlp")));
        return () -> {
            Block first = attention.get();
            Block second = feedForward.get();
            return (pass, hidden, batch) -> second.apply(pass, first.apply(pass, hidden, batch), batch);
        };
    }

    private Supplier<Block> residual(String normModule, Supplier<Block> planned) {
        Supplier<Norm> plannedNorm = blueprint.norm(normModule, architecture.hidden);
        return () -> {
            Norm norm = plannedNorm.get();
            Block branch = planned.get();
            return (pass, hidden, batch) ->
                    Wiring.add(pass, hidden, branch.apply(pass, norm.apply(pass, hidden), batch));
        };
    }

    private Supplier<Block> attention(String module, int number) {
        int queries = architecture.heads * architecture.headSize;
        int keys = architecture.keyHeads * architecture.headSize;
        List<String> names = architecture.family.names().projections();
        boolean hasBias = architecture.is("attention_bias");
        List<Planned> planned = new ArrayList<>();
        for (String name : names) {
            int outputs = names.size() == 1 ? queries + 2 * keys : planned.isEmpty() ? queries : keys;
            planned.add(blueprint.linear(
                    module + "." + name, outputs, architecture.hidden, hasBias || architecture.is("qkv_bias")));
        }
        planned.add(blueprint.linear(
                module + "." + architecture.family.names().attentionOutput(), architecture.hidden, queries, hasBias));
        List<Supplier<Norm>> headNorms = Stream.of(".q_norm", ".k_norm")
                .filter(_ -> architecture.is("qk_norm"))
                .map(name -> blueprint.norm(module + name, architecture.headSize))
                .toList();
        return () -> new SelfAttention(
                module,
                load(planned),
                headNorms.stream().map(Supplier::get).toList(),
                architecture.rotary,
                architecture.attention(number),
                weights.cache(module, "k"),
                weights.cache(module, "v"));
    }

    private static List<Linear> load(List<Planned> planned) {
        return planned.stream().map(one -> one.loader().get()).toList();
    }

    private Supplier<Block> dense(String module) {
        List<Planned> planned =
                blueprint.feedForward(module, architecture.family.names().feedForward());
        return () -> {
            List<List<Linear>> only = List.of(load(planned));
            return (pass, x, _) -> feedForward(pass, only, new int[] {x.rows}, x);
        };
    }

    private Supplier<Block> mixture(String prefix, Hyperparameters.Experts settings) {
        DecoderFamily.ExpertNames names = architecture.family.experts().orElseThrow();
        // transformers' own name for the module, which it saves under if asked to.
        String module = prefix + (weights.has(prefix + "mlp.gate.weight") ? "mlp" : names.module());
        Planned plannedRouter = blueprint.linear(module + ".gate", settings.count(), architecture.hidden, false);
        Supplier<IntFunction<List<Linear>>> planned = blueprint.experts(module, names.projections(), settings.count());
        return () -> {
            Linear router = plannedRouter.loader().get();
            IntFunction<List<Linear>> loader = planned.get();
            Map<Integer, List<Linear>> loaded = new HashMap<>();
            return (pass, x, _) -> {
                Routing routing = new Routing(router.apply(pass, x), settings.visits(), settings.normalizes());
                List<List<Linear>> experts = Arrays.stream(routing.experts())
                        .mapToObj(expert -> loaded.computeIfAbsent(expert, loader::apply))
                        .toList();
                return routing.combine(pass, feedForward(pass, experts, routing.ends(), routing.dispatch(pass, x)));
            };
        };
    }

    /** Each network takes its own rows, up to its end. */
    private Signal feedForward(Execution pass, List<List<Linear>> networks, int[] ends, Signal x) {
        BiFunction<Integer, Signal, Signal> step = (number, input) -> Linear.applyEach(
                pass, networks.stream().map(layers -> layers.get(number)).toList(), ends, input);
        int last = networks.getFirst().size() - 1;
        return step.apply(
                last, architecture.activation.apply(pass, step.apply(0, x), last == 2 ? step.apply(1, x) : null));
    }
}
