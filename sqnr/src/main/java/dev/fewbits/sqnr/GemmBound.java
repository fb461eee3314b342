package dev.fewbits.sqnr;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.gemm.NativeSums;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;

/**
 * For each element of a GEMM, its exact value and a rigorous bound on how far a correct result can lie from it. The
 * bound comes from the data, and is infinite where an input is not finite or the result may overflow.
 */
public final class GemmBound {
    /** What a bound can say about an output. */
    public enum Verdict {
        /** Every element is within the bound, and the bound is tight enough for that to mean something. */
        WITHIN,
        /** Some element is further off than rounding can explain. */
        OUTSIDE,
        /** Every element is within the bound, but so would a wrong output be: replay the accumulator's model instead. */
        TOO_LOOSE
    }

    /**
     * An output held against a bound.
     *
     * @param outside the elements beyond their bound
     * @param firstOutside the row-major index of the first of them, or −1
     * @param worstRatio the largest error over its bound; at most 1 unless some element is outside
     */
    public record Check(Verdict verdict, long outside, long firstOutside, double worstRatio) {
        @Override
        public String toString() {
            return switch (verdict) {
                case WITHIN -> String.format(Locale.ROOT, "within the bound, using at most %.3g of it", worstRatio);
                case OUTSIDE ->
                    String.format(
                            Locale.ROOT,
                            "%d elements outside the bound, by up to %.3g times, first at index %d",
                            outside,
                            worstRatio,
                            firstOutside);
                case TOO_LOOSE ->
                    "within a bound that is too loose to mean anything: replay the accumulator's model instead";
            };
        }
    }

    // An element that is bounded this closely cannot stay within its bound when it is made 5% larger.
    private static final double TIGHT = 0.024;

    private final Tensor exact;
    private final Tensor bounds;

    private GemmBound(List<Gemm> parts, long[] shape, BiConsumer<Gemm, BoundSink> analysis) {
        exact = Tensor.allocate(Formats.F64, Tensor.HEAP, shape);
        bounds = Tensor.allocate(Formats.F64, Tensor.HEAP, shape);
        long first = 0;
        for (Gemm part : parts) {
            long offset = first;
            analysis.accept(part, (index, value, bound) -> {
                exact.data().setAtIndex(JAVA_DOUBLE_UNALIGNED, offset + index, value);
                boolean known = Double.isFinite(value) && !Double.isNaN(bound);
                bounds.data()
                        .setAtIndex(JAVA_DOUBLE_UNALIGNED, offset + index, known ? bound : Double.POSITIVE_INFINITY);
            });
            first += part.m() * part.n();
        }
    }

    /**
     * The bound for the request's own accumulator, order and output format. It follows each element's partial sums
     * through every step, promotion interval and scale block, at the cost of a few nanoseconds per product. The
     * {@code native} accumulator, whose order is unknown, gets {@link #anyOrder}.
     */
    public static GemmBound of(Gemm gemm) {
        return new GemmBound(gemm.parts(), gemm.shape(), GemmBound::analyzeAsRequested);
    }

    public static GemmBound of(GroupedGemm grouped) {
        return new GemmBound(grouped.parts(), grouped.shape(), GemmBound::analyzeAsRequested);
    }

    /**
     * The bound for any kernel that sums in f32 or better, in whatever order and with scales applied at whatever point,
     * and rounds once to the output format. The request's accumulator is ignored. It costs about three GEMMs.
     */
    public static GemmBound anyOrder(Gemm gemm) {
        return new GemmBound(gemm.parts(), gemm.shape(), AnyOrderBound::analyze);
    }

    public static GemmBound anyOrder(GroupedGemm grouped) {
        return new GemmBound(grouped.parts(), grouped.shape(), AnyOrderBound::analyze);
    }

    /**
     * The bound for a kernel on this chip's matrix unit: that of the chip's model where it has one for the operands, and
     * otherwise {@link #anyOrder}, widened by what lies below {@link Architecture#trustedBits}. The request's accumulator
     * is ignored.
     */
    public static GemmBound on(Architecture chip, Gemm gemm) {
        return new GemmBound(gemm.parts(), gemm.shape(), (part, estimates) -> analyzeOn(chip, part, estimates));
    }

    public static GemmBound on(Architecture chip, GroupedGemm grouped) {
        return new GemmBound(grouped.parts(), grouped.shape(), (part, estimates) -> analyzeOn(chip, part, estimates));
    }

    private static void analyzeOn(Architecture chip, Gemm gemm, BoundSink estimates) {
        NativeSums.on(chip, gemm.withAccumulator(Accumulator.NATIVE))
                .ifPresentOrElse(
                        modelled -> RunningBound.analyze(modelled, estimates),
                        () -> AnyOrderBound.analyze(
                                gemm,
                                chip.trustedBits(
                                        gemm.a().elements().format(),
                                        gemm.b().elements().format()),
                                estimates));
    }

    private static void analyzeAsRequested(Gemm gemm, BoundSink estimates) {
        if (gemm.accumulator().equals(Accumulator.NATIVE)) {
            AnyOrderBound.analyze(gemm, estimates);
        } else {
            RunningBound.analyze(gemm, estimates);
        }
    }

    /** The real values as f64. Their own small error is part of the bounds. */
    public Tensor exact() {
        return exact;
    }

    /** The bounds on |result − exact|, as f64. */
    public Tensor bounds() {
        return bounds;
    }

    /**
     * Whether the bound is sure to reject a correct output once that is zeroed, negated or made 5% larger. It is not for
     * a long sum in a 13-bit accumulator. A result that is exactly zero throughout has no such faults, and counts as tight.
     */
    public boolean isTight() {
        boolean allZero = true;
        for (long i = 0; i < exact.size(); i++) {
            if (at(bounds, i) < TIGHT * Math.abs(at(exact, i))) {
                return true;
            }
            allZero &= at(exact, i) == 0;
        }
        return allZero;
    }

    /** Holds every element of an output against its bound. Where the exact value is not finite, the output must not be. */
    public Check check(Tensor output) {
        Shapes.requireEqual(exact.shape(), output.shape());
        long outside = 0;
        long first = -1;
        double worst = 0;
        for (long i = 0; i < exact.size(); i++) {
            double ratio = ratio(output.get(i), at(exact, i), at(bounds, i));
            worst = Math.max(worst, ratio);
            if (ratio > 1 && outside++ == 0) {
                first = i;
            }
        }
        Verdict inside = isTight() ? Verdict.WITHIN : Verdict.TOO_LOOSE;
        return new Check(outside > 0 ? Verdict.OUTSIDE : inside, outside, first, worst);
    }

    private static double ratio(double result, double exact, double bound) {
        if (!Double.isFinite(exact)) {
            return Double.isFinite(result) ? Double.POSITIVE_INFINITY : 0;
        }
        if (result == exact || Double.isInfinite(bound)) {
            return 0;
        }
        return Double.isNaN(result) ? Double.POSITIVE_INFINITY : Math.abs(result - exact) / bound;
    }

    private static double at(Tensor doubles, long index) {
        return doubles.data().getAtIndex(JAVA_DOUBLE_UNALIGNED, index);
    }
}
