package dev.fewbits.testkit;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.judge.Ruling;
import dev.fewbits.internal.testkit.TensorReporting;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.LongToDoubleFunction;

/** Assertions that say where tensors differ and by how much. They throw {@link AssertionError}, so any framework will do. */
public final class NumericAssertions {
    private static final int LISTED = 5;

    private NumericAssertions() {}

    /** The format, the shape and every code are the same: the two zeros differ, and so do NaNs with other bits. */
    public static void assertSameBits(Tensor expected, Tensor actual) {
        assertSameBits("elements", expected, actual);
    }

    /** The scheme, every part of the scales and every code are the same. Scales come first, as they decide the codes. */
    public static void assertSameBits(QuantizedTensor expected, QuantizedTensor actual) {
        assertEqual("scheme", expected.scheme(), actual.scheme());
        assertSameShape(expected.codes(), actual.codes());
        Scales wanted = expected.scales();
        Scales found = actual.scales();
        assertEqual(
                "tensor scale",
                wanted.tensorScale().orElse(1f),
                found.tensorScale().orElse(1f));
        assertSameBits("scales", wanted.multipliers(), found.multipliers());
        assertSameBits("zero points", wanted.zeroPoints(), found.zeroPoints());
        assertSameBits("group indices", wanted.groupIndex(), found.groupIndex());
        assertSameBits("codes", expected.codes(), actual.codes());
    }

    private static void assertSameBits(String what, Optional<Tensor> expected, Optional<Tensor> actual) {
        assertEqual(
                what,
                expected.map(Tensor::toString).orElse("none"),
                actual.map(Tensor::toString).orElse("none"));
        expected.ifPresent(tensor -> assertSameBits(what, tensor, actual.orElseThrow()));
    }

    private static void assertSameBits(String what, Tensor expected, Tensor actual) {
        assertEqual("format", expected.format(), actual.format());
        assertSameShape(expected, actual);
        if (expected.sameBits(actual)) {
            return;
        }
        StringBuilder listed = new StringBuilder();
        long count = 0;
        for (long i = 0; i < expected.size(); i++) {
            if (expected.code(i) != actual.code(i) && count++ < LISTED) {
                listed.append(String.format(
                        "%n  %s (codes 0x%x and 0x%x)",
                        difference(expected, actual, i), expected.code(i), actual.code(i)));
            }
        }
        throw new AssertionError(count + " of the " + expected.size() + " " + what + " of " + expected + " differ:"
                + listed + (count > LISTED ? System.lineSeparator() + "  ..." : ""));
    }

    /** |actual − expected| ≤ bound for every element. A NaN agrees with a NaN alone, and an infinity with itself. */
    public static void assertWithin(Tensor expected, Tensor actual, double bound) {
        assertWithin(expected, actual, index -> bound);
    }

    /** As {@link #assertWithin(Tensor, Tensor, double)}, with a bound for each element. */
    public static void assertWithin(Tensor expected, Tensor actual, Tensor bounds) {
        Shapes.requireEqual(expected.shape(), bounds.shape());
        assertWithin(expected, actual, bounds::get);
    }

    private static void assertWithin(Tensor expected, Tensor actual, LongToDoubleFunction bounds) {
        assertSameShape(expected, actual);
        long count = 0;
        long first = -1;
        long worst = -1;
        double worstRatio = 0;
        for (long i = 0; i < expected.size(); i++) {
            double ratio = timesTheBound(expected.get(i), actual.get(i), bounds.applyAsDouble(i));
            if (ratio > 0 && count++ == 0) {
                first = i;
            }
            if (ratio > worstRatio) {
                worst = i;
                worstRatio = ratio;
            }
        }
        if (count > 0) {
            throw new AssertionError(String.format(
                    Locale.ROOT,
                    "%d of %d elements lie outside the bound:%n  worst at %s, %.3g times the bound %s%n  first at %s",
                    count,
                    expected.size(),
                    difference(expected, actual, worst),
                    worstRatio,
                    bounds.applyAsDouble(worst),
                    difference(expected, actual, first)));
        }
    }

    /** Zero for a value within the bound. */
    private static double timesTheBound(double expected, double actual, double bound) {
        if (!(bound >= 0)) {
            throw new BadInputException("a bound is zero or more, unlike " + bound);
        }
        if (!Double.isFinite(expected) || !Double.isFinite(actual)) {
            return Double.compare(expected, actual) == 0 ? 0 : Double.POSITIVE_INFINITY;
        }
        double error = Math.abs(actual - expected);
        return error <= bound ? 0 : error / Math.abs(bound);
    }

    /**
     * The output is one that a right kernel gives, by the test of {@code fewbits explain}. It also fails if the operands
     * cannot tell right from wrong, as when every result is zero; those of {@link AnyGemm} always can.
     */
    public static void assertCorrectGemm(Gemm gemm, Tensor output) {
        assertPassed(gemm, Hearing.of(gemm.parts(), gemm.shape(), output));
    }

    /** Likewise, for an output that holds the rows of all groups in turn. */
    public static void assertCorrectGemm(GroupedGemm grouped, Tensor output) {
        assertPassed(grouped, Hearing.of(grouped.parts(), grouped.shape(), output));
    }

    private static void assertPassed(Object product, Ruling ruling) {
        if (ruling.outcome() != Inspection.Outcome.PASSED) {
            throw new AssertionError((ruling.outcome() == Inspection.Outcome.FAILED ? "wrong" : "inconclusive")
                    + " output of " + product + ": " + ruling.complaint());
        }
    }

    /** The SQNR is at least {@code decibels}. An unmatched NaN or infinity fails, whatever the threshold. */
    public static void assertSqnrAtLeast(Tensor reference, Tensor test, double decibels) {
        assertSameShape(reference, test);
        ErrorStats errors = ErrorStats.between(reference, test);
        if (errors.sqnrDb() >= decibels) {
            return;
        }
        if (errors.nonFiniteMismatches() > 0) {
            assertWithin(reference, test, Double.POSITIVE_INFINITY);
        }
        throw new AssertionError(String.format(
                Locale.ROOT,
                "the SQNR is %.2f dB, %.2f dB short of %.2f; the mean error is %.3g, and %.3g%% became zero:%n  worst at %s",
                errors.sqnrDb(),
                decibels - errors.sqnrDb(),
                decibels,
                errors.bias(),
                100 * errors.flushedShare(),
                errors.maxErrorIndex() < 0 ? "none" : difference(reference, test, errors.maxErrorIndex())));
    }

    /** Against a quantized tensor's f32 values. */
    public static void assertSqnrAtLeast(Tensor reference, QuantizedTensor test, double decibels) {
        assertSqnrAtLeast(reference, test.dequantize(), decibels);
    }

    private static String difference(Tensor expected, Tensor actual, long index) {
        return Shapes.describeIndex(expected.shape(), index) + ": expected "
                + TensorReporting.brief(expected.get(index))
                + " but was " + TensorReporting.brief(actual.get(index)) + ", off by "
                + TensorReporting.brief(actual.get(index) - expected.get(index));
    }

    private static void assertSameShape(Tensor expected, Tensor actual) {
        assertEqual("shape", Arrays.toString(expected.shape()), Arrays.toString(actual.shape()));
    }

    private static void assertEqual(String what, Object expected, Object actual) {
        if (!expected.equals(actual)) {
            throw new AssertionError("expected the " + what + " " + expected + " but was " + actual);
        }
    }
}
