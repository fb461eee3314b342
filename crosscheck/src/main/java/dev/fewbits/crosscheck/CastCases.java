package dev.fewbits.crosscheck;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Casts: every code, every midpoint and its neighbours, and what lies beyond the range. */
final class CastCases {
    private static final List<Format> FP8 = List.of(Formats.E4M3FN, Formats.E4M3FNUZ, Formats.E5M2, Formats.E5M2FNUZ);
    private static final List<Format> WIDE = List.of(Formats.F32, Formats.BF16, Formats.F16);
    private static final List<Format> TARGETS = Stream.concat(
                    Formats.common().stream().filter(format -> format.bits() <= 16),
                    Stream.of("e3m4b2fnuz", "int3", "int8f6", "codebook:0.5:-2:0:1:-0.25")
                            .map(Format::parse))
            .toList();
    private static final long[][] SHAPES = {{}, {1}, {0, 5}, {5, 0}, {3, 7}, {2, 5, 33}, {9, 8195}};
    private static final int MOST_CODES = 2048;

    private CastCases() {}

    static void addTo(CaseList list) {
        for (Format target : TARGETS) {
            for (Rounding rounding : Rounding.values()) {
                addEdges(list, Formats.F32, target, rounding, Overflow.SATURATE);
            }
            addEdges(list, Formats.F64, target, Rounding.NEAREST_EVEN, Overflow.SATURATE);
            if (hasNaN(target)) {
                addEdges(list, Formats.F32, target, Rounding.NEAREST_EVEN, Overflow.SATURATE_FINITE);
                addEdges(list, Formats.F32, target, Rounding.NEAREST_EVEN, Overflow.NON_FINITE);
                addEdges(list, Formats.F32, target, Rounding.DOWN, Overflow.NON_FINITE);
            } else {
                list.add(
                        data -> Cast.of(data.nonFinite(Formats.F32, 4, 100), target),
                        "cast",
                        "f32",
                        target,
                        "nan",
                        CaseList.REFUSED);
            }
            WIDE.forEach(wide -> addEveryCode(list, target, wide));
        }
        for (Format target : FP8) {
            addEveryCode(list, Formats.BF16, target);
            addEveryCode(list, Formats.F16, target);
            addEveryCode(list, Formats.E4M3FN, target);
            list.add(data -> Cast.of(data.anyCodes(Formats.F32, 1 << 16), target), "cast", "f32", target, "any-bits");
        }
        list.add(data -> Cast.ieee(data.anyCodes(Formats.INT32, 999), Formats.F32), "cast", "int32", "f32", "any-bits");
        list.add(data -> Cast.ieee(data.anyCodes(Formats.F32, 999), Formats.F64), "cast", "f32", "f64", "any-bits");
        list.add(
                data -> Cast.ieee(Tensor.of(new float[] {1, 2, 300}), Formats.INT8),
                "cast",
                "f32",
                "int8",
                "overflow",
                CaseList.REFUSED);
        addShapes(list);
    }

    private static void addShapes(CaseList list) {
        for (long[] shape : SHAPES) {
            for (Format target : List.of(Formats.E4M3FNUZ, Formats.E2M1, Formats.E3M2, Formats.BF16)) {
                list.add(data -> Cast.of(data.uneven(Formats.F32, shape), target), "cast", "f32", target, shape);
                list.add(data -> Cast.of(data.anyCodes(target, shape), Formats.F32), "cast", target, "f32", shape);
            }
        }
    }

    private static void addEveryCode(CaseList list, Format source, Format target) {
        int count = 1 << source.bits();
        list.add(
                data -> Cast.ieee(
                        Tensor.ofCodes(source, IntStream.range(0, count).toArray(), count), target),
                "cast",
                source,
                target,
                "every-code");
    }

    private static void addEdges(CaseList list, Format source, Format target, Rounding rounding, Overflow overflow) {
        list.add(
                data -> new Cast(edges(data, source, target), target, rounding, overflow, data.below(1000)),
                "cast",
                source,
                target,
                rounding,
                overflow);
    }

    private static Tensor edges(Samples data, Format source, Format target) {
        DoubleStream.Builder centres = DoubleStream.builder();
        int codes = 1 << target.bits();
        for (int i = 0; i < Math.min(codes, MOST_CODES); i++) {
            double value = target.decode(codes <= MOST_CODES ? i : data.below(codes));
            if (Double.isFinite(value)) {
                double next = target.decode(target.encode(Math.nextUp(value), Rounding.UP, Overflow.SATURATE));
                centres.add(value).add((value + next) / 2);
            }
        }
        double max = target.max();
        double lastStep = max - target.decode(target.encode(Math.nextDown(max), Rounding.DOWN, Overflow.SATURATE));
        DoubleStream.of(0, target.minPositive() / 2, max, max + lastStep / 2, Float.MAX_VALUE, Double.POSITIVE_INFINITY)
                .forEach(value -> centres.add(value).add(-value));
        if (hasNaN(target)) {
            centres.add(Double.NaN);
        }
        double[] values =
                centres.build().flatMap(centre -> around(centre, source)).toArray();
        return Samples.tabulate(source, i -> values[(int) i], values.length);
    }

    private static DoubleStream around(double centre, Format source) {
        return source.equals(Formats.F64)
                ? DoubleStream.of(Math.nextDown(centre), centre, Math.nextUp(centre))
                : DoubleStream.of(Math.nextDown((float) centre), centre, Math.nextUp((float) centre));
    }

    private static boolean hasNaN(Format format) {
        return format instanceof FloatFormat floats && floats.hasNaN();
    }
}
