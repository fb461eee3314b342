package dev.fewbits.checkpoints;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Map;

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
     */
    public static long write(
            Checkpoint source, Format type, Backend backend, Destination destination, Progress progress) {
        if (!TYPES.contains(type)) {
            throw new BadInputException("cannot dequantize to " + type + ": use one of " + TYPES);
        }
        CheckpointWriter writer =
                new CheckpointWriter(source, source.contents().config.withQuantization(MissingNode.getInstance()));
        for (Entry entry : source.entries()) {
            List<Slot> slot = List.of(Slot.of(entry.name(), type, entry.shape()));
            if (entry.isQuantized()) {
                writer.plan(
                        entry.main().file(),
                        slot,
                        Map.of(),
                        sink -> dequantize(entry, type, backend, SLAB_ELEMENTS, sink));
            } else if (widens(entry) || entry.main().isUntyped()) {
                writer.planTensors(
                        entry.main().file(),
                        slot,
                        Map.of(),
                        memory -> List.of(backend.run(Cast.ieee(entry.tensor(), type), memory)));
            } else {
                writer.copy(entry.main());
            }
        }
        return writer.write(destination, progress);
    }

    static void dequantize(Entry entry, Format type, Backend backend, long slabElements, TensorSink sink)
            throws IOException {
        try (Scratch memory = new Scratch()) {
            QuantizedTensor whole = entry.quantized(memory);
            if (whole.codes().rank() < 2 || entry.size() <= slabElements) {
                sink.append(
                        entry.name(),
                        backend.run(new Dequantize(whole, type), memory).data());
                return;
            }
            long length = whole.codes().length(0);
            long blockRows = whole.scheme().granularity().blockRows();
            long unit = whole.codes().rank() > 2 || blockRows == Granularity.WHOLE_AXIS ? 1 : blockRows;
            long step = Math.min(length, Math.ceilDiv(Math.ceilDiv(slabElements, entry.size() / length), unit) * unit);
            MemorySegment slab = memory.allocate(Tensor.byteSize(type, step, entry.size() / length), Long.BYTES);
            for (long from = 0; from < length; from += step) {
                Dequantize request = new Dequantize(whole.slice(0, from, Math.min(from + step, length)), type);
                sink.append(
                        entry.name(),
                        backend.run(request, SegmentAllocator.prefixAllocator(slab))
                                .data());
            }
        }
    }
}
