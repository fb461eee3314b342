package dev.fewbits.hip.internal.probe;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.hip.internal.kernels.Instruction;
import dev.fewbits.internal.gemm.ChipSteps;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the model that misses the fewest observations, by changing a few parameters at a time for as long as that helps.
 * It knows no chip.
 */
final class ModelSearch {
    private static final int RESTARTS = 30;
    private static final int FIRST_CASES = 400;
    private static final int MORE_CASES = 32;
    private static final String NO_GRID = "bits=/group-bits=/c-bits=/cut=/join=/drop=/sum-bits=/round=/result=/lowest=";
    private static final List<String> PLAIN_SHAPES =
            List.of("sum=/group=/group-bits=/sum-bits=/c-bits=/bits=24", "sum=grouped/group=/group-bits=/cut=");
    private static final List<String> CUTS = List.of("zero", "complement", "down");
    private static final List<String> SIMPLER = List.of(
            "sum=/group=/group-bits=",
            "group-bits=",
            "c-bits=",
            "cut=",
            "join=",
            "drop=",
            "sum-bits=",
            "result=",
            "round=",
            "flush=",
            "lowest=",
            "overflow=",
            "nan=");

    private final Instruction instruction;
    private final List<Integer> inStep;
    private final SplittableRandom random = new SplittableRandom(1);
    private final int resultBits;
    private final List<Observation> cases = new ArrayList<>();
    private MatrixModel best;
    private int misses;

    /** @param inStep the strides of k that lead to another product of the same step */
    ModelSearch(Instruction instruction, List<Integer> inStep, int resultBits) {
        this.instruction = instruction;
        this.inStep = inStep;
        this.resultBits = resultBits;
        List<Integer> order = IntStream.iterate(1, stride -> stride < instruction.k(), stride -> 2 * stride)
                .boxed()
                .sorted(Comparator.comparing(stride -> !inStep.contains(stride)))
                .toList();
        best = MatrixModel.parse("matrix/" + instruction.operands() + "/step=" + (1 << inStep.size()) + "/"
                + order(order) + "/bits=24/result=" + resultBits);
    }

    static ChipSteps steps(MatrixModel model) {
        return new ChipSteps(model, Formats.E8M0.minExponent());
    }

    /** Whether the last result fits every observation. */
    boolean fitsAll() {
        return misses == 0;
    }

    /** Goes on from the last result. */
    MatrixModel fit(List<Observation> all) {
        // Most parameters show in a few cases, on which many starts are cheap. Those that are missed join them.
        if (cases.isEmpty()) {
            cases.addAll(all.subList(0, FIRST_CASES));
        }
        while (true) {
            climbWithRestarts();
            ChipSteps steps = steps(best);
            List<Observation> missed = all.stream()
                    .filter(each -> !each.fits(steps))
                    .limit(MORE_CASES)
                    .toList();
            if (missed.isEmpty() || misses > 0) {
                return best;
            }
            cases.addAll(0, missed);
        }
    }

    private void climbWithRestarts() {
        climbFrom(best);
        for (int restart = 0; restart < RESTARTS && misses > 0; restart++) {
            MatrixModel kept = best;
            int keptMisses = misses;
            List<String> shapes = shapes();
            int round = restart / (2 * CUTS.size());
            String shape =
                    round < PLAIN_SHAPES.size() ? PLAIN_SHAPES.get(round) : shapes.get(random.nextInt(shapes.size()));
            String rounding =
                    "round=" + (restart % 2 == 0 ? "nearest" : "zero") + "/cut=" + CUTS.get(restart / 2 % CUTS.size());
            MatrixModel start = changed(best, shape).orElse(best);
            start = changed(start, restart % 4 < 2 ? "c-bits=40/sum-bits=/drop=" : "drop=")
                    .orElse(start);
            climbFrom(changed(start, rounding).orElse(start));
            if (keptMisses <= misses) {
                best = kept;
                misses = keptMisses;
            }
        }
    }

    private void climbFrom(MatrixModel start) {
        best = start;
        misses = missesOf(start, Integer.MAX_VALUE);
        // The shape changes last, since another one can make up for any parameter that is still wrong.
        List<Supplier<List<String>>> moves = List.of(this::precisions, this::roundings, this::orders, this::edges);
        for (int before = Integer.MAX_VALUE; misses > 0 && misses < before; ) {
            before = misses;
            moves.forEach(move -> takeBestOf(misses == 0 ? List.of() : move.get()));
            takeBestOf(misses < before ? List.of() : shapes());
            simplify();
        }
    }

    private void takeBestOf(List<String> changes) {
        MatrixModel from = best;
        record Tried(MatrixModel model, int misses) {}
        // Counting stops only past the best so far, so the first of the best wins whatever the timing.
        AtomicInteger fewest = new AtomicInteger(misses - 1);
        changes.parallelStream()
                .flatMap(change -> changed(from, change).stream())
                .map(model -> {
                    int found = missesOf(model, fewest.get() + 1);
                    fewest.accumulateAndGet(found, Math::min);
                    return new Tried(model, found);
                })
                .toList()
                .stream()
                .filter(tried -> tried.misses == fewest.get())
                .findFirst()
                .ifPresent(tried -> {
                    best = tried.model;
                    misses = tried.misses;
                });
    }

    private void offer(MatrixModel model, int limit) {
        int found = missesOf(model, limit);
        if (found < limit) {
            best = model;
            misses = found;
        }
    }

    /** What the observations leave open gets its usual value. */
    private void simplify() {
        SIMPLER.forEach(change -> changed(best, change).ifPresent(model -> offer(model, misses + 1)));
        for (int together : new int[] {best.group(), best.products()}) {
            List<Integer> sorted = new ArrayList<>(best.order());
            int inner = Integer.numberOfTrailingZeros(together);
            sorted.subList(0, inner).sort(null);
            sorted.subList(inner, inStep.size()).sort(null);
            changed(best, order(sorted)).ifPresent(model -> offer(model, misses + 1));
        }
        List<Integer> order = best.order();
        for (int length = order.size(); length >= inStep.size(); length--) {
            changed(best, order(order.subList(0, length))).ifPresent(model -> offer(model, misses + 1));
        }
    }

    private int missesOf(MatrixModel model, int limit) {
        ChipSteps steps = steps(model);
        int found = 0;
        for (int i = 0; i < cases.size() && found < limit; i++) {
            found += cases.get(i).fits(steps) ? 0 : 1;
        }
        return found;
    }

    private static Optional<MatrixModel> changed(MatrixModel model, String change) {
        try {
            return Optional.of(model.with(change));
        } catch (BadInputException optionsDoNotGoTogether) {
            return Optional.empty();
        }
    }

    private List<String> roundings() {
        // A sum of terms on a coarse grid seldom needs all the bits that a result could keep.
        return IntStream.of(resultBits, resultBits + 1, resultBits + 2, 23)
                .distinct()
                .boxed()
                .flatMap(bits -> Stream.of("zero", "nearest").map(round -> "result=" + bits + "/round=" + round + "/"))
                .flatMap(rounding -> cuts().map(cuts -> rounding + cuts))
                .toList();
    }

    private static Stream<String> cuts() {
        return CUTS.stream().flatMap(cut -> Stream.of("zero", "down").map(join -> "cut=" + cut + "/join=" + join));
    }

    private List<String> precisions() {
        List<String> changes = new ArrayList<>();
        int ahead = best.accumulatorBits() - best.alignmentBits();
        for (int bits = 8; bits <= 48; bits++) {
            changes.add("bits=" + bits + "/group-bits=/c-bits=");
            changes.add("bits=" + bits + "/c-bits=" + (bits + ahead));
            changes.add("bits=" + bits + "/c-bits=" + best.accumulatorBits());
            changes.add("bits=" + bits + "/c-bits=" + best.accumulatorBits() + "/group-bits=" + best.groupBits());
            changes.add("bits=" + bits + "/c-bits=/group-bits=" + best.groupBits());
            changes.add("group-bits=" + bits + "/cut=zero");
            changes.add("group-bits=" + bits + "/cut=down");
            changes.add("c-bits=" + (bits + 1) + "/sum-bits=" + bits);
            changes.add("c-bits=" + bits + "/sum-bits=");
            changes.add("c-bits=" + bits);
            changes.add("sum-bits=" + bits);
            changes.add("c-bits=" + bits + "/sum-bits=" + best.accumulatorBits());
        }
        return changes;
    }

    /** The present order, for all of the instruction's k. */
    private List<Integer> wholeOrder() {
        List<Integer> order = new ArrayList<>(best.order());
        IntStream.iterate(best.span(), stride -> stride < instruction.k(), stride -> 2 * stride)
                .forEach(order::add);
        return order;
    }

    private List<String> orders() {
        List<String> changes = new ArrayList<>();
        int length = wholeOrder().size();
        for (int from = 0; from < length; from++) {
            for (int to = 0; to < length; to++) {
                List<Integer> order = wholeOrder();
                order.add(to, order.remove(/* index */ from));
                if (from != to && from < inStep.size() == to < inStep.size()) {
                    changes.add(order(order));
                }
            }
        }
        return changes;
    }

    private static String order(List<Integer> strides) {
        return "k-order=" + strides.stream().map(String::valueOf).collect(Collectors.joining("."));
    }

    /** Each way of summing, with each choice of the products that make a group. */
    private List<String> shapes() {
        String grid = "bits=" + best.alignmentBits();
        List<String> changes = new ArrayList<>(List.of("sum=pairwise/group=/" + NO_GRID));
        cuts().forEach(cuts -> changes.add("sum=/group=/group-bits=/" + grid + "/" + cuts));
        for (int members : groupings()) {
            List<Integer> order = wholeOrder();
            order.subList(0, inStep.size())
                    .sort(Comparator.comparing((Integer stride) -> (members >> inStep.indexOf(stride) & 1) == 0)
                            .thenComparing(Comparator.naturalOrder()));
            String groups = "/group=" + (1 << Integer.bitCount(members)) + "/" + order(order) + "/";
            for (String sum : List.of("sum=grouped", "sum=merged")) {
                cuts().limit(4).forEach(cuts -> changes.add(sum + groups + grid + "/" + cuts));
                changes.add(sum + groups + "round=" + (best.roundsTowardZero() ? "nearest" : "zero"));
            }
            if (best.groupBits() != best.alignmentBits()) {
                changes.add("sum=grouped" + groups + "group-bits=");
                changes.add("sum=merged" + groups + "group-bits=");
            }
            changes.add("sum=grouped" + groups + "bits=32/c-bits=32/group-bits=" + best.groupBits());
        }
        return changes;
    }

    /** Sets of the strides in a step, as bits. Of a long step, only unbroken runs and neighbours of the present group. */
    private int[] groupings() {
        int present = best.order().stream()
                .limit(Integer.numberOfTrailingZeros(best.group()))
                .mapToInt(stride -> 1 << inStep.indexOf(stride))
                .sum();
        return IntStream.range(1, 1 << inStep.size())
                .filter(set -> inStep.size() <= 5
                        || Integer.bitCount(set + Integer.lowestOneBit(set)) <= 1
                        || Integer.bitCount(set ^ present) <= 1)
                .toArray();
    }

    /** What shows only in tiny starts, subnormals, overflow and NaNs. */
    private List<String> edges() {
        List<String> changes =
                new ArrayList<>(List.of("drop=", "flush=", "flush=f32", "flush=all", "overflow=", "overflow=product"));
        IntStream.rangeClosed(0, 8).forEach(bits -> changes.add("join=down/drop=" + bits));
        IntStream.rangeClosed(126, 170).forEach(exponent -> changes.add("lowest=-" + exponent));
        List<String> nans = cases.stream()
                .filter(each -> Float.isNaN(Float.intBitsToFloat(each.result())))
                .map(each -> Integer.toHexString(each.result()))
                .distinct()
                .limit(8)
                .toList();
        for (String nan : nans) {
            changes.add("nan=" + nan);
            nans.forEach(ofOperand -> changes.add("nan=" + nan + "." + ofOperand));
        }
        return changes;
    }
}
