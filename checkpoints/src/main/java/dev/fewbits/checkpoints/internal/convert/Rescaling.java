package dev.fewbits.checkpoints.internal.convert;

import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Occurrences;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.Optional;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;

/** Doubles or halves the scales of one tensor, and checks that each did so exactly. */
public final class Rescaling {
    private static final int SLAB = 1 << 18;

    private final StoredTensor tensor;
    private final Format format;
    private final double by;

    Rescaling(StoredTensor tensor, double by) {
        this.tensor = tensor;
        this.by = by;
        format = tensor.dtype() == DType.U8
                ? Formats.E8M0
                : tensor.format()
                        .filter(stated -> stated instanceof FloatFormat && stated.bits() >= Byte.SIZE)
                        .orElseThrow(() ->
                                new BadInputException("cannot convert the scales " + tensor + ": save them as floats"));
    }

    public Optional<LostValues> writeTo(TensorSink sink) throws IOException {
        Tensor before = Tensor.of(format, tensor.data(), Shapes.size(tensor.shape()));
        LongUnaryOperator scaled =
                code -> Double.isFinite(format.decode(code)) ? format.encode(format.decode(code) * by) : code;
        // MX scales are a thirtieth of a checkpoint, so one-byte formats go through a table; -1 marks a loss.
        LongUnaryOperator exact =
                code -> Double.compare(format.decode(scaled.applyAsLong(code)), format.decode(code) * by) == 0
                        ? scaled.applyAsLong(code)
                        : -1;
        long[] table = LongStream.range(0, format.bits() == Byte.SIZE ? 256 : 0)
                .map(exact)
                .toArray();
        Occurrences lost = new Occurrences();
        for (long start = 0; start < before.size(); start += SLAB) {
            Tensor after = Tensor.allocate(format, Tensor.HEAP, Math.min(SLAB, before.size() - start));
            for (long i = 0; i < after.size(); i++) {
                long code = Packing.read(before, 0, start + i);
                long result = table.length > 0 ? table[(int) code] : exact.applyAsLong(code);
                if (result == -1) {
                    lost.add(start + i);
                    result = scaled.applyAsLong(code);
                }
                Packing.write(after, 0, i, result);
            }
            sink.append(tensor.name(), after.data());
        }
        if (lost.count() == 0) {
            return Optional.empty();
        }
        long code = before.code(lost.first());
        return Optional.of(new LostValues(
                tensor.name(),
                lost.count(),
                lost.first(),
                format.decode(code),
                format.decode(scaled.applyAsLong(code)) / by));
    }
}
