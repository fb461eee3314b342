package dev.fewbits.checkpoints.internal.convert;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.checkpoints.internal.containers.Occurrences;
import dev.fewbits.checkpoints.internal.containers.RareCodes;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * What each of the 256 codes of an FP8 format becomes in its twin of the other flavour. The table is made from the codes'
 * values, and each row is checked by decoding it, so counting the rows that a tensor uses proves what became of it.
 */
public final class Fp8Recoding {
    private static final int CHUNK_BYTES = 1 << 18;
    private static final int SIGN = 0x80;

    /** What happened to one tensor's codes. */
    public record Counts(long negativeZeros, long nans, Optional<LostValues> loss) {}

    private final Format from;
    private final Format to;
    private final double scaleFactor;
    private final byte[] recoded = new byte[256];
    private final boolean[] kept = new boolean[256];
    private final RareCodes rare;
    private final MemorySegment chunk = MemorySegment.ofBuffer(ByteBuffer.allocateDirect(CHUNK_BYTES));

    /** The new codes stand for {@code 1 / scaleFactor} times the old values. */
    Fp8Recoding(Format from, Format to, double scaleFactor) {
        this.from = from;
        this.to = to;
        this.scaleFactor = scaleFactor;
        int lowestRare = SIGN;
        for (int code = 0; code < recoded.length; code++) {
            double value = from.decode(code);
            long result = to.encode(
                    Double.isNaN(value) ? Double.NaN : value / scaleFactor,
                    Rounding.NEAREST_EVEN,
                    Overflow.SATURATE_FINITE);
            recoded[code] = (byte) result;
            kept[code] =
                    Double.isNaN(value) ? Double.isNaN(to.decode(result)) : to.decode(result) * scaleFactor == value;
            if (code != SIGN && (result != code || !kept[code] || Double.isNaN(value))) {
                lowestRare = Math.min(lowestRare, code & ~SIGN);
            }
        }
        rare = new RareCodes(Byte.SIZE, lowestRare, true);
    }

    public Format target() {
        return to;
    }

    public Counts recode(StoredTensor tensor, TensorSink sink) throws IOException {
        Occurrences negativeZeros = new Occurrences();
        Occurrences nans = new Occurrences();
        Occurrences lost = new Occurrences();
        MemorySegment source = tensor.data();
        for (long start = 0; start < source.byteSize(); start += CHUNK_BYTES) {
            long offset = start;
            long length = Math.min(CHUNK_BYTES, source.byteSize() - start);
            MemorySegment bytes = chunk.asSlice(0, length).copyFrom(source.asSlice(start, length));
            rare.forEach(bytes, index -> {
                int code = Byte.toUnsignedInt(bytes.get(JAVA_BYTE, index));
                bytes.set(JAVA_BYTE, index, recoded[code]);
                if (!kept[code]) {
                    lost.add(offset + index);
                } else if (Double.isNaN(from.decode(code))) {
                    nans.add(offset + index);
                } else if (code == SIGN) {
                    negativeZeros.add(offset + index);
                }
            });
            sink.append(tensor.name(), bytes);
        }
        return new Counts(
                negativeZeros.count(),
                nans.count(),
                Optional.of(lost).filter(any -> any.count() > 0).map(_ -> loss(tensor, lost)));
    }

    private LostValues loss(StoredTensor tensor, Occurrences lost) {
        int code = Byte.toUnsignedInt(tensor.data().get(JAVA_BYTE, lost.first()));
        return new LostValues(
                tensor.name(),
                lost.count(),
                lost.first(),
                from.decode(code),
                to.decode(Byte.toUnsignedInt(recoded[code])) * scaleFactor);
    }
}
