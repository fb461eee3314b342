package dev.fewbits.checkpoints.internal.dequantize;

import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;

/** A weight's values in a wide float type. One that the type cannot hold is refused, never clamped. */
public record PlainValues(Format type, Backend backend, long slabElements) {
    /** Appends the values under the weight's name, about {@code slabElements} at a time. */
    public void write(Weight weight, TensorSink sink) throws IOException {
        try (Scratch memory = new Scratch()) {
            if (!weight.isQuantized() || weight.shape().length < 2 || Shapes.size(weight.shape()) <= slabElements) {
                sink.append(weight.name(), whole(weight, memory).data());
                return;
            }
            QuantizedTensor whole = weight.quantized(memory);
            long length = whole.codes().length(0);
            long stride = whole.codes().size() / length;
            long blockRows = whole.scheme().granularity().blockRows();
            long unit = whole.codes().rank() > 2 || blockRows == Granularity.WHOLE_AXIS ? 1 : blockRows;
            long step = Math.min(length, Math.ceilDiv(Math.ceilDiv(slabElements, stride), unit) * unit);
            MemorySegment slab = memory.allocate(step * stride * (Float.BYTES + Double.BYTES) + Long.BYTES, Long.BYTES);
            for (long from = 0; from < length; from += step) {
                SegmentAllocator reused = SegmentAllocator.slicingAllocator(slab);
                QuantizedTensor rows = whole.slice(0, from, Math.min(from + step, length));
                Tensor exact = backend.run(new Dequantize(rows, Formats.F32), reused);
                sink.append(
                        weight.name(),
                        rounded(exact, weight, from * stride, reused).data());
            }
        }
    }

    Tensor whole(Weight weight, SegmentAllocator memory) {
        Tensor exact = weight.isQuantized()
                ? backend.run(new Dequantize(weight.quantized(memory), Formats.F32), memory)
                : weight.tensor();
        return rounded(exact, weight, 0, memory);
    }

    private Tensor rounded(Tensor exact, Weight weight, long firstIndex, SegmentAllocator memory) {
        if (exact.format().equals(type)) {
            return exact;
        }
        Tensor rounded = backend.run(Cast.ieee(exact, type), memory);
        if (type.bits() == Short.SIZE) {
            long infinity = type.encode(type.max()) + 1;
            MemorySegment codes = rounded.data();
            for (long i = 0, size = exact.size(); i < size; i++) {
                if ((codes.getAtIndex(JAVA_SHORT_UNALIGNED, i) & Short.MAX_VALUE) == infinity
                        && Double.isFinite(exact.get(i))) {
                    throw new BadInputException("'" + weight.name() + "' has the value " + (float) exact.get(i) + " at "
                            + Shapes.describeIndex(weight.shape(), firstIndex + i) + ", and " + type + " ends at "
                            + (float) type.max() + ": dequantize to f32");
                }
            }
        }
        return rounded;
    }
}
