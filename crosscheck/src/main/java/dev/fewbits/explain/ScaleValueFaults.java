package dev.fewbits.explain;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Faults in what a GEMM kernel does with a scale that it has found. */
final class ScaleValueFaults {
    private static final int MOST_FUSED_PARTS = 8;

    private ScaleValueFaults() {}

    static boolean isE8m0(Scaling scaling) {
        return scaling.format().equals(Formats.E8M0);
    }

    /** Off by one or two, or by the exponent of the largest element. */
    static int[] biasErrors(Format... elements) {
        IntStream ofElements = IntStream.range(0, elements.length)
                .filter(i -> elements[i] instanceof FloatFormat && elements[i].bits() <= Byte.SIZE)
                .map(i -> Math.getExponent(elements[i].max()));
        return IntStream.concat(IntStream.of(1, 2), ofElements)
                .filter(size -> size > 0)
                .distinct()
                .flatMap(size -> IntStream.of(size, -size))
                .toArray();
    }

    static void e8m0Bias(Variants variants) {
        for (int shift : biasErrors(variants.a().format(), variants.b().format())) {
            variants.rareIf(Math.abs(shift) > 2)
                    .onScales(
                            ScaleValueFaults::isE8m0,
                            "the scale bytes of {} are read " + Math.abs(shift) + " too "
                                    + (shift > 0 ? "high" : "low"),
                            scaling -> scaling.times(Math.scalb(1f, shift)));
        }
    }

    static void e8m0ByteZero(Variants variants) {
        variants.onScales(
                ScaleValueFaults::isE8m0,
                "the scale byte 0 of {} is read as zero",
                scaling -> scaling.withEachScale(scale -> scale == Formats.E8M0.minPositive() ? 0 : scale));
    }

    static void skipped(Variants variants) {
        onEachLevel(variants, "not applied", _ -> 1);
    }

    static void inverted(Variants variants) {
        onEachLevel(variants, "inverted", scale -> 1 / scale);
    }

    static void appliedTwice(Variants variants) {
        onEachLevel(variants, "applied twice", scale -> scale * scale);
    }

    private static void onEachLevel(Variants variants, String what, DoubleUnaryOperator change) {
        variants.onScales(Scaling::exists, "the scales of {} are " + what, scaling -> scaling.withEachScale(change));
        variants.onScales(
                Scaling::isTwoLevel,
                "the tensor scale of {} is " + what,
                scaling -> scaling.withOuter((float) change.applyAsDouble(scaling.outer())));
        variants.rare()
                .onScales(
                        Scaling::isTwoLevel,
                        "both levels of scale of {} are " + what,
                        scaling ->
                                scaling.withEachScale(change).withOuter((float) change.applyAsDouble(scaling.outer())));
    }

    static void shared(Variants variants) {
        variants.onScales(ScaleValueFaults::isPerRow, "the largest scale of {} serves all its rows", scaling -> {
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

    private static boolean isPerRow(Scaling scaling) {
        return scaling.blocks().columns() == 1 && scaling.blocks().rows() > 1;
    }

    private static long parts(Scaling scaling) {
        return perRow(scaling).distinct().limit(MOST_FUSED_PARTS + 1).count();
    }

    private static DoubleStream perRow(Scaling scaling) {
        return IntStream.range(0, scaling.blocks().rows())
                .mapToDouble(row -> scaling.scales().at(row, 0));
    }
}
