package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.PartialSums.Span;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.internal.judge.OperandAsRead.Walk;
import dev.fewbits.internal.judge.Words;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Lets each slice of split-K run on into the next, or start inside the one before. */
final class SplitKOverlap extends KnownFault {
    private static final int MOST_SLICES = 16;
    private static final int LONGEST_OVERLAP = 256;

    SplitKOverlap() {
        super(
                "split-k-overlap",
                "Stop each slice where the next one starts: mask its last step, or make slices whole steps long.",
                "Make A zero but for one of those ranges of k: the output doubles. Without split-K it does not.");
    }

    @Override
    void inGemm(Variants variants) {
        int k = variants.dump.k;
        Stream<List<Span>> candidates = IntStream.rangeClosed(2, MOST_SLICES)
                .flatMap(slices -> IntStream.concat(
                        IntStream.of(k / slices),
                        IntStream.of(1, 16, 32, 64, 128).map(step -> Math.ceilDiv(k, slices * step) * step)))
                .filter(length -> length > 1 && length < k)
                .distinct()
                .boxed()
                .flatMap(length -> IntStream.range(1, Math.min(length, LONGEST_OVERLAP + 1))
                        .boxed()
                        .flatMap(overlap -> Stream.of(borders(k, length, 0, overlap), borders(k, length, overlap, 0))))
                .filter(spans -> !spans.isEmpty() && spans.getFirst().to() < k);
        new PartialSums(variants.dump, variants.dump.right)
                .bestTogether(candidates, 2)
                .forEach(spans -> add(variants.as(Kind.FITTED), spans));
        if (k > 3) {
            add(variants.rare(), borders(k, k / 2, 0, 1));
        }
    }

    /** The products around the borders of slices of this length. What is left over by rounding down joins the last. */
    private static List<Span> borders(int k, int length, int before, int after) {
        int slices = k % length < k / length ? k / length : Math.ceilDiv(k, length);
        return IntStream.range(1, slices)
                .mapToObj(i -> new Span(i * length - before, Math.min(i * length + after, k)))
                .toList();
    }

    private static void add(Variants variants, List<Span> twice) {
        int[] ks = IntStream.concat(
                        IntStream.range(0, variants.dump.k),
                        twice.stream().flatMapToInt(span -> IntStream.range(span.from(), span.to())))
                .sorted()
                .toArray();
        variants.add(
                (twice.size() + 1) + " slices of K overlap, so that " + Words.list(twice, "and") + " are added twice",
                replay -> replay.withWalk(new Walk(ks.length, i -> ks[i])));
    }
}
