package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.PartialSums.Span;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.internal.judge.OperandAsRead.Walk;
import java.util.List;
import java.util.stream.Stream;

/** Leaves out a step or a slice of K other than the last. */
final class KBlockDropped extends KnownFault {

    KBlockDropped() {
        super(
                "k-block-dropped",
                "Check the prologue of the pipeline, and that each slice of split-K is added to the others.",
                "Make A zero outside that range of k: the output becomes zero.");
    }

    @Override
    void inGemm(Variants variants) {
        int k = variants.dump.k;
        Stream<Span> allButLast = KSteps.blocks(k).map(block -> new Span(0, block.to()));
        Span first = new Span(0, KSteps.SHORTEST_MATRIX_STEP);
        List<Span> fitted = new PartialSums(variants.dump, variants.dump.right)
                .best(Stream.concat(KSteps.blocks(k), allButLast).distinct(), 0);
        for (Span span : Stream.concat(Stream.of(first), fitted.stream())
                .filter(each -> each.to() < k)
                .distinct()
                .toList()) {
            variants.as(span.equals(first) ? Kind.RARE : Kind.FITTED)
                    .add(
                            "the products of " + span + " are left out",
                            replay -> replay.withWalk(
                                    new Walk(k - span.length(), i -> i < span.from() ? i : i + span.length())));
        }
    }
}
