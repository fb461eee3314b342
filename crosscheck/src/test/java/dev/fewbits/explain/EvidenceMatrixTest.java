package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults × schemes × shapes × types. In full it prints the figures of docs/evidence.md; -Dfewbits.test.seed draws other data. */
class EvidenceMatrixTest {
    private static final long SEED = Long.getLong("fewbits.test.seed", 0);
    private static final List<Format> TYPES = List.of(Formats.F32, Formats.BF16, Formats.F16);
    private static final List<ScaleOrder> ORDERS =
            List.of(ScaleOrder.A_THEN_B, ScaleOrder.B_THEN_A, ScaleOrder.PRODUCT);
    private static final List<String> GEMMS = List.of(
            "e4m3fn",
            "e4m3fnuz/tensor",
            "e4m3fn/row e5m2/row",
            "e4m3fn/group=128 e4m3fn/block=128x128",
            "int8/row",
            "mxfp8",
            "mxfp4",
            "nvfp4",
            "f16 uint4/group=32/asym",
            "bf16 int4/group=64");
    private static final List<String> REAL_GEMMS = Stream.concat(
                    GEMMS.stream(), Stream.of("bf16", "f16", "bf16 uint4/group=128/asym", "mxfp8 mxfp4"))
            .toList();
    private static final List<List<Integer>> SHAPES =
            List.of(List.of(64, 64, 256), List.of(37, 70, 200), List.of(1, 96, 416), List.of(16, 32, 1090));
    private static final List<String> QUANTIZERS = List.of(
            "e4m3fn/row", "e4m3fnuz/group=128", "int8/row", "int4/group=32", "uint4/group=32/asym", "mxfp8", "mxfp4");
    private static final List<List<Integer>> MATRICES =
            List.of(List.of(128, 256), List.of(21, 200), List.of(1, 512), List.of(64, 96));

    private record Cell(String schemes, List<Integer> shape, Format type, long seed) {
        PlainKernel kernel() {
            return PlainKernel.of(schemes, shape.get(0), shape.get(1), shape.get(2), type, seed);
        }

        PlainQuantizer quantizer() {
            return PlainQuantizer.of(schemes, shape.get(0), shape.get(1), type, seed);
        }

        @Override
        public String toString() {
            return schemes + " " + shape + " " + type + " seed " + seed;
        }
    }

    private static final class Tally {
        int cases;
        int hits;
        int unexplained;
        int others;

        void print(String name) {
            System.out.printf("| %s | %d | %d | %d | %d |%n", name, cases, hits, unexplained, others);
        }
    }

    /** The types take turns, so that each scheme and each shape meets all of them. */
    private static List<Cell> cells(List<String> schemes, List<List<Integer>> shapes, String name) {
        List<Cell> cells = new ArrayList<>();
        for (String each : schemes) {
            for (List<Integer> shape : shapes) {
                long seed = SEED + 1000L * name.hashCode() + cells.size();
                cells.add(new Cell(each, shape, TYPES.get(Math.floorMod(seed, TYPES.size())), seed));
            }
        }
        return cells;
    }

    private static Optional<Diagnosis> planted(Cell cell, List<Consumer<PlainKernel>> faults) {
        PlainKernel kernel = cell.kernel();
        faults.forEach(fault -> fault.accept(kernel));
        Tensor output = kernel.run();
        return kernel.isBeyondTheBound(output)
                ? Optional.of(Explainer.sampling().gemm(kernel.gemm, output))
                : Optional.empty();
    }

    private static boolean shows(Cell cell, Consumer<PlainKernel> fault) {
        PlainKernel kernel = cell.kernel();
        fault.accept(kernel);
        return kernel.isBeyondTheBound(kernel.run());
    }

    private static Optional<Diagnosis> plantedInQuantizer(Cell cell, Consumer<PlainQuantizer> fault) {
        PlainQuantizer quantizer = cell.quantizer();
        float[] sound = quantizer.run().dequantize().toFloatArray();
        fault.accept(quantizer);
        QuantizedTensor output = quantizer.run();
        float[] values = output.dequantize().toFloatArray();
        return IntStream.range(0, sound.length).allMatch(i -> sound[i] == values[i])
                ? Optional.empty()
                : Optional.of(Explainer.sampling().quantizer(quantizer.input, output));
    }

    /** @param ids the causes to name, or none if the verdict must be unexplained */
    private static void count(
            String name, List<String> ids, List<Cell> cells, Function<Cell, Optional<Diagnosis>> run, Tally total) {
        Tally own = new Tally();
        for (Cell cell : cells) {
            run.apply(cell).ifPresent(diagnosis -> {
                List<String> named = Named.ids(diagnosis);
                boolean unexplained = diagnosis.verdict() == Verdict.UNEXPLAINED;
                boolean hit = !ids.isEmpty() && named.containsAll(ids);
                for (Tally tally : List.of(own, total)) {
                    tally.cases++;
                    tally.hits += hit ? 1 : 0;
                    tally.unexplained += unexplained ? 1 : 0;
                    tally.others += hit || unexplained ? 0 : 1;
                }
                if (ids.isEmpty() ? !unexplained : !hit) {
                    System.err.println(name + " in " + cell + ": " + diagnosis.verdict() + " " + named + " "
                            + diagnosis.errors().bad() + " bad");
                }
            });
        }
        own.print(name);
        assertThat(own.cases).as(name).isPositive();
    }

    private static void requireMostNamed(Tally total) {
        total.print("all");
        assertThat(total.hits).isGreaterThanOrEqualTo((int) Math.ceil(0.95 * total.cases));
    }

    @Test
    void oneDrawnCellOfEachFaultIsNamed() {
        Tally total = new Tally();
        PlantedGemmFaults.KNOWN.forEach((id, fault) -> {
            List<Cell> cells = cells(GEMMS, SHAPES.subList(0, 2).reversed(), id);
            Collections.shuffle(cells, new Random(cells.getFirst().seed));
            List<Cell> first =
                    cells.stream().filter(cell -> shows(cell, fault)).limit(1).toList();
            count(id, List.of(id), first, cell -> planted(cell, List.of(fault)), total);
        });
        requireMostNamed(total);
    }

    @Test
    @Tag("exhaustive")
    void plantedGemmFaultsAreNamed() {
        Tally total = new Tally();
        PlantedGemmFaults.KNOWN.forEach((id, fault) ->
                count(id, List.of(id), cells(GEMMS, SHAPES, id), cell -> planted(cell, List.of(fault)), total));
        requireMostNamed(total);
    }

    /** A fault counts if it leaves the output 1 dB below the worst right kernel. Each gets three pairings at each K. */
    @ParameterizedTest
    @ValueSource(ints = {4096, 8192, 28672})
    @Tag("exhaustive")
    void plantedFaultsAreNamedAtRealSizes(int k) {
        Tally total = new Tally();
        List<String> passed = new ArrayList<>();
        PlantedGemmFaults.KNOWN.forEach((id, fault) -> {
            // Reading beyond K needs a K that ends within a step.
            List<Cell> cells =
                    cells(REAL_GEMMS, List.of(List.of(32, 32, id.equals("padding-read") ? k + 8 : k)), id + k);
            Collections.shuffle(cells, new Random(cells.getFirst().seed));
            Map<Cell, Diagnosis> found = new LinkedHashMap<>();
            for (int i = 0; i < cells.size() && found.size() < 3; i++) {
                PlainKernel kernel = cells.get(i).kernel();
                Tensor sound = kernel.run();
                fault.accept(kernel);
                Tensor output = kernel.run();
                if (!output.sameBits(sound) && isOneDecibelWorse(kernel, output, sound)) {
                    found.put(cells.get(i), Explainer.sampling().gemm(kernel.gemm, output));
                }
            }
            found.forEach((cell, diagnosis) -> {
                if (diagnosis.verdict() == Verdict.CORRECT) {
                    passed.add(id + " in " + cell);
                }
            });
            count(id, List.of(id), List.copyOf(found.keySet()), cell -> Optional.of(found.get(cell)), total);
        });
        requireMostNamed(total);
        // The one known miss, which docs/evidence.md gives.
        assertThat(passed).isSubsetOf("subnormals-flushed in e4m3fnuz/tensor [32, 32, 4096] f32 seed 1089779099001");
    }

    /** The plain kernel without its fault is a right kernel too. */
    private static boolean isOneDecibelWorse(PlainKernel kernel, Tensor output, Tensor sound) {
        RightKernels right = new RightKernels(kernel.gemm);
        return right.decibels(output) < Math.min(right.worstDecibels(kernel.type), right.decibels(sound)) - 1;
    }

    @Test
    @Tag("exhaustive")
    void plantedPairsAreNamed() {
        Tally total = new Tally();
        Stream.of(
                        "fnuz-ocp-mixup k-tail-dropped",
                        "scales-transposed k-tail-dropped",
                        "nibble-order zero-point-off-by-one",
                        "scales-transposed dead-tiles",
                        "e8m0-bias nibble-order")
                .forEach(pair -> {
                    List<String> ids = List.of(pair.split(" ", -1));
                    List<Consumer<PlainKernel>> faults =
                            ids.stream().map(PlantedGemmFaults.KNOWN::get).toList();
                    count(
                            pair,
                            ids,
                            cells(GEMMS, SHAPES, pair),
                            cell -> bothShow(cell, faults) ? planted(cell, faults) : Optional.empty(),
                            total);
                });
        total.print("all pairs");
        assertThat(total.hits).isGreaterThan(total.cases * 3 / 4);
    }

    /** Whether the output changes, to something finite, when either is taken out. Each draws from its own seed. */
    private static boolean bothShow(Cell cell, List<Consumer<PlainKernel>> faults) {
        PlainKernel first = cell.kernel();
        PlainKernel second = cell.kernel();
        PlainKernel both = cell.kernel();
        faults.getFirst().accept(first);
        faults.getFirst().accept(both);
        faults.getFirst().accept(new PlainKernel(second.gemm, second.type, second.random));
        faults.getLast().accept(second);
        faults.getLast().accept(both);
        Tensor output = both.run();
        return !output.sameBits(first.run()) && !output.sameBits(second.run());
    }

    @Test
    @Tag("exhaustive")
    void plantedQuantizerFaultsAreNamed() {
        Tally total = new Tally();
        PlainQuantizer.KNOWN.forEach((id, fault) -> count(
                id, List.of(id), cells(QUANTIZERS, MATRICES, id), cell -> plantedInQuantizer(cell, fault), total));
        requireMostNamed(total);
    }

    @Test
    @Tag("exhaustive")
    void unknownCorruptionIsUnexplained() {
        Tally total = new Tally();
        PlantedGemmFaults.UNKNOWN.forEach((name, fault) ->
                count(name, List.of(), cells(GEMMS, SHAPES, name), cell -> planted(cell, List.of(fault)), total));
        PlainQuantizer.UNKNOWN.forEach((name, fault) -> count(
                "quantizer: " + name,
                List.of(),
                cells(QUANTIZERS, MATRICES, name),
                cell -> plantedInQuantizer(cell, fault),
                total));
        total.print("all unknown");
        assertThat(total.unexplained).isEqualTo(total.cases);
    }

    @Test
    @Tag("exhaustive")
    void noCorrectOutputIsCalledFaulty() {
        List<String> faulty = new ArrayList<>();
        int gemms = 0;
        for (Cell cell : cells(GEMMS, SHAPES, "correct")) {
            PlainKernel kernel = cell.kernel();
            List<Tensor> outputs = new ArrayList<>(List.of(kernel.run()));
            for (String chip : List.of("exact", "f32", "integer", "cdna3", "hopper", "ada", "blackwell")) {
                for (String options : List.of("", "/promote=64", "/promote=128", "/promote=512", "/split=4")) {
                    ScaleOrder order = ORDERS.get(kernel.random.nextInt(ORDERS.size()));
                    RightKernels.under(
                                    chip + options,
                                    options.isEmpty() ? kernel.gemm : kernel.gemm.withScaleOrder(order),
                                    cell.type)
                            .ifPresent(outputs::add);
                }
            }
            for (Tensor output : outputs) {
                gemms++;
                if (Explainer.sampling().gemm(kernel.gemm, output).verdict() != Verdict.CORRECT) {
                    faulty.add(cell + ", output " + outputs.indexOf(output));
                }
            }
        }
        int quantizers = 0;
        for (Cell cell : cells(QUANTIZERS, MATRICES, "correct")) {
            for (boolean multiplies : new boolean[] {false, true}) {
                PlainQuantizer quantizer = cell.quantizer();
                quantizer.multiplies = multiplies;
                quantizers++;
                if (Explainer.sampling()
                                .quantizer(quantizer.input, quantizer.run())
                                .verdict()
                        != Verdict.CORRECT) {
                    faulty.add(cell + (multiplies ? ", by the reciprocal" : ""));
                }
            }
        }
        System.out.println(
                gemms + " correct GEMMs and " + quantizers + " quantizers, " + faulty.size() + " called faulty");
        assertThat(faulty).isEmpty();
    }
}
