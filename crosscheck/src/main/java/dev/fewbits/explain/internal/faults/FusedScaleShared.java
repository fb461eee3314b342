package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.ScalesAsRead;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Uses one part's scale for all of a fused weight. */
final class FusedScaleShared extends KnownFault {
    private static final int MOST_FUSED_PARTS = 8;

    FusedScaleShared() {
        super(
                "fused-scale-shared",
                "Keep a scale for each part of a fused weight, or quantize the parts again under the shared one.",
                "Give the parts the scales 1, 4 and 16: the gain steps at their borders.");
    }

    @Override
    void inGemm(Variants variants) {
        variants.onScales(FusedScaleShared::isPerRow, "the largest scale of {} serves all its rows", scaling -> {
            double largest = perRow(scaling).max().orElseThrow();
            return scaling.withEachScale(_ -> largest);
        });
        for (int part = 0; part < MOST_FUSED_PARTS; part++) {
            int index = part;
            variants.rareIf(part > 0)
                    .onScales(
                            scaling -> isPerRow(scaling)
                                    && (index == 0 || (index < parts(scaling) && parts(scaling) <= MOST_FUSED_PARTS)),
                            (part == 0 ? "the first scale" : "the scale of part " + (part + 1))
                                    + " of {} serves all its rows",
                            scaling -> {
                                double one = perRow(scaling)
                                        .distinct()
                                        .skip(index)
                                        .findFirst()
                                        .orElse(1);
                                return scaling.withEachScale(_ -> one);
                            });
        }
    }

    private static boolean isPerRow(ScalesAsRead scaling) {
        return scaling.blocks().columns() == 1 && scaling.blocks().rows() > 1;
    }

    private static long parts(ScalesAsRead scaling) {
        return perRow(scaling).distinct().limit(MOST_FUSED_PARTS + 1).count();
    }

    private static DoubleStream perRow(ScalesAsRead scaling) {
        return IntStream.range(0, scaling.blocks().rows())
                .mapToDouble(row -> scaling.scales().at(row, 0));
    }
}
