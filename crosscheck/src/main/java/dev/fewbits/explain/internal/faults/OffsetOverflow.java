package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.Format;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.Words;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Computes offsets or sizes in 32 bits. */
final class OffsetOverflow extends KnownFault {

    OffsetOverflow() {
        super(
                "offset-overflow",
                "Compute offsets and sizes in 64 bits.",
                "Run the last rows alone, from their own buffer: the fault goes.");
    }

    @Override
    void inGemm(Variants variants) {
        offsetOverflow(variants, Integer.SIZE);
    }

    /** @param bits the width of an offset: 32, or less in a test that cannot afford gigabytes */
    static void offsetOverflow(Variants variants, int bits) {
        Stream.of(variants.a(), variants.b())
                .flatMap(side -> limits(side.format(), size(side), bits).boxed())
                .distinct()
                .forEach(limit -> {
                    String detail = "from offset " + Words.grouped(limit) + " on, the elements of {} are ";
                    variants.onOperands(
                            side -> size(side) > limit,
                            detail + "read as zero",
                            side -> side.withCodes((row, k) -> (long) row * side.depth() + k < limit
                                    ? side.codes().applyAsInt(row, k)
                                    : 0));
                    variants.onOperands(
                            side -> size(side) > limit && limit > 0,
                            detail + "read from its start again",
                            side -> side.withCodes((row, k) -> side.codeAt(((long) row * side.depth() + k) % limit)));
                });
        Dump dump = variants.dump;
        limits(dump.type, dump.size(), bits).filter(limit -> limit > 0).forEach(limit -> {
            double marker = dump.output.get(limit);
            if (LongStream.range(limit, dump.size()).allMatch(i -> Double.compare(dump.output.get(i), marker) == 0)) {
                variants.as(Variants.Kind.MARKED)
                        .add(
                                "from offset " + Words.grouped(limit) + " on, the output is not written",
                                replay -> replay.losing(index -> index >= limit));
            }
        });
    }

    private static long size(OperandAsRead side) {
        return (long) side.rows() * side.depth();
    }

    /** Where a signed or unsigned count of elements or of bytes ends, and what the size wraps to. */
    private static LongStream limits(Format format, long size, int bits) {
        long inBytes = (1L << bits) * Byte.SIZE / format.bits();
        return LongStream.of(1L << bits, inBytes)
                .flatMap(range -> LongStream.of(range / 2, range, size % range))
                .filter(limit -> limit < size)
                .distinct();
    }
}
