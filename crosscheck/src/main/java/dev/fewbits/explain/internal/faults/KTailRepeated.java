package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.PartialSums.Span;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.internal.judge.OperandAsRead.Walk;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Adds a range of K twice. */
final class KTailRepeated extends KnownFault {

    KTailRepeated() {
        super(
                "k-tail-repeated",
                "Mask the last K step rather than moving it back, and let the pipeline's epilogue add each step once.",
                "Make A zero outside that range of k: the output doubles.");
    }

    @Override
    void inGemm(Variants variants) {
        int k = variants.dump.k;
        Stream<Span> overlaps = IntStream.of(KSteps.STEPS)
                .filter(step -> step < k && k % step != 0)
                .mapToObj(step -> new Span(k - step, k - k % step));
        List<Span> fitted = new PartialSums(variants.dump, variants.dump.right)
                .best(Stream.concat(KSteps.tails(k), KSteps.blocks(k)), 2);
        List<Span> foreseen = Stream.concat(KSteps.remainders(k).stream().filter(span -> span.from() > 0), overlaps)
                .toList();
        Stream.concat(foreseen.stream(), fitted.stream())
                .distinct()
                .forEach(span -> variants.as(foreseen.contains(span) ? Kind.RARE : Kind.FITTED)
                        .add(
                                "the products of " + span + " are added twice",
                                replay -> replay.withWalk(
                                        new Walk(k + span.length(), i -> i < span.to() ? i : i - span.length()))));
    }
}
