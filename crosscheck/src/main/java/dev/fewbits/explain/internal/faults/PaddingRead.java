package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.OperandAsRead.Walk;
import dev.fewbits.internal.judge.Words;
import java.util.BitSet;
import java.util.stream.IntStream;

/** Reads beyond K, into the next row or into NaNs. */
final class PaddingRead extends KnownFault {

    PaddingRead() {
        super(
                "padding-read",
                "Mask the loads of both operands beyond K; zero times a NaN in the padding is still NaN.",
                "Pad the rows of both operands with zeros to a multiple of 256: the fault goes.");
    }

    @Override
    void inGemm(Variants variants) {
        int k = variants.dump.k;
        IntStream.of(KSteps.STEPS)
                .filter(step -> step < k || step <= KSteps.LONGEST_USUAL_STEP)
                .map(step -> Math.ceilDiv(k, step) * step)
                .filter(length -> length > k && length <= 2 * k)
                .distinct()
                .forEach(length -> variants.rare()
                        .add(
                                "the loop runs to k = " + (length - 1) + ", into the next rows of A and B",
                                replay -> replay.withSides(overrun(replay.a(), length), overrun(replay.b(), length))));
        if (k % KSteps.SHORTEST_MATRIX_STEP != 0) {
            nanInPadding(variants);
        }
    }

    private static OperandAsRead overrun(OperandAsRead side, int length) {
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
