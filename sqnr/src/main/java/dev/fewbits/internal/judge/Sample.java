package dev.fewbits.internal.judge;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The elements on which replays are tried first: those that have refuted one, the corners, and a seeded random draw. */
public final class Sample {
    private static final int RANDOM = 96;
    private static final int PROBES = 24;
    private static final int SIDE = 96;
    private static final int SMALL_SIDE = 16;
    private static final int PEERS_SIDE = 32;
    private static final double LOOP_PRODUCTS = 0x1p24;
    private static final int TELLING_KEPT = 48;

    private final Dump dump;
    private final List<Long> spread = new ArrayList<>();
    private List<Long> telling = List.of();
    private Patch patch;

    public Sample(Dump dump) {
        this.dump = dump;
        SplittableRandom random = new SplittableRandom(0);
        spread.addAll(List.of(dump.size() - 1, 0L));
        random.longs(4 * RANDOM, 0, dump.size()).forEach(spread::add);
        patch = through(spread);
    }

    /** Takes in elements at which a replay failed, so that no later one gets far without accounting for them. */
    public void learn(List<Long> refuting) {
        telling = Stream.concat(refuting.stream().limit(TELLING_KEPT / 2), telling.stream())
                .distinct()
                .limit(TELLING_KEPT)
                .toList();
        patch = through(Stream.concat(telling.stream(), spread.stream()).toList());
    }

    public Patch through(List<Long> elements) {
        return Patch.through(elements, dump.n, Math.min(SIDE, Patch.longestSide(dump)));
    }

    /** A few single elements: the most telling ones and random ones in turn. */
    public List<Long> probes() {
        List<Long> probes = new ArrayList<>();
        for (int i = 0; i < PROBES / 2; i++) {
            if (i < telling.size()) {
                probes.add(telling.get(i * Math.max(telling.size() / (PROBES / 2), 1)));
            }
            probes.add(spread.get(i));
        }
        return probes.stream().distinct().toList();
    }

    /** Up to so many elements, drawn without regard to the output. */
    public List<Patch.Cell> scattered(int count) {
        return spread.stream()
                .distinct()
                .limit(count)
                .map(index -> new Patch.Cell((int) (index / dump.n), (int) (index % dump.n)))
                .toList();
    }

    /** A small patch, likewise. */
    public Patch scatteredPatch() {
        return Patch.through(spread, dump.n, Math.min(SMALL_SIDE, Patch.longestSide(dump)));
    }

    /** About a thousand elements: a few of the worst, in case their rows are of a kind of their own, and random ones. */
    Patch forPeers(List<Long> worst) {
        int side = Math.min(dump.m, dump.n) < PEERS_SIDE ? RANDOM : PEERS_SIDE;
        return Patch.through(
                Stream.concat(
                                worst.stream().limit(2),
                                Stream.concat(spread.stream().skip(2), spread.stream()))
                        .toList(),
                dump.n,
                Math.min(side, Patch.longestSide(dump)));
    }

    /** As much of {@link #patch()} as a replay by plain loops can afford. */
    public Patch forLoops() {
        int side = (int) Math.sqrt(LOOP_PRODUCTS / (dump.k + 1));
        if (patch.size() <= side * side) {
            return patch;
        }
        return Patch.through(
                Stream.concat(probes().stream(), spread.stream()).toList(), dump.n, Math.clamp(side, 2, SIDE));
    }

    /** A few elements, which end most trials of a model. */
    public Patch corner(int side) {
        // A zero or a NaN is the same under every model.
        List<Long> numbersFirst = probes().stream()
                .sorted(Comparator.comparing(index -> !(Math.abs(dump.output.get(index)) > 0)))
                .toList();
        return Patch.through(numbersFirst, dump.n, side);
    }

    /** Ever larger patches, the last of them {@link #patch()}. */
    public List<Patch> stages() {
        return patch.size() > SMALL_SIDE * SMALL_SIDE
                ? List.of(corner(1), corner(3), corner(SMALL_SIDE), patch)
                : List.of(corner(1), corner(3), patch);
    }

    public Patch patch() {
        return patch;
    }
}
