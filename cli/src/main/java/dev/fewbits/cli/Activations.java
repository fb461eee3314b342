package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.sqnr.LayerOutput;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The captured inputs of a model's layers, and the errors in those layers' outputs. */
final class Activations {
    /** One layer's output under one scheme, with the activations as captured and with them quantized too. */
    record Output(ErrorStats weightsOnly, ErrorStats both, long tokens) {}

    private final Checkpoint file;
    private final Map<String, Entry> inputs;
    private final Function<Scheme, Optional<Scheme>> activationScheme;
    private final Backend backend;

    /**
     * @param inputs by the name of the weight that they feed
     * @param activationScheme the one that goes with a scheme of the weights
     */
    Activations(
            Checkpoint file,
            Map<String, Entry> inputs,
            Function<Scheme, Optional<Scheme>> activationScheme,
            Backend backend) {
        this.file = file;
        this.inputs = inputs;
        this.activationScheme = activationScheme;
        this.backend = backend;
    }

    /** One output for each scheme, or none if the layer's input was not captured. */
    List<Output> measure(Entry weight, boolean transposed, List<Scheme> schemes) {
        Entry input = inputs.get(weight.name());
        if (input == null) {
            return List.of();
        }
        try {
            return measure(input.values(backend, Tensor.HEAP), weight.tensor(), transposed, schemes);
        } catch (BadInputException e) {
            throw new BadInputException(
                    "'" + input.name() + "' in " + file.label() + " as the input of '" + weight.name() + "': "
                            + e.getMessage() + ". See also --in-out and --exclude",
                    e);
        }
    }

    private List<Output> measure(Tensor input, Tensor stored, boolean transposed, List<Scheme> schemes) {
        LayerOutput layer = LayerOutput.of(input, transposed ? stored.transpose() : stored, backend);
        List<Output> outputs = new ArrayList<>();
        for (Scheme scheme : schemes) {
            // Quantized as stored, so that stochastic rounding draws what the quantize command would.
            Tensor weights =
                    transposed ? roundTrip(stored, scheme.transposed()).transpose() : roundTrip(stored, scheme);
            ErrorStats weightsOnly = layer.errors(input, weights);
            ErrorStats both = activationScheme
                    .apply(scheme)
                    .map(ofInput -> layer.errors(roundTrip(input, ofInput), weights))
                    .orElse(weightsOnly);
            outputs.add(new Output(weightsOnly, both, input.rows()));
        }
        return outputs;
    }

    private Tensor roundTrip(Tensor values, Scheme scheme) {
        return backend.run(new Dequantize(backend.run(Quantize.of(values, scheme)), Formats.F32));
    }
}
