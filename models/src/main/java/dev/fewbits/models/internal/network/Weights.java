package dev.fewbits.models.internal.network;

import dev.fewbits.backend.Dequantize;
import dev.fewbits.checkpoints.ActivationScheme;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Operand;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads a model's tensors as its layers need them, and holds them against the config. Nothing is kept. */
final class Weights {
    /** A length that the config does not fix. */
    static final int ANY = -1;

    private final Checkpoint checkpoint;
    private final Precision precision;
    private final Execution pass;
    private final Format halfType;
    private final Set<String> names;

    Weights(Checkpoint checkpoint, Precision precision, Execution pass, Format halfType) {
        this.checkpoint = checkpoint;
        this.precision = precision;
        this.pass = pass;
        this.halfType = halfType;
        names = checkpoint.entries().stream().map(Entry::name).collect(Collectors.toSet());
    }

    boolean has(String tensor) {
        return names.contains(tensor);
    }

    Entry entry(String tensor, long... shape) {
        Entry entry = checkpoint.entry(tensor);
        long[] found = entry.shape();
        boolean fits = found.length == shape.length
                && IntStream.range(0, shape.length).allMatch(axis -> shape[axis] == ANY || shape[axis] == found[axis]);
        if (!fits) {
            throw new BadInputException(
                    "'" + tensor + "' in " + checkpoint.label() + " has the shape " + Arrays.toString(found)
                            + ", and its config needs " + Arrays.toString(shape).replace("-1", "any"));
        }
        return entry;
    }

    /** The shape of a linear layer's weight as the file has it. */
    long[] stored(String tensor, long outputs, long inputs) {
        return isInOut(tensor) ? new long[] {inputs, outputs} : new long[] {outputs, inputs};
    }

    boolean isInOut(String tensor) {
        return checkpoint.model().of(tensor).inputAxis() == InputAxis.SECOND_LAST;
    }

    float[] vector(String tensor) {
        return pass.floats(checkpoint.entry(tensor).values(pass.backend(), Tensor.HEAP));
    }

    /** As it is stored, or quantized now. */
    Operand operand(String tensor) {
        Entry entry = checkpoint.entry(tensor);
        return entry.isQuantized()
                ? Operand.of(entry.quantized())
                : precision.weights().apply(entry).map(Operand::of).orElseGet(() -> Operand.of(entry.tensor()));
    }

    Linear linear(String module, boolean hasBias) {
        String tensor = module + ".weight";
        Operand stored = operand(tensor);
        return linear(
                tensor,
                isInOut(tensor) ? stored.transposed() : stored,
                hasBias ? Optional.of(Tensor.of(vector(module + ".bias"))) : Optional.empty());
    }

    Linear linear(String tensor, Operand weight, Optional<Tensor> bias) {
        Entry entry = checkpoint.entry(tensor);
        boolean isQuantized = entry.isQuantized() || precision.isQuantized().test(entry);
        Optional<ActivationScheme> inputs = precision
                .inputs()
                .filter(_ -> isQuantized)
                .map(ActivationScheme::dynamic)
                .or(() -> precision.followsConfig() ? checkpoint.inputScheme(entry) : Optional.empty());
        return new Linear(tensor, weight, bias, inputs, precision.accumulator().filter(_ -> isQuantized), halfType);
    }

    /** How an attention module quantizes its keys, {@code k}, or its values, {@code v}. */
    Optional<ActivationScheme> cache(String attention, String kind) {
        return precision
                .cache()
                .map(ActivationScheme::dynamic)
                .or(() -> precision.followsConfig() ? checkpoint.cacheScheme(attention, kind) : Optional.empty());
    }

    /** Some rows of an embedding. */
    Signal rows(Operand table, int[] ids) {
        long[] rows = Arrays.stream(ids).asLongStream().toArray();
        Tensor picked = table.quantized()
                .map(codes -> codes.scheme().granularity().blockRows() == 1
                        ? pass.backend().run(new Dequantize(codes.select(0, rows), Formats.F32))
                        : pass.backend().run(new Dequantize(codes, Formats.F32)).select(0, rows))
                .orElseGet(() -> table.elements().select(0, rows));
        return new Signal(pass.floats(picked), ids.length, (int) picked.columns());
    }
}
