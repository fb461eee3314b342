package dev.fewbits.internal.samples;

import dev.fewbits.formats.Format;
import dev.fewbits.internal.judge.Decoding.Cells;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scheme;
import java.util.Random;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Values that the cases of both kinds of kit are made of. */
final class KitValues {
    private static final int MOST_CODES = 1 << 16;

    private KitValues() {}

    /** The codes of values up to {@code limit} in size. Of wide formats the tiniest are left out, and of f32 most. */
    static long[] finiteCodes(Format format, double limit) {
        long step = format.bits() > Short.SIZE ? MOST_CODES + 1 : 1;
        return LongStream.range(0, Math.min(1L << format.bits(), MOST_CODES))
                .map(i -> i * step)
                .filter(code -> {
                    double size = Math.abs(format.decode(code));
                    return size == 0 || (size <= limit && (format.bits() <= Byte.SIZE || size >= 0x1p-40));
                })
                .toArray();
    }

    /** Gaussian values, but for every third block and every fifth row of blocks. */
    static Cells withZeroBlocks(@Nullable Scheme scheme, int rows, int columns, Random random) {
        boolean oneBlock = scheme == null || scheme.granularity().equals(Granularity.TENSOR);
        BlockGrid grid = scheme == null || oneBlock
                ? BlockGrid.of(Granularity.group(32), rows, columns)
                : scheme.grid(rows, columns);
        return (row, column) -> {
            long gridRow = grid.gridRowOf(row);
            boolean zero = gridRow % 5 == 4 || (gridRow + column / grid.blockColumns()) % 3 == 1;
            return zero ? 0 : random.nextGaussian();
        };
    }
}
