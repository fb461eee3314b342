package dev.fewbits.explain;

import dev.fewbits.explain.Diagnosis.Match;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Epilogue;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Ruling;
import dev.fewbits.internal.judge.Trial;
import dev.fewbits.internal.judge.Windows;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the accumulator behind a correct output. */
final class Naming {
    private record Model(Arithmetic arithmetic, Accumulator accumulator, Optional<ScaleOrder> order) {}

    private final Judge judge;
    private final Dump dump;
    private final Arithmetic passed;
    private final boolean onEveryElement;
    private final List<Patch> patches;
    private final List<Arithmetic> inputs;
    private final Map<List<Object>, Gemm> products = new HashMap<>();
    private final List<Model> found = new ArrayList<>();

    Naming(Ruling correct, boolean onEveryElement) {
        this.onEveryElement = onEveryElement;
        judge = correct.judge();
        dump = correct.dump();
        passed = correct.arithmetic();
        // In a 16-bit output, only the results that are not correctly rounded tell models apart.
        judge.sample.learn(correct.inspection().worst());
        patches = List.of(
                judge.sample.corner(1), judge.sample.corner(3), judge.sample.corner(8), judge.sample.forLoops());
        // Narrower inputs may change no value, and then only a chip's bits show them.
        inputs = Stream.concat(
                        Stream.of(passed.with(null)),
                        Arithmetic.bounded(dump).stream()
                                .filter(_ -> passed.inputs().equals(Formats.F32)))
                .filter(each -> each.epilogue() == Epilogue.FUSED)
                .filter(each -> each.equals(passed.with(null))
                        || judge.trial(dump.right, patches.get(1)).passes(each))
                .distinct()
                .toList();
        for (List<Accumulator> family :
                passed.epilogue() == Epilogue.FUSED ? families() : List.<List<Accumulator>>of()) {
            // An option is named only where the plain accumulator does not do, and then only the first that does.
            family.stream()
                    .flatMap(this::models)
                    .filter(this::givesAll)
                    .findFirst()
                    .ifPresent(found::add);
        }
    }

    /** The one under which the output passed, or tf32 where that changed no operand and only the bits show it. */
    Arithmetic arithmetic() {
        boolean onlyTf32 = !found.isEmpty()
                && found.stream().allMatch(model -> model.arithmetic.inputs().equals(Formats.TF32));
        return onlyTf32 && !passed.inputs().equals(Formats.TF32) ? found.getFirst().arithmetic : passed;
    }

    Optional<Match> match() {
        if (found.isEmpty()) {
            return upToScaling();
        }
        List<String> names = found.stream()
                .map(model -> model.accumulator.toString())
                .distinct()
                .toList();
        return Optional.of(new Match(
                names, onEveryElement ? dump.size() : patches.getLast().size(), true));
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
        Stream<Model> dequantizing = inputs.stream().map(each -> new Model(each, accumulator, Optional.empty()));
        if (!dump.right.a().scaling().exists() && !dump.right.b().scaling().exists()) {
            return dequantizing;
        }
        return Stream.concat(
                Stream.of(ScaleOrder.values())
                        .filter(order -> order != ScaleOrder.DEQUANTIZE)
                        .map(order ->
                                new Model(Arithmetic.dequantizingTo(Formats.F32), accumulator, Optional.of(order))),
                dequantizing);
    }

    private boolean givesAll(Model model) {
        return patches.stream()
                        .allMatch(patch -> gives(
                                model,
                                products.computeIfAbsent(List.of(model.arithmetic, patch), _ -> product(model, patch)),
                                patch))
                && (!onEveryElement
                        || Patch.covering(dump).stream().allMatch(patch -> gives(model, product(model, patch), patch)));
    }

    private Gemm product(Model model, Patch patch) {
        return model.arithmetic.withInputs(Arithmetic.product(dump, dump.right, patch));
    }

    private boolean gives(Model model, Gemm product, Patch patch) {
        Gemm request = product.withScaleOrder(model.order.orElse(ScaleOrder.DEQUANTIZE))
                .withAccumulator(model.accumulator)
                .withOutput(dump.type);
        try {
            return Windows.exactly(dump, dump.right, patch, request).admitAll();
        } catch (BadInputException noSuchModel) {
            return false;
        }
    }

    /** A narrow chip is named only if the exact sums would not do as well. */
    private Optional<Match> upToScaling() {
        if (passed.accumulator() != null) {
            return Optional.of(new Match(List.of(String.valueOf(passed.accumulator())), dump.size(), false));
        }
        List<Trial> trials =
                patches.stream().map(patch -> judge.trial(dump.right, patch)).toList();
        return Arithmetic.narrow(dump, dump.right).stream()
                .filter(each -> trials.stream().allMatch(trial -> trial.passes(each))
                        && !trials.getLast().passesWithout(each))
                .findFirst()
                .map(each -> new Match(
                        List.of(String.valueOf(each.accumulator())),
                        patches.getLast().size(),
                        false));
    }
}
