package dev.fewbits.explain;

import dev.fewbits.explain.Diagnosis.Match;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.ScaleOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the accumulator behind a correct output. */
final class Naming {
    private final Judge judge;
    private final Dump dump;
    private final Replay replay;
    private final Arithmetic passed;

    Naming(Judge judge, Arithmetic passed) {
        this.judge = judge;
        this.passed = passed;
        dump = judge.dump;
        replay = dump.right;
    }

    Optional<Match> match() {
        return bitForBit().or(this::upToScaling);
    }

    private Optional<Match> bitForBit() {
        Patch corner = judge.sample.corner();
        Patch patch = judge.sample.patch();
        Gemm small = Arithmetic.product(dump, replay, corner);
        Gemm large = Arithmetic.product(dump, replay, patch);
        List<String> names = new ArrayList<>();
        long elements = patch.size();
        for (List<Accumulator> family : families()) {
            // An option is named only where the plain accumulator does not do, and then only the first that does.
            search:
            for (Accumulator accumulator : family) {
                for (ScaleOrder order : orders()) {
                    if (gives(small, corner, accumulator, order) && gives(large, patch, accumulator, order)) {
                        if (names.isEmpty() && judge.checksEveryElement()) {
                            if (!givesAll(accumulator, order)) {
                                continue;
                            }
                            elements = dump.size();
                        }
                        names.add(accumulator.toString());
                        break search;
                    }
                }
            }
        }
        return names.isEmpty() ? Optional.empty() : Optional.of(new Match(names, elements, true));
    }

    private List<List<Accumulator>> families() {
        List<List<Accumulator>> families = new ArrayList<>();
        if (Arithmetic.isStated(dump.gemm.accumulator())) {
            families.add(List.of(dump.gemm.accumulator()));
        }
        families.add(List.of(Accumulator.INTEGER));
        families.add(List.of(Accumulator.EXACT));
        Accumulator.names().stream()
                .map(Accumulator::parse)
                .filter(each -> each.equals(Accumulator.F32) || each.isChip())
                .forEach(each -> families.add(Arithmetic.usual(each.name(), dump.k).stream()
                        .filter(option -> !Arithmetic.isStated(option) || !option.equals(dump.gemm.accumulator()))
                        .toList()));
        return families;
    }

    private List<ScaleOrder> orders() {
        if (!passed.dequantized().equals(Formats.F32)) {
            return List.of(ScaleOrder.DEQUANTIZE);
        }
        return replay.a().scaling().exists() || replay.b().scaling().exists()
                ? List.of(ScaleOrder.values())
                : List.of(ScaleOrder.A_THEN_B);
    }

    private boolean givesAll(Accumulator accumulator, ScaleOrder order) {
        return Patch.covering(dump).stream()
                .allMatch(patch -> gives(Arithmetic.product(dump, replay, patch), patch, accumulator, order));
    }

    private boolean gives(Gemm product, Patch patch, Accumulator accumulator, ScaleOrder order) {
        Gemm request = order == ScaleOrder.DEQUANTIZE
                ? product.withDequantizedFormat(passed.dequantized())
                : product.withScaleOrder(order);
        Gemm typed = dump.type.bits() < Float.SIZE ? request.withOutput(dump.type) : request;
        try {
            return Windows.exactly(dump, replay, patch, typed.withAccumulator(accumulator))
                    .admitAll();
        } catch (BadInputException noSuchModel) {
            return false;
        }
    }

    /** A narrow chip is named only if the exact sums would not do as well. */
    private Optional<Match> upToScaling() {
        Patch patch = judge.sample.patch();
        Windows exact = judge.windows(replay, new Arithmetic(passed.dequantized(), null), patch)
                .orElseThrow();
        Stream<Arithmetic> fitting = passed.accumulator() != null
                ? Stream.of(passed)
                : judge.onSample(replay)
                        .filter(each -> each.accumulator() != null)
                        .filter(each -> !exact.around(exact, each.sums(replay)).admitAll());
        return fitting.findFirst()
                .map(each -> new Match(List.of(String.valueOf(each.accumulator())), patch.size(), false));
    }
}
