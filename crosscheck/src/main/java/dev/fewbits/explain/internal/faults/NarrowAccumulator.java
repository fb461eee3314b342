package dev.fewbits.explain.internal.faults;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.judge.NarrowSum;
import dev.fewbits.internal.judge.NarrowSum.Joining;
import java.util.List;
import java.util.stream.IntStream;

/** Keeps sums, or those of split-K, in fewer bits than f32. */
final class NarrowAccumulator extends KnownFault {
    private static final int MOST_SLICES_IN_A_TREE = 32;
    private static final int MOST_SLICES_IN_ANY_ORDER = 4;
    private static final int MOST_SLICES = 64;
    private static final int SHORTEST_SLICE = 128;

    NarrowAccumulator() {
        super(
                "narrow-accumulator",
                "Keep partial sums in f32, those of split-K too, and round once at the end.",
                "Make the first product 4096 and all others 1/64: the small ones vanish.");
    }

    @Override
    void inGemm(Variants variants) {
        int k = variants.dump.k;
        int[] slices = IntStream.concat(
                        IntStream.of(2, 3, 4, 8, 16).map(splits -> Math.ceilDiv(k, splits)),
                        IntStream.of(1024, 512, 256, 128, 64, 32, 16, 8, 4, 1))
                .filter(slice -> slice < k)
                .distinct()
                .toArray();
        for (int slice : slices) {
            int count = Math.ceilDiv(k, slice);
            for (Joining joining : Joining.values()) {
                boolean plausible = switch (joining) {
                    case TOTAL, PARTS, ASCENDING -> true;
                    case DESCENDING, PAIRWISE -> count > 2 && count <= MOST_SLICES_IN_A_TREE;
                    case ANY_ORDER -> count > 2 && count <= MOST_SLICES_IN_ANY_ORDER;
                };
                if (plausible) {
                    CodeFormats.HALVES.forEach(half -> add(variants, half, Rounding.NEAREST_EVEN, slice, joining));
                }
            }
        }
        for (int slice : wholeTiles(k)
                .filter(each -> IntStream.of(slices).noneMatch(usual -> usual == each))
                .toArray()) {
            for (Joining joining : List.of(Joining.PARTS, Joining.ASCENDING)) {
                CodeFormats.HALVES.forEach(half -> add(variants, half, Rounding.NEAREST_EVEN, slice, joining));
            }
        }
        for (int slice : new int[] {128, 64, 32, 16, 1}) {
            for (int bits = 7; slice < k && bits <= 16; bits++) {
                FloatFormat format = FloatFormat.of(8, bits, 127, FloatFormat.Specials.IEEE);
                add(variants, format, Rounding.TOWARD_ZERO, slice, Joining.TOTAL);
                add(variants, format, Rounding.NEAREST_EVEN, slice, Joining.TOTAL);
            }
        }
    }

    /** The slices of a library such as cuBLAS, which picks any number of them and rounds each up to whole tiles. */
    private static IntStream wholeTiles(int k) {
        return IntStream.rangeClosed(2, MOST_SLICES)
                .flatMap(splits -> IntStream.of(32, 64, 128).map(tile -> Math.ceilDiv(k, splits * tile) * tile))
                .filter(slice -> slice >= SHORTEST_SLICE && slice < k)
                .distinct();
    }

    private static void add(Variants variants, FloatFormat format, Rounding mode, int slice, Joining joining) {
        NarrowSum scaled = new NarrowSum(format, mode, slice, joining, false);
        variants.rare().add(scaled.describe(), replay -> replay.withSum(scaled));
        if (variants.a().blocks().columns() == 1
                && variants.b().blocks().columns() == 1
                && (variants.a().scaling().exists() || variants.b().scaling().exists())) {
            NarrowSum unscaled = new NarrowSum(format, mode, slice, joining, true);
            variants.rare().add(unscaled.describe() + "; the scales follow", replay -> replay.withSum(unscaled));
        }
    }
}
