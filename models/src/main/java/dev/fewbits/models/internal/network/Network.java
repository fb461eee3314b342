package dev.fewbits.models.internal.network;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Operand;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Norm;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.models.internal.ops.Wiring;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A decoder whose parts are loaded when they are asked for, and dropped by the caller. */
public final class Network {
    private static final String HEAD = "lm_head";

    private final Hyperparameters architecture;
    private final Weights weights;
    private final String tokens;
    private final Optional<String> positions;
    private final List<Supplier<Block>> layers = new ArrayList<>();
    private final Supplier<Norm> finalNorm;
    private final String head;

    /** @throws BadInputException if the checkpoint lacks a tensor, or has one that the architecture has no place for */
    public Network(Checkpoint checkpoint, Hyperparameters architecture, Precision precision, Execution pass) {
        this.architecture = architecture;
        weights = new Weights(checkpoint, precision, pass, architecture.halfType);
        Blueprint blueprint = new Blueprint(weights, architecture);
        DecoderFamily.Names names = architecture.family.names();
        String root = weights.has(names.tokens() + ".weight") ? "" : names.root();
        tokens = root + names.tokens() + ".weight";
        blueprint.require(tokens, architecture.vocabulary, architecture.hidden);
        positions = names.positions().map(module -> root + module + ".weight");
        positions.ifPresent(table -> blueprint.require(table, architecture.positions, architecture.hidden));
        Blocks blocks = new Blocks(architecture, blueprint, weights);
        for (int layer = 0; layer < architecture.layers; layer++) {
            layers.add(blocks.layer(root + names.layers() + "." + layer + ".", layer));
        }
        finalNorm = blueprint.norm(root + names.finalNorm(), architecture.hidden);
        boolean hasHead = weights.has(HEAD + ".weight") || !architecture.is("tie_word_embeddings");
        head = hasHead ? HEAD + ".weight" : tokens;
        blueprint.require(head, architecture.vocabulary, architecture.hidden);
        for (Entry entry : checkpoint.entries()) {
            boolean isIdle = entry.isActivationScale()
                    || (checkpoint.model().of(entry.name()).role() == Role.BUFFER
                            && !(entry.name().endsWith(".bias") && entry.shape().length == 1));
            if (!blueprint.used().contains(entry.name()) && !isIdle) {
                throw new BadInputException(
                        "it has the tensor '" + entry.name() + "', for which its config leaves no place");
            }
        }
    }

    /** An embedding's name, and the row that each token of a batch takes from it. */
    public Map<String, int[]> lookups(Batch batch) {
        Map<String, int[]> lookups = new LinkedHashMap<>(Map.of(tokens, batch.tokens));
        positions.ifPresent(table -> lookups.put(table, batch.positions));
        return lookups;
    }

    public Signal rows(Operand table, int[] ids) {
        return weights.rows(table, ids);
    }

    /** The hidden state that enters the first layer, for each batch. */
    public List<Signal> embed(Execution pass, List<Batch> batches) {
        Map<String, Operand> tables = new HashMap<>();
        List<Signal> states = new ArrayList<>();
        for (Batch batch : batches) {
            states.add(lookups(batch).entrySet().stream()
                    .map(lookup -> rows(tables.computeIfAbsent(lookup.getKey(), weights::operand), lookup.getValue()))
                    .reduce((a, b) -> Wiring.add(pass, a, b))
                    .orElseThrow());
        }
        return states;
    }

    public int layers() {
        return architecture.layers;
    }

    public Block layer(int number) {
        return layers.get(number).get();
    }

    /** Takes the hidden states of the batches through a layer. */
    public List<Signal> advance(Execution pass, int layer, List<Signal> states, List<Batch> batches) {
        Block block = layer(layer);
        return IntStream.range(0, states.size())
                .mapToObj(i -> block.apply(pass, states.get(i), batches.get(i)))
                .toList();
    }

    /** What turns the last hidden state into logits. */
    public record Head(Norm norm, Linear output) {
        /** So many logits are in memory at a time. */
        private static final int LOGITS = 1 << 24;

        public Signal logits(Execution pass, Signal hidden) {
            return output.apply(pass, norm.apply(pass, hidden));
        }

        /** Tells the listener what the head would multiply, and spares the logits. */
        public void announce(Execution pass, List<Signal> states) {
            states.forEach(state -> pass.listener().input(output, norm.apply(pass, state), 0, state.rows));
        }

        public int rowsAtOnce() {
            return Math.ceilDiv(LOGITS, output.outputs());
        }
    }

    public Head head() {
        return new Head(finalNorm.get(), weights.linear(head, weights.operand(head), Optional.empty()));
    }
}
