package dev.fewbits.hip.internal.probe;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.hip.internal.kernels.Instruction;
import dev.fewbits.internal.gemm.ChipSteps;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Learns one instruction: finds its steps by symmetry, fits the other parameters, and checks them on fresh cases. */
public final class Learner {
    /**
     * The closest model, and how it did.
     *
     * @param cases the fresh ones, which played no part in finding the model
     * @param error the largest distance of a result from the real sum, over the sum of its terms' magnitudes
     * @param sameAs the known chips whose models fit every fresh case too
     */
    public record Result(MatrixModel model, int cases, int matched, double error, List<String> sameAs) {}

    private static final int FIRST_CASES = 3072;
    private static final int CASES_FOR_SYMMETRY = 768;
    private static final int BATCH = 2048;
    private static final int MOST_MISSES_KEPT = 256;
    private static final int MOST_CHECKS = 5;

    private final Instruction instruction;
    private final Function<Gemm, Tensor> unit;
    private final Consumer<String> recordings;
    private final Designer designer;

    /** @param recordings takes a line for each case that was learnt from, and for some that the model missed */
    public Learner(Instruction instruction, Function<Gemm, Tensor> unit, Consumer<String> recordings) {
        this.instruction = instruction;
        this.unit = unit;
        this.recordings = recordings;
        designer = new Designer(instruction);
    }

    /** A product that needs the same kernel as those that it will ask for. */
    public static Gemm example(Instruction instruction) {
        return Dot.together(instruction, new Designer(instruction).draw(2));
    }

    public Result learn(int freshCases) {
        int resultBits = resultBits(observe(designer.draw(CASES_FOR_SYMMETRY)));
        designer.expectResultBits(resultBits);
        List<Observation> known = new ArrayList<>(observe(designer.draw(FIRST_CASES)));
        record(known);
        ModelSearch search =
                new ModelSearch(instruction, stridesInStep(known.subList(0, CASES_FOR_SYMMETRY)), resultBits);
        for (int checks = 1; ; checks++) {
            List<Observation> missed = new ArrayList<>();
            Result result = check(search.fit(known), freshCases, missed);
            record(missed);
            if (missed.isEmpty() || !search.fitsAll() || checks == MOST_CHECKS) {
                return result;
            }
            known.addAll(0, missed);
        }
    }

    private List<Observation> observe(List<Dot> dots) {
        return Observation.of(instruction, unit, dots);
    }

    private void record(List<Observation> observations) {
        String prefix = instruction.kernel() + " " + instruction.a() + " " + instruction.b() + " ";
        observations.forEach(each -> recordings.accept(prefix + each.line()));
    }

    private static int resultBits(List<Observation> observations) {
        int used = observations.stream()
                .filter(each -> Float.isFinite(Float.intBitsToFloat(each.result())))
                .mapToInt(Observation::result)
                .reduce(1 << 16, (all, each) -> all | each);
        return Formats.F32.mantissaBits() - Integer.numberOfTrailingZeros(used);
    }

    /** Products of one step can change places without changing the result. Those of two steps cannot. */
    private List<Integer> stridesInStep(List<Observation> some) {
        return IntStream.iterate(1, stride -> stride < instruction.k(), stride -> 2 * stride)
                .filter(stride -> {
                    List<Observation> swapped = observe(some.stream()
                            .map(each -> each.dot().swapped(stride))
                            .toList());
                    return IntStream.range(0, some.size())
                            .allMatch(
                                    i -> some.get(i).result() == swapped.get(i).result());
                })
                .boxed()
                .toList();
    }

    private Result check(MatrixModel model, int cases, List<Observation> missed) {
        ChipSteps steps = ModelSearch.steps(model);
        List<MatrixModel> chips = new ArrayList<>(MatrixModel.all());
        chips.removeIf(chip -> !chip.multiplies(instruction.a(), instruction.b())
                || chip.scaleBlocks().isEmpty() == instruction.isScaled());
        int matched = 0;
        double error = 0;
        for (int done = 0; done < cases; done += BATCH) {
            List<Observation> batch = observe(designer.draw(Math.min(BATCH, cases - done)));
            for (Observation each : batch) {
                error = Math.max(error, each.error());
                if (each.fits(steps)) {
                    matched++;
                } else if (missed.size() < MOST_MISSES_KEPT) {
                    missed.add(each);
                }
            }
            chips.removeIf(chip -> {
                ChipSteps known = ModelSearch.steps(chip);
                return !batch.stream().allMatch(each -> each.fits(known));
            });
        }
        return new Result(
                model,
                cases,
                matched,
                error,
                chips.stream().map(MatrixModel::chip).distinct().toList());
    }
}
