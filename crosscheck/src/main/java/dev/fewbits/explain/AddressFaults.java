package dev.fewbits.explain;

import dev.fewbits.explain.Reorderings.Nibbles;
import dev.fewbits.formats.Format;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Faults by which a GEMM kernel reads or writes an element at the wrong address. */
final class AddressFaults {
    private AddressFaults() {}

    static void nibbleOrder(Variants variants) {
        Predicate<Side> packed = side -> side.format().bits() == 4;
        for (Nibbles order : Reorderings.nibbles()) {
            String detail = "the 4-bit codes of {} are " + order.name();
            int whole = variants.dump.k - variants.dump.k % order.period();
            variants.onOperands(
                    packed,
                    detail,
                    side -> side.withCodes((row, k) -> side.codes().applyAsInt(row, k < whole ? order.source(k) : k)));
            if (whole < variants.dump.k) {
                // In both operands this would cancel but for the end of K, and pass for a lost tail.
                variants.onOneOperand(
                        packed,
                        detail + ", the padding of each row too",
                        side -> side.withCodes((row, k) ->
                                order.source(k) < side.depth() ? side.codes().applyAsInt(row, order.source(k)) : 0));
            }
            variants.rare()
                    .onOperands(
                            packed.and(side -> side.rows() % order.period() == 0),
                            detail + ", across rows",
                            side -> side.withCodes((row, k) -> side.codes().applyAsInt(order.source(row), k)));
        }
    }

    static void operandTransposed(Variants variants) {
        Predicate<Side> isMatrix = side -> side.rows() > 1 && side.depth() > 1;
        variants.rare()
                .onOperands(
                        isMatrix,
                        "the elements of {} are stored row-major and read column-major",
                        side -> side.withCodes((row, k) -> side.codeAt((long) k * side.rows() + row)));
        variants.rare()
                .onOperands(
                        isMatrix,
                        "the elements of {} are stored column-major and read row-major",
                        side -> side.withCodes((row, k) -> {
                            long at = (long) row * side.depth() + k;
                            return side.codes().applyAsInt((int) (at % side.rows()), (int) (at / side.rows()));
                        }));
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

    private static long size(Side side) {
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
