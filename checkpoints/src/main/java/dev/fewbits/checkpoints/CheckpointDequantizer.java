package dev.fewbits.checkpoints;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.dequantize.PlainValues;
import dev.fewbits.checkpoints.internal.dequantize.Restacking;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Writes a copy of a checkpoint with plain values in place of codes and scales, a few megabytes at a time. */
public final class CheckpointDequantizer {
    private static final List<Format> TYPES = List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.F64);
    private static final long SLAB_ELEMENTS = 1 << 22;

    private CheckpointDequantizer() {}

    /** Whether {@link #write} changes this tensor: it is quantized, or holds narrow floats with no scale. */
    public static boolean widens(Entry entry) {
        return entry.isQuantized()
                || (entry.format().orElse(null) instanceof FloatFormat floats && floats.bits() <= Byte.SIZE);
    }

    /**
     * Writes the f32 values, rounded to nearest-even in {@code type}, and returns the bytes of tensor data written.
     * Other tensors are copied as they are, and the config loses its quantization settings.
     *
     * @throws BadInputException if a value is too large for the type
     */
    public static long write(
            Checkpoint source, Format type, Backend backend, Destination destination, Progress progress) {
        if (!TYPES.contains(type)) {
            throw new BadInputException("cannot dequantize to " + type + ": use one of " + TYPES);
        }
        CheckpointWriter writer =
                new CheckpointWriter(source, source.contents().config.withQuantization(MissingNode.getInstance()));
        PlainValues values = new PlainValues(type, backend, SLAB_ELEMENTS);
        List<Weight> weights = source.entries().stream().map(Entry::weight).toList();
        weights.forEach(Weight::requireUnderstood);
        Set<Weight> stacked = new HashSet<>();
        for (Restacking stack : Restacking.needed(source.families(), weights)) {
            stacked.addAll(stack.members());
            writer.plan(
                    stack.members().getFirst().main().file(),
                    List.of(stack.slot(type)),
                    Map.of(),
                    sink -> stack.write(values, sink));
        }
        for (Entry entry : source.entries()) {
            if (stacked.contains(entry.weight())) {
                continue;
            }
            if (widens(entry) || entry.main().isUntyped()) {
                writer.plan(
                        entry.main().file(),
                        List.of(Slot.of(entry.name(), type, entry.shape())),
                        Map.of(),
                        sink -> values.write(entry.weight(), sink));
            } else {
                writer.copy(entry.main());
            }
        }
        return writer.write(destination, progress);
    }
}
