package dev.fewbits.models;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.internal.network.Batch;
import dev.fewbits.models.internal.network.Hyperparameters;
import dev.fewbits.models.internal.network.Network;
import dev.fewbits.models.internal.network.Precision;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.models.internal.text.NativeTokenizer;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A checkpoint that fewbits can run. It stays in its files, and must stay open. */
public final class LanguageModel {
    /** So many tokens go through a layer together. */
    static final int BATCH_TOKENS = 2048;

    private static final String TOKENIZER = "tokenizer.json";

    private final Checkpoint checkpoint;
    private final Hyperparameters architecture;
    private final Execution pass;

    private LanguageModel(Checkpoint checkpoint, Execution pass) {
        this.checkpoint = checkpoint;
        this.pass = pass;
        try {
            architecture = new Hyperparameters(checkpoint.configJson().orElse("{}"));
            network(Precision.F32);
        } catch (BadInputException e) {
            throw new BadInputException("cannot run " + checkpoint.label() + ": " + e.getMessage(), e);
        }
    }

    /**
     * A model whose products run on the backend, and whose other work runs on so many threads.
     *
     * @throws BadInputException naming the family, the setting or the tensor that keeps it from running
     */
    public static LanguageModel of(Checkpoint checkpoint, Backend backend, int threads) {
        return new LanguageModel(checkpoint, new Execution(backend, threads));
    }

    /** On the Java backend and all processors. */
    public static LanguageModel of(Checkpoint checkpoint) {
        return of(checkpoint, Backends.java(), Runtime.getRuntime().availableProcessors());
    }

    /** Another checkpoint, to run in the same way. */
    LanguageModel sibling(Checkpoint other) {
        LanguageModel sibling = new LanguageModel(other, pass);
        if (!sibling.architecture.hasSizesOf(architecture)) {
            throw new BadInputException(
                    other.label() + " is another model than " + checkpoint.label() + ": their sizes differ");
        }
        return sibling;
    }

    public Checkpoint checkpoint() {
        return checkpoint;
    }

    Execution pass() {
        return pass;
    }

    Network network(Precision precision) {
        return new Network(checkpoint, architecture, precision, pass);
    }

    public int usualContext() {
        return Math.min(Tokens.USUAL_CONTEXT, architecture.positions);
    }

    /** The file of the tokenizer that {@link #tokenize} needs. */
    public Path requireTokenizer() {
        return checkpoint
                .path()
                .map(path -> Files.isDirectory(path) ? path.resolve(TOKENIZER) : path.resolveSibling(TOKENIZER))
                .filter(Files::exists)
                .orElseThrow(() -> new BadInputException(
                        checkpoint.label() + " has no " + TOKENIZER + " to read text with: add it, or give token ids"));
    }

    /** Cuts text into sequences of {@code context} tokens. Each starts with the tokens that the model expects first. */
    public Tokens tokenize(String text, int context) {
        try (NativeTokenizer tokenizer = NativeTokenizer.read(requireTokenizer())) {
            return Tokens.cut(tokenizer.opening(), tokenizer.encode(text, false), context);
        }
    }

    /** The logits [length, vocabulary] of one sequence, with everything computed in f32. */
    public Tensor logits(int... sequence) {
        Network network = network(Precision.F32);
        List<Signal> states = lastStates(network, pass, Tokens.of(sequence), Progress.NONE);
        return network.head().logits(pass, states.getFirst()).tensor();
    }

    /** Hears what a linear layer multiplies. */
    @FunctionalInterface
    public interface InputListener {
        /** The inputs are [tokens, in], and valid only during the call. A layer is heard once for each batch. */
        void hear(Entry weight, Tensor inputs);
    }

    /** Runs the model in f32 and tells what each linear layer gets. A tied head is heard under its embedding's name. */
    public void listen(Tokens tokens, InputListener listener, Progress progress) {
        Execution heard = pass.heardBy(new Execution.Listener() {
            @Override
            public void input(Linear layer, Signal input, int from, int to) {
                listener.hear(checkpoint.entry(layer.tensor()), input.tensor(from, to));
            }
        });
        Network network = network(Precision.F32);
        List<Signal> states = lastStates(network, heard, tokens, progress);
        network.head().announce(heard, states);
    }

    private List<Signal> lastStates(Network network, Execution execution, Tokens tokens, Progress progress) {
        List<Batch> batches = batches(tokens, BATCH_TOKENS);
        List<Signal> states = network.embed(execution, batches);
        for (int layer = 0; layer < network.layers(); layer++) {
            progress.at("layer " + layer, layer, network.layers());
            states = network.advance(execution, layer, states, batches);
        }
        return states;
    }

    /** Refuses tokens that the model cannot take. */
    List<Batch> batches(Tokens tokens, int mostTokens) {
        List<int[]> sequences = tokens.sequences();
        for (int row = 0; row < sequences.size(); row++) {
            int[] sequence = sequences.get(row);
            if (architecture.hasLearnedPositions() && sequence.length > architecture.positions) {
                throw new BadInputException("a sequence has " + sequence.length + " tokens, and " + checkpoint.label()
                        + " has " + architecture.positions + " positions: use a shorter --context");
            }
            for (int i = 0; i < sequence.length; i++) {
                if (sequence[i] < 0 || sequence[i] >= architecture.vocabulary) {
                    throw new BadInputException("the token at [" + row + ", " + i + "] is " + sequence[i] + ", and "
                            + checkpoint.label() + " has the tokens 0 to " + (architecture.vocabulary - 1));
                }
            }
        }
        return Batch.of(sequences, mostTokens);
    }
}
