package dev.fewbits.models.analysis;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.checkpoints.CheckpointQuantizer;
import dev.fewbits.checkpoints.Export;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.TensorSelection;
import dev.fewbits.quant.Scheme;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What {@code quantize} would write under one scheme.
 *
 * @param tensors those that it would quantize
 * @param bytes of the whole model's tensors, the copied ones included
 */
public record Forecast(Set<String> tensors, long bytes) {
    /** Empty if {@code quantize} would refuse. */
    static Optional<Forecast> of(
            Checkpoint source, TensorSelection selection, Scheme scheme, Optional<CheckpointExporter> exporter) {
        if (selection.chosen().isEmpty()) {
            return Optional.empty();
        }
        if (exporter.isEmpty()) {
            Map<String, Scheme> schemes = selection.asStored(_ -> scheme);
            return Optional.of(new Forecast(schemes.keySet(), CheckpointQuantizer.bytes(source, schemes)));
        }
        try {
            Export export = exporter.get().plan(source, selection.chosen(), scheme);
            return Optional.of(new Forecast(Set.copyOf(export.quantized()), export.bytes()));
        } catch (BadInputException refused) {
            return Optional.empty();
        }
    }
}
