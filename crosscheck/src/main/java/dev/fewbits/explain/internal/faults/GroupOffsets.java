package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.PartialSums.Span;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Sample;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.IntStream;

/** Starts or ends a group of a grouped GEMM in the wrong place. {@link Regrouping} finds borders that have moved. */
final class GroupOffsets extends KnownFault {
    private static final int ELEMENTS = 12;
    private static final int LONGEST_K = 1 << 20;

    GroupOffsets() {
        super(
                "group-offsets",
                "Agree on whether the offsets are the groups' ends, their starts or their sizes, and on any padding to whole tiles.",
                "Run one group alone, or groups of one size that is a multiple of 256: the fault goes or moves.");
    }

    @Override
    void inGemm(Variants variants) {
        Neighbours groups = new Neighbours(variants.dump);
        for (int first : groups.shareK() ? groups.wrongFirstRows() : new int[0]) {
            String detail = "A is read from row " + first + " on";
            variants.rare().add(detail, replay -> replay.withSides(groups.codesFrom(replay.a(), first), replay.b()));
            if (groups.hasScalesPerRowOfA()) {
                variants.rare()
                        .add(
                                detail + ", and so are its scales",
                                replay -> replay.withSides(
                                        groups.scalesFrom(groups.codesFrom(replay.a(), first), first), replay.b()));
            }
        }
        if (groups.shareRows()) {
            rangeOfK(variants.dump, groups)
                    .ifPresent(range -> variants.as(Kind.FITTED)
                            .add(
                                    "the sum runs over " + range + " of all groups' K",
                                    replay -> groups.overRange(replay, range.from(), range.to())));
        }
    }

    /** The range, from and to likely places, whose sums come closest to some elements of the output. */
    private static Optional<Span> rangeOfK(Dump dump, Neighbours groups) {
        int[] starts = groups.starts(OperandAsRead::depth);
        int total = starts[starts.length - 1];
        if (total == 0 || total > LONGEST_K) {
            return Optional.empty();
        }
        Replay whole = groups.overRange(dump.right, 0, total);
        int start = starts[dump.group.index()];
        int[] places = IntStream.concat(
                        IntStream.of(starts),
                        IntStream.of(start, start + dump.k, dump.k).flatMap(GroupOffsets::near))
                .filter(place -> place >= 0 && place <= total)
                .distinct()
                .sorted()
                .toArray();
        double[][] misfits = new double[places.length][places.length];
        for (Patch.Cell cell : new Sample(dump).scattered(ELEMENTS)) {
            double[] running =
                    PartialSums.running(whole.a().values(cell.row()), whole.b().values(cell.column()));
            double sum = dump.actual(cell.row(), cell.column()) - dump.addend(whole, cell.row(), cell.column());
            for (int from = 0; from < places.length; from++) {
                for (int to = from + 1; to < places.length; to++) {
                    misfits[from][to] += Math.abs(running[places[to]] - running[places[from]] - sum);
                }
            }
        }
        return IntStream.range(0, places.length * places.length)
                .filter(i -> i / places.length < i % places.length)
                .boxed()
                .min(Comparator.comparingDouble(i -> misfits[i / places.length][i % places.length]))
                .map(i -> new Span(places[i / places.length], places[i % places.length]));
    }

    private static IntStream near(int place) {
        return IntStream.concat(
                IntStream.rangeClosed(place - 32, place + 32),
                IntStream.of(KSteps.STEPS)
                        .flatMap(step -> IntStream.of(
                                place / step * step, Math.ceilDiv(place, step) * step, place - step, place + step)));
    }

    @Override
    public boolean singlesOutGroups() {
        return true;
    }
}
