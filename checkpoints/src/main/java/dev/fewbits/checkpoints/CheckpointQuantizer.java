package dev.fewbits.checkpoints;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.layouts.StoredLayout;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.util.Map;
import java.util.Set;

/** Writes a quantized copy of a checkpoint in the stored layout, holding one tensor's codes at a time. */
public final class CheckpointQuantizer {
    private CheckpointQuantizer() {}

    /**
     * Quantizes the tensors of the plan, copies the others as they are, and returns the bytes of tensor data written. A
     * convolution is quantized as the matrix [out, in·kh·kw].
     *
     * @param plan the scheme for each tensor, by name, as it applies to the stored axes
     * @throws BadInputException if a tensor holds a value that its scheme refuses, or the name of a scale is taken
     */
    public static long write(
            Checkpoint source, Map<String, Scheme> plan, Backend backend, Destination destination, Progress progress) {
        return write(source, plan, Map.of(), backend, destination, progress);
    }

    /** Likewise, where some tensors of the plan have their codes already, as from GPTQ. */
    public static long write(
            Checkpoint source,
            Map<String, Scheme> plan,
            Map<String, QuantizedTensor> codes,
            Backend backend,
            Destination destination,
            Progress progress) {
        plan.keySet().forEach(source::entry);
        if (!Set.of("plain", "fewbits").contains(source.layout())) {
            throw new BadInputException(source.label() + " is already quantized, in the " + source.layout()
                    + " layout: dequantize it first");
        }
        CheckpointWriter writer =
                new CheckpointWriter(source, source.contents().config.withQuantization(MissingNode.getInstance()));
        for (Entry entry : source.entries()) {
            Scheme scheme = plan.get(entry.name());
            Weight weight = entry.weight();
            if (scheme != null) {
                InputAxis axis = source.model().of(entry.name()).inputAxis();
                writer.addQuantized(
                        weight.main().file(),
                        new StoredLayout.Form(entry.name(), scheme, axis.matrixShape(entry.shape()), entry.shape()),
                        false,
                        memory -> codes.containsKey(entry.name())
                                ? codes.get(entry.name())
                                : weight.quantize(axis.matrix(entry.tensor()), scheme, backend, memory));
            } else if (entry.isQuantized()) {
                writer.addQuantized(
                        weight.main().file(),
                        StoredLayout.Form.of(weight, entry.scheme().orElseThrow()),
                        weight.hasGroupIndex(),
                        entry::quantized);
            } else {
                writer.copy(entry.main());
            }
        }
        return writer.write(destination, progress);
    }

    /** The bytes of tensor data that {@link #write} would write. */
    public static long bytes(Checkpoint source, Map<String, Scheme> plan) {
        long bytes = 0;
        for (Entry entry : source.entries()) {
            Scheme scheme = plan.get(entry.name());
            if (scheme == null) {
                bytes += entry.storedBytes();
            } else {
                long[] matrix = source.model().of(entry.name()).inputAxis().matrixShape(entry.shape());
                bytes += StoredLayout.slots(entry.name(), scheme, matrix, false).stream()
                        .mapToLong(Slot::byteSize)
                        .sum();
            }
        }
        return bytes;
    }
}
