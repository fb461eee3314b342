package dev.fewbits.explain;

import dev.fewbits.explain.NarrowSum.Joining;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** Faults in how a GEMM kernel adds and rounds. */
final class SumFaults {
    static final List<FloatFormat> HALVES = List.of(Formats.BF16, Formats.F16);

    private static final int MOST_SLICES_IN_A_TREE = 32;
    private static final int MOST_SLICES_IN_ANY_ORDER = 4;

    private SumFaults() {}

    static void addendDropped(Variants variants) {
        if (variants.dump.gemm.bias().isPresent()) {
            variants.add("the bias is not added", replay -> replay.adding(false, replay.addsStart()));
        }
        if (variants.dump.gemm.start().isPresent()) {
            variants.add("the starting accumulator is not added", replay -> replay.adding(replay.addsBias(), false));
        }
    }

    static void truncation(Variants variants) {
        for (FloatFormat half : HALVES) {
            if (variants.dump.type.equals(half) || variants.dump.type.equals(Formats.F32)) {
                variants.rareIf(!variants.dump.type.equals(half))
                        .add(
                                "results are cut toward zero to " + half,
                                replay -> replay.withRounding(Decoding.rounding(half, Rounding.TOWARD_ZERO)));
            }
        }
    }

    /** The bound covers either neighbour of a midpoint, so this shows only where sums are known to be exact. */
    static void tieRule(Variants variants) {
        if (variants.dump.type.bits() == Short.SIZE) {
            variants.rare()
                    .add(
                            "results at a midpoint are rounded away from zero",
                            replay ->
                                    replay.withRounding(Decoding.rounding(variants.dump.type, Rounding.NEAREST_AWAY)));
        }
    }

    static void doubleRounding(Variants variants) {
        DoubleUnaryOperator last = variants.dump.right.store().rounding();
        for (FloatFormat half : HALVES) {
            if (!variants.dump.type.equals(half)) {
                variants.add(
                        "results are rounded to " + half + " on their way to " + variants.dump.type,
                        replay -> replay.withRounding(
                                Decoding.rounding(half, Rounding.NEAREST_EVEN).andThen(last)));
            }
            DoubleUnaryOperator narrowed = Decoding.rounding(half, Rounding.NEAREST_EVEN);
            variants.rare()
                    .onScales(
                            scaling -> scaling.exists() && scaling.format().equals(Formats.F32),
                            "the scales of {} are rounded to " + half + " before they are used",
                            scaling -> scaling.withEachScale(narrowed));
        }
    }

    static void narrowAccumulator(Variants variants) {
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
                    HALVES.forEach(half -> add(variants, half, Rounding.NEAREST_EVEN, slice, joining));
                }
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
