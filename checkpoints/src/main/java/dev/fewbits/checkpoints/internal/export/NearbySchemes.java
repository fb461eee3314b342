package dev.fewbits.checkpoints.internal.export;

import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scheme;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The schemes to suggest in place of one that does not fit a model. */
public final class NearbySchemes {
    private static final List<Scheme> COMMON = Stream.of(
                    "e4m3fn/row", "int8/row", "mxfp4", "int4/group=128", "int4/group=32", "int4/row")
            .map(Scheme::parse)
            .toList();

    private NearbySchemes() {}

    /** The nearest first: smaller blocks, then whole rows, then other formats by their width. */
    public static Stream<Scheme> of(Scheme scheme) {
        Granularity blocks = scheme.granularity();
        boolean isBlock = blocks.toString().startsWith("block=");
        long largest = blocks.blockColumns() == Granularity.WHOLE_AXIS ? 0 : blocks.blockColumns() - 1;
        Stream<Granularity> smaller = IntStream.of(256, 128, 64, 32, 16)
                .filter(size -> size <= largest)
                .mapToObj(size -> isBlock ? Granularity.block(size, size) : Granularity.group(size));
        Stream<Scheme> sameFormat = scheme.scaleRule().scaleFormat().bits() == Byte.SIZE
                ? Stream.empty()
                : Stream.concat(smaller, Stream.of(Granularity.ROW)).map(scheme::with);
        return Stream.concat(
                sameFormat,
                COMMON.stream()
                        .sorted(Comparator.comparingInt(other ->
                                Math.abs(other.format().bits() - scheme.format().bits()))));
    }
}
