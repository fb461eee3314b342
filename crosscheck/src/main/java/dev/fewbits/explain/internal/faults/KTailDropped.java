package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.PartialSums.Span;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.internal.judge.OperandAsRead.Walk;
import dev.fewbits.internal.judge.Replay;
import java.util.stream.IntStream;

/** Leaves out the end of K. */
final class KTailDropped extends KnownFault {

    KTailDropped() {
        super(
                "k-tail-dropped",
                "Round the number of K steps up, and mask the loads of the last one.",
                "Make A zero but for its last column: the output becomes zero.");
    }

    @Override
    void inGemm(Variants variants) {
        KSteps.remainders(variants.dump.k).forEach(tail -> dropTail(variants, tail));
        fittedTailDropped(variants, variants.dump.right);
    }

    /** Adds the tails, of any length, whose loss brings this replay closest to the output. */
    static void fittedTailDropped(Variants variants, Replay replay) {
        int k = variants.dump.k;
        if (replay.a().walk().length() == k) {
            new PartialSums(variants.dump, replay)
                    .best(KSteps.tails(k), 0)
                    .forEach(tail -> dropTail(variants.as(Kind.FITTED), tail));
        }
    }

    private static void dropTail(Variants variants, Span tail) {
        String usual = IntStream.of(KSteps.STEPS)
                .filter(step -> tail.to() % step == tail.length())
                .mapToObj(step -> ", as by a loop over whole steps of " + step)
                .findFirst()
                .orElse("");
        variants.add(
                "the last " + tail.length() + " of " + tail.to() + " products are left out" + usual,
                replay -> replay.withWalk(Walk.upTo(tail.from())));
    }
}
