package dev.fewbits.explain;

import dev.fewbits.explain.PartialSums.Span;
import dev.fewbits.explain.Side.Walk;
import dev.fewbits.explain.Variants.Kind;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Faults in the bounds of a GEMM kernel's loop over K. */
final class LoopFaults {
    private static final int[] STEPS = {4, 8, 16, 32, 64, 128, 256, 512};
    private static final int LONGEST_USUAL_STEP = 128;
    private static final int SHORTEST_MATRIX_STEP = 32;

    private LoopFaults() {}

    /** What is left of K after whole steps of a usual length. */
    private static List<Span> remainders(int k) {
        return IntStream.of(STEPS)
                .filter(step -> k % step != 0 && (step < k || step <= LONGEST_USUAL_STEP))
                .mapToObj(step -> new Span(k - k % step, k))
                .distinct()
                .toList();
    }

    private static Stream<Span> tails(int k) {
        return IntStream.range(1, k).mapToObj(from -> new Span(from, k));
    }

    /** Whole steps and slices of split-K, but for the last. */
    private static Stream<Span> blocks(int k) {
        return IntStream.concat(
                        IntStream.of(STEPS), IntStream.of(2, 3, 4, 8, 16).map(splits -> Math.ceilDiv(k, splits)))
                .filter(length -> length >= STEPS[0])
                .distinct()
                .boxed()
                .flatMap(length -> IntStream.range(0, Math.ceilDiv(k, length) - 1)
                        .mapToObj(i -> new Span(i * length, (i + 1) * length)));
    }

    static void tailDropped(Variants variants) {
        remainders(variants.dump.k).forEach(tail -> dropTail(variants, tail));
        fittedTailDropped(variants, variants.dump.right);
    }

    /** Adds the tails, of any length, whose loss brings this replay closest to the output. */
    static void fittedTailDropped(Variants variants, Replay replay) {
        int k = variants.dump.k;
        if (replay.a().walk().length() == k) {
            new PartialSums(variants.dump, replay)
                    .best(tails(k), 0)
                    .forEach(tail -> dropTail(variants.as(Kind.FITTED), tail));
        }
    }

    private static void dropTail(Variants variants, Span tail) {
        String usual = IntStream.of(STEPS)
                .filter(step -> tail.to() % step == tail.length())
                .mapToObj(step -> ", as by a loop over whole steps of " + step)
                .findFirst()
                .orElse("");
        variants.add(
                "the last " + tail.length() + " of " + tail.to() + " products are left out" + usual,
                replay -> replay.withWalk(Walk.upTo(tail.from())));
    }

    static void blockDropped(Variants variants) {
        int k = variants.dump.k;
        Stream<Span> allButLast = blocks(k).map(block -> new Span(0, block.to()));
        Span first = new Span(0, SHORTEST_MATRIX_STEP);
        List<Span> fitted = new PartialSums(variants.dump, variants.dump.right)
                .best(Stream.concat(blocks(k), allButLast).distinct(), 0);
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

    static void tailRepeated(Variants variants) {
        int k = variants.dump.k;
        Stream<Span> overlaps = IntStream.of(STEPS)
                .filter(step -> step < k && k % step != 0)
                .mapToObj(step -> new Span(k - step, k - k % step));
        List<Span> fitted =
                new PartialSums(variants.dump, variants.dump.right).best(Stream.concat(tails(k), blocks(k)), 2);
        List<Span> foreseen = Stream.concat(remainders(k).stream().filter(span -> span.from() > 0), overlaps)
                .toList();
        Stream.concat(foreseen.stream(), fitted.stream())
                .distinct()
                .forEach(span -> variants.as(foreseen.contains(span) ? Kind.RARE : Kind.FITTED)
                        .add(
                                "the products of " + span + " are added twice",
                                replay -> replay.withWalk(
                                        new Walk(k + span.length(), i -> i < span.to() ? i : i - span.length()))));
    }

    static void paddingRead(Variants variants) {
        int k = variants.dump.k;
        IntStream.of(STEPS)
                .filter(step -> step < k || step <= LONGEST_USUAL_STEP)
                .map(step -> Math.ceilDiv(k, step) * step)
                .filter(length -> length > k && length <= 2 * k)
                .distinct()
                .forEach(length -> variants.rare()
                        .add(
                                "the loop runs to k = " + (length - 1) + ", into the next rows of A and B",
                                replay -> replay.withSides(overrun(replay.a(), length), overrun(replay.b(), length))));
        if (k % SHORTEST_MATRIX_STEP != 0) {
            nanInPadding(variants);
        }
    }

    private static Side overrun(Side side, int length) {
        return side.withWalk(Walk.upTo(length)).knownUpTo(side.rows() - 1);
    }

    private static void nanInPadding(Variants variants) {
        Dump dump = variants.dump;
        BitSet rows = new BitSet();
        BitSet columns = new BitSet();
        IntStream.range(0, dump.m)
                .filter(row ->
                        dump.n > 1 && IntStream.range(0, dump.n).allMatch(j -> Double.isNaN(dump.actual(row, j))))
                .forEach(rows::set);
        IntStream.range(0, dump.n)
                .filter(column ->
                        dump.m > 1 && IntStream.range(0, dump.m).allMatch(i -> Double.isNaN(dump.actual(i, column))))
                .forEach(columns::set);
        if (!rows.isEmpty() || !columns.isEmpty()) {
            variants.as(Kind.LAST_RESORT)
                    .add(
                            "K = " + dump.k + " ends within a step, and a NaN beyond it would give the "
                                    + Words.count(rows.cardinality(), "row") + " and "
                                    + Words.count(columns.cardinality(), "column")
                                    + " that are NaN throughout; the dump does not show the padding",
                            replay -> replay.losing(
                                    index -> rows.get((int) (index / dump.n)) || columns.get((int) (index % dump.n))));
        }
    }
}
