package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.PartialSums.Span;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The steps in which kernels walk along K. */
final class KSteps {
    static final int[] STEPS = {4, 8, 16, 32, 64, 128, 256, 512};
    static final int LONGEST_USUAL_STEP = 128;
    static final int SHORTEST_MATRIX_STEP = 32;

    private KSteps() {}

    /** What is left of K after whole steps of a usual length. */
    static List<Span> remainders(int k) {
        return IntStream.of(STEPS)
                .filter(step -> k % step != 0 && (step < k || step <= LONGEST_USUAL_STEP))
                .mapToObj(step -> new Span(k - k % step, k))
                .distinct()
                .toList();
    }

    static Stream<Span> tails(int k) {
        return IntStream.range(1, k).mapToObj(from -> new Span(from, k));
    }

    /** Whole steps and slices of split-K, but for the last. */
    static Stream<Span> blocks(int k) {
        return IntStream.concat(
                        IntStream.of(STEPS), IntStream.of(2, 3, 4, 8, 16).map(splits -> Math.ceilDiv(k, splits)))
                .filter(length -> length >= STEPS[0])
                .distinct()
                .boxed()
                .flatMap(length -> IntStream.range(0, Math.ceilDiv(k, length) - 1)
                        .mapToObj(i -> new Span(i * length, (i + 1) * length)));
    }
}
