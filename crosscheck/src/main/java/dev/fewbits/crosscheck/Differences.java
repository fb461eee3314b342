package dev.fewbits.crosscheck;

import dev.fewbits.backend.ErrorSums;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/** Finds the first place in which a backend's result departs from the scalar twin's, and puts it in words. */
final class Differences {
    private Differences() {}

    static Optional<String> between(String part, Tensor expected, Tensor actual) {
        if (!expected.format().equals(actual.format()) || !Arrays.equals(expected.shape(), actual.shape())) {
            return Optional.of(part + ": expected " + expected + ", got " + actual);
        }
        long firstByte = expected.data().mismatch(actual.data());
        if (firstByte < 0) {
            return Optional.empty();
        }
        return firstOf(part, expected, actual, i -> expected.code(i) != actual.code(i))
                .or(() -> Optional.of(part + ": the padding of a row is not zero, in byte " + firstByte));
    }

    /** For a result whose bits are not defined. The twin's own bits pass, even where the data could tell nothing. */
    static Optional<String> judged(List<Gemm> parts, Tensor twins, Tensor actual) {
        if (!twins.format().equals(actual.format())
                || !Arrays.equals(twins.shape(), actual.shape())
                || twins.sameBits(actual)) {
            return between("result", twins, actual);
        }
        return Optional.of(Hearing.of(parts, twins.shape(), actual))
                .filter(ruling -> ruling.outcome() != Inspection.Outcome.PASSED)
                .map(ruling -> "result: " + ruling.complaint());
    }

    /** Describes the elements for which {@code differs} holds. */
    static Optional<String> firstOf(String part, Tensor expected, Tensor actual, LongPredicate differs) {
        long[] indices = LongStream.range(0, expected.size()).filter(differs).toArray();
        if (indices.length == 0) {
            return Optional.empty();
        }
        long first = indices[0];
        long firstByte = Packing.offset(actual, first / actual.columns(), first % actual.columns());
        boolean poisoned = actual.data()
                .asSlice(firstByte, Math.ceilDiv(actual.format().bits(), Byte.SIZE))
                .elements(ValueLayout.JAVA_BYTE)
                .allMatch(each -> each.get(ValueLayout.JAVA_BYTE, 0) == GuardedMemory.POISON);
        return Optional.of(part + ": " + indices.length + " of " + expected.size() + " differ, first at "
                + Shapes.describeIndex(expected.shape(), first) + ": expected " + element(expected, first) + ", got "
                + element(actual, first) + (poisoned ? ", the poison of memory that was never written" : ""));
    }

    private static String element(Tensor tensor, long index) {
        double value = tensor.get(index);
        String number = (float) value == value ? Float.toString((float) value) : Double.toString(value);
        return number + " (0x" + Long.toHexString(tensor.code(index)) + ")";
    }

    static Optional<String> between(QuantizedTensor expected, QuantizedTensor actual) {
        Scales wanted = expected.scales();
        Scales got = actual.scales();
        return unequal("scheme", expected.scheme(), actual.scheme())
                .or(() -> unequal("tensor scale", wanted.tensorScale(), got.tensorScale()))
                .or(() -> between("scales", wanted.multipliers(), got.multipliers()))
                .or(() -> between("zero points", wanted.zeroPoints(), got.zeroPoints()))
                .or(() -> between("group index", wanted.groupIndex(), got.groupIndex()))
                .or(() -> between("codes", expected.codes(), actual.codes()));
    }

    private static Optional<String> between(String part, Optional<Tensor> expected, Optional<Tensor> actual) {
        return expected.isPresent() && actual.isPresent()
                ? between(part, expected.get(), actual.get())
                : unequal(part, expected, actual);
    }

    /** @param anyOrder whether the three sums may differ as much as two orders of summation in double can */
    static Optional<String> between(ErrorSums expected, ErrorSums actual, boolean anyOrder) {
        double share = anyOrder ? (double) (expected.count() + 1) * Math.ulp(1.0) : 0;
        // By Cauchy and Schwarz, this is at least the sum of the errors' magnitudes.
        double magnitudes = Math.sqrt((double) expected.count() * expected.noise());
        return unequal("count", expected.count(), actual.count())
                .or(() -> unequal("mismatches", expected.mismatches(), actual.mismatches()))
                .or(() ->
                        unequal("non-finite mismatches", expected.nonFiniteMismatches(), actual.nonFiniteMismatches()))
                .or(() -> unequal("flushed", expected.flushed(), actual.flushed()))
                .or(() -> unequal("clipped", expected.clipped(), actual.clipped()))
                .or(() -> unequal("largest error", expected.maxAbsError(), actual.maxAbsError()))
                .or(() -> unequal("index of the largest error", expected.maxErrorIndex(), actual.maxErrorIndex()))
                .or(() -> apart("signal", expected.signal(), actual.signal(), share * expected.signal()))
                .or(() -> apart("noise", expected.noise(), actual.noise(), share * expected.noise()))
                .or(() -> apart("error", expected.error(), actual.error(), share * magnitudes));
    }

    private static Optional<String> apart(String part, double expected, double actual, double allowed) {
        return Math.abs(expected - actual) <= allowed ? Optional.empty() : unequal(part, expected, actual);
    }

    private static Optional<String> unequal(String part, Object expected, Object actual) {
        return expected.equals(actual)
                ? Optional.empty()
                : Optional.of(part + ": expected " + print(expected) + ", got " + print(actual));
    }

    private static String print(Object value) {
        return value instanceof Optional<?> optional
                ? optional.map(Object::toString).orElse("none")
                : value.toString();
    }
}
