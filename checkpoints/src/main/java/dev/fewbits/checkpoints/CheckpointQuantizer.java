package dev.fewbits.checkpoints;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.Map;
import java.util.Set;

/** Writes a quantized copy of a checkpoint, holding one tensor's codes at a time. */
public final class CheckpointQuantizer {
    private CheckpointQuantizer() {}

    /**
     * Quantizes the tensors of the plan, copies the others as they are, and returns the bytes of tensor data written.
     *
     * @param plan the scheme for each tensor, by name
     * @throws BadInputException if a tensor holds a value that its scheme refuses, or the name of a scale is taken
     */
    public static long write(
            Checkpoint source, Map<String, Scheme> plan, Backend backend, Destination destination, Progress progress) {
        plan.keySet().forEach(source::entry);
        if (!Set.of("plain", "fewbits").contains(source.layout())) {
            throw new BadInputException(source.label() + " is already quantized, in the " + source.layout()
                    + " layout: dequantize it first");
        }
        CheckpointWriter writer =
                new CheckpointWriter(source, source.contents().config.withQuantization(MissingNode.getInstance()));
        for (Entry entry : source.entries()) {
            Scheme scheme = plan.get(entry.name());
            String origin = entry.main().file();
            if (scheme != null) {
                writer.addQuantized(
                        origin,
                        entry.name(),
                        scheme,
                        entry.shape(),
                        false,
                        memory -> quantize(entry, scheme, backend, memory));
            } else if (entry.isQuantized()) {
                writer.addQuantized(
                        origin,
                        entry.name(),
                        entry.scheme().orElseThrow(),
                        entry.shape(),
                        entry.hasGroupIndex(),
                        entry::quantized);
            } else {
                writer.copy(entry.main());
            }
        }
        return writer.write(destination, progress);
    }

    static QuantizedTensor quantize(Entry entry, Scheme scheme, Backend backend, SegmentAllocator memory) {
        Tensor values = entry.tensor();
        try {
            return backend.run(Quantize.of(values, scheme), memory);
        } catch (BadInputException e) {
            throw new BadInputException(
                    "the tensor '" + entry.name() + "' in " + entry.main().file() + ": " + e.getMessage(), e);
        }
    }
}
