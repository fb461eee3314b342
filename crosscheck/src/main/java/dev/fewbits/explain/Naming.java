package dev.fewbits.explain;

import dev.fewbits.explain.Diagnosis.Match;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Windows;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the accumulator behind a correct output. */
final class Naming {
    private record Model(Accumulator accumulator, ScaleOrder order, Format dequantized) {}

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
        List<Patch> patches = judge.sample.stages();
        List<Gemm> products = patches.stream()
                .map(patch -> Arithmetic.product(dump, replay, patch))
                .toList();
        List<Model> found = new ArrayList<>();
        for (List<Accumulator> family : families()) {
            // An option is named only where the plain accumulator does not do, and then only the first that does.
            family.stream()
                    .flatMap(this::models)
                    .filter(model -> IntStream.range(0, patches.size())
                            .allMatch(i -> gives(model, products.get(i), patches.get(i))))
                    .filter(model -> !judge.checksEveryElement() || givesAll(model))
                    .findFirst()
                    .ifPresent(found::add);
        }
        long elements =
                judge.checksEveryElement() ? dump.size() : patches.getLast().size();
        return Optional.of(found.stream()
                        .map(model -> model.accumulator.toString())
                        .distinct()
                        .toList())
                .filter(names -> !names.isEmpty())
                .map(names -> new Match(names, elements, true));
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
                .forEach(each -> families.add(Arithmetic.usual(each.name(), dump.k)));
        return families;
    }

    private Stream<Model> models(Accumulator accumulator) {
        Stream<Model> dequantizing = Arithmetic.anyOrder(dump.gemm).stream()
                .map(each -> new Model(accumulator, ScaleOrder.DEQUANTIZE, each.dequantized()));
        if (!replay.a().scaling().exists() && !replay.b().scaling().exists()) {
            return dequantizing;
        }
        return Stream.concat(
                Stream.of(ScaleOrder.values())
                        .filter(order -> order != ScaleOrder.DEQUANTIZE)
                        .map(order -> new Model(accumulator, order, Formats.F32)),
                dequantizing);
    }

    private boolean givesAll(Model model) {
        return Patch.covering(dump).stream()
                .allMatch(patch -> gives(model, Arithmetic.product(dump, replay, patch), patch));
    }

    private boolean gives(Model model, Gemm product, Patch patch) {
        Gemm request = product.withDequantizedFormat(model.dequantized)
                .withScaleOrder(model.order)
                .withAccumulator(model.accumulator)
                .withOutput(dump.type);
        try {
            return Windows.exactly(dump, replay, patch, request).admitAll();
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
