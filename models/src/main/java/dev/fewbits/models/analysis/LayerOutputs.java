package dev.fewbits.models.analysis;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Skipped;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.models.Tokens;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.LayerOutput;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The errors in the outputs of a model's layers, on inputs that were captured or that the model gave itself. */
public final class LayerOutputs {
    /** One layer's output under one scheme, with the activations as they are and with them quantized too. */
    public record Output(ErrorStats weightsOnly, ErrorStats both, long tokens) {
        Output merge(Output other) {
            return new Output(weightsOnly.merge(other.weightsOnly), both.merge(other.both), tokens + other.tokens);
        }
    }

    private final TensorSelection selection;
    private final List<Scheme> schemes;
    private final Function<Scheme, Optional<Scheme>> activationScheme;
    private final Backend backend;
    private final Map<String, List<Output>> outputs = new HashMap<>();

    /** @param activationScheme the one that goes with a scheme of the weights */
    public LayerOutputs(
            TensorSelection selection,
            List<Scheme> schemes,
            Function<Scheme, Optional<Scheme>> activationScheme,
            Backend backend) {
        this.selection = selection;
        this.schemes = schemes;
        this.activationScheme = activationScheme;
        this.backend = backend;
    }

    /** Measures the layers whose inputs a file holds under their names, and returns the inputs that fit no layer. */
    public List<Skipped> measure(Checkpoint captured, Checkpoint model) {
        List<Skipped> unused = new ArrayList<>();
        LayerNames.pair(captured, model, selection.measured(), unused).forEach((name, input) -> {
            try {
                add(model.entry(name), input.values(backend, Tensor.HEAP));
            } catch (BadInputException e) {
                throw new BadInputException(
                        "'" + input.name() + "' in " + captured.label() + " as the input of '" + name + "': "
                                + e.getMessage() + ". See also --in-out and --exclude",
                        e);
            }
        });
        return unused;
    }

    /** Measures every linear layer on what the model makes of these tokens. */
    public void measure(LanguageModel model, Tokens tokens, Progress progress) {
        model.listen(
                tokens,
                (weight, inputs) -> {
                    if (weight.shape().length == 2) {
                        add(weight, inputs);
                    }
                },
                progress);
    }

    /** One output for each scheme, or none if the layer had no input. */
    List<Output> of(Entry weight) {
        return outputs.getOrDefault(weight.name(), List.of());
    }

    private void add(Entry weight, Tensor input) {
        if (!selection.axes().containsKey(weight.name())) {
            return;
        }
        boolean transposed = selection.isTransposed(weight);
        Tensor stored = weight.tensor();
        LayerOutput layer = LayerOutput.of(input, transposed ? stored.transpose() : stored, backend);
        List<Output> earlier = of(weight);
        List<Output> merged = new ArrayList<>();
        for (Scheme scheme : schemes) {
            // Quantized as stored, so that stochastic rounding draws what the quantize command would.
            Tensor weights =
                    transposed ? roundTrip(stored, scheme.transposed()).transpose() : roundTrip(stored, scheme);
            ErrorStats weightsOnly = layer.errors(input, weights);
            ErrorStats both = activationScheme
                    .apply(scheme)
                    .map(ofInput -> layer.errors(roundTrip(input, ofInput), weights))
                    .orElse(weightsOnly);
            Output output = new Output(weightsOnly, both, input.rows());
            merged.add(earlier.isEmpty() ? output : earlier.get(merged.size()).merge(output));
        }
        outputs.put(weight.name(), merged);
    }

    private Tensor roundTrip(Tensor values, Scheme scheme) {
        return backend.run(new Dequantize(backend.run(Quantize.of(values, scheme)), Formats.F32));
    }
}
