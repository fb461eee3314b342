package dev.fewbits.explain.internal.kits;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.chips.Architecture;
import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.CodeFormats;
import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.explain.internal.faults.Variants.Variant;
import dev.fewbits.explain.internal.search.Screen;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.samples.GemmInputs;
import dev.fewbits.internal.samples.GemmInputs.Input;
import dev.fewbits.internal.samples.Grouping;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The kit for a GEMM kernel, grouped or not. */
public record GemmKit(
        OperandKind a,
        OperandKind b,
        int m,
        int n,
        int k,
        Optional<Grouping> groups,
        Format output,
        Optional<Architecture> target,
        long seed)
        implements KitPlan {
    public GemmKit {
        for (OperandKind kind : List.of(a, b)) {
            if (kind.scheme() == null
                    && !List.of(8, 16, 32).contains(kind.format().bits())) {
                throw new BadInputException(
                        "a kit has no bare " + kind + " operand: give it scales, as in " + kind + "/row");
            }
        }
        if (groups.isPresent() && groups.get().total() != (groups.get().cutsK() ? k : m)) {
            throw new BadInputException("the last group ends at " + groups.get().total() + ", but "
                    + (groups.get().cutsK()
                            ? "K is " + k
                            : "M is " + m + "; for groups that cut K, add --group-axis k"));
        }
        if (!List.<Format>of(Formats.F32, Formats.BF16, Formats.F16).contains(output)) {
            throw new BadInputException("a kit's output is f32, bf16 or f16, not " + output);
        }
    }

    @Override
    public void describe(ObjectNode manifest) {
        manifest.put("kernel", groups.isEmpty() ? "gemm" : "grouped-gemm")
                .put("m", m)
                .put("n", n)
                .put("k", k);
        groups.ifPresent(each -> manifest.put("group_axis", each.cutsK() ? "k" : "m"));
        manifest.put("a_scheme", a.toString()).put("b_scheme", b.toString()).put("dtype", output.name());
    }

    /** A product without groups is one group of all its rows. */
    private Grouping grouping() {
        return groups.orElse(new Grouping(List.of(m), false));
    }

    private List<GemmInputs> inputs(Grouping grouping, int... shape) {
        return grouping.inputs(a, b, shape, output, seed);
    }

    private static GroupedGemm product(List<GemmInputs> groups, Function<GemmInputs, Input> which) {
        return new GroupedGemm(
                groups.stream().map(group -> which.apply(group).gemm().get()).toList());
    }

    @Override
    public List<Named> cases() {
        List<Named> cases = new ArrayList<>();
        Grouping asked = grouping();
        for (int i = 0; i < inputs(asked, m, n, k).getFirst().all().size(); i++) {
            int index = i;
            cases.add(named(asked, k, group -> group.all().get(index)));
        }
        // The least that keeps rows aligned to 16 bytes, and an instruction's blocks whole.
        int step = Stream.of(a, b).anyMatch(kind -> kind.format().bits() < Byte.SIZE || isMx(kind)) ? 32 : 16;
        if (asked.sizes().size() > 1) {
            cases.add(named(
                    asked.uneven(asked.cutsK() ? step : 1),
                    k,
                    group -> group.random(
                            "uneven-groups", "other group ends: an empty group, a very short one, and ragged ones")));
        }
        int extra = k % 64 == 0 ? step : 0;
        cases.add(named(
                asked.cutsK() ? asked.longerBy(extra) : asked,
                k + extra,
                group -> group.random(RAGGED, "K ends within a step; the padded copies have NaN beyond it")));
        return cases;
    }

    private Named named(Grouping grouping, int depth, Function<GemmInputs, Input> which) {
        List<GemmInputs> all = inputs(grouping, m, n, depth);
        Input first = which.apply(all.getFirst());
        return new Named(first.name(), first.purpose(), (files, entry, hidden) -> {
            GroupedGemm product = product(all, which);
            GroupedGemm onChip = onChip(product);
            Tensor expected = onChip.run();
            if (isBlank(expected)) {
                return Optional.empty();
            }
            writeOperands(product, grouping, first.name().equals(RAGGED), files);
            entry.put("k", depth);
            if (groups.isPresent()) {
                IntStream.of(grouping.ends()).forEach(entry.putArray(GroupedCase.ENDS)::add);
            }
            writeResults(product, expected, files);
            entry.put("accumulator", onChip.groups().getFirst().accumulator().toString());
            boolean exact = first.exact()
                    && !isCoarse()
                    && expected.sameBits(product.map(gemm -> gemm.withAccumulator(Accumulator.EXACT))
                            .run());
            entry.put("bit_exact", exact);
            return Optional.of(revealed(product, expected, exact, hidden));
        });
    }

    private boolean isCoarse() {
        return target.isPresent()
                && target.get().trustedBits(a.format(), b.format()).isPresent();
    }

    private static boolean isMx(OperandKind kind) {
        Scheme scheme = kind.scheme();
        return scheme != null && scheme.scaleRule().scaleFormat().equals(Formats.E8M0);
    }

    private void writeOperands(GroupedGemm product, Grouping grouping, boolean padded, KitFiles files)
            throws IOException {
        Gemm first = product.groups().getFirst();
        Map<String, Tensor> joined = groups.isEmpty()
                ? Map.of("a", first.a().elements(), "b", first.b().elements())
                : GroupedCase.tensors(product, grouping);
        if (groups.isEmpty()) {
            files.add("a", first.a());
            files.add("b", first.b());
        } else {
            for (Map.Entry<String, Tensor> each : joined.entrySet()) {
                files.add(each.getKey(), each.getValue());
            }
        }
        for (String side : padded ? List.of("a", "b") : List.<String>of()) {
            files.addPadded(side, Objects.requireNonNull(joined.get(side)));
        }
    }

    /** Most wrong kernels give such an output too, so the judge passes none on it. */
    private static boolean isBlank(Tensor output) {
        return LongStream.range(0, output.size())
                .mapToDouble(output::get)
                .noneMatch(value -> value != 0 && Double.isFinite(value));
    }

    private GroupedGemm onChip(GroupedGemm product) {
        return product.map(gemm -> target.flatMap(Architecture::accumulator)
                .flatMap(name -> Arithmetic.checked(gemm.withAccumulator(Accumulator.parse(name))))
                .orElse(gemm.withAccumulator(Accumulator.EXACT)));
    }

    private void writeResults(GroupedGemm product, Tensor expected, KitFiles files) throws IOException {
        GemmBound bound = isCoarse() ? GemmBound.on(target.orElseThrow(), product) : GemmBound.anyOrder(product);
        Tensor covering = Backends.java()
                .run(new Cast(covering(bound, expected), Formats.F32, Rounding.UP, Overflow.NON_FINITE, 0));
        long[] shape = grouping().cutsK() ? new long[] {product.groups().size(), m, n} : expected.shape();
        files.add("expected", expected.reshape(shape));
        files.add("exact", bound.exact().cast(Formats.F32).reshape(shape));
        files.add("bound", covering.reshape(shape));
    }

    /** The bounds, widened by the chip's own error if its sums are so narrow that they leave them. */
    private static Tensor covering(GemmBound bound, Tensor expected) {
        if (bound.check(expected).outside() == 0) {
            return bound.bounds();
        }
        return Samples.tabulate(
                Formats.F64,
                i -> bound.bounds().get(i)
                        + Math.abs(expected.get(i) - bound.exact().get(i)),
                expected.shape());
    }

    /** A fault shows if a correct output refutes a form of it. */
    private static Set<KnownFault> revealed(
            GroupedGemm product, Tensor expected, boolean exact, Set<KnownFault> hidden) {
        Set<KnownFault> revealed = new HashSet<>(List.of(Catalogue.DEAD_TILES));
        for (Dump dump : Dump.ofEach(product.groups(), expected, exact)) {
            Judge judge = new Judge(dump);
            Screen screen = new Screen(dump);
            foreseen(
                            dump,
                            hidden.stream()
                                    .filter(fault -> !revealed.contains(fault))
                                    .toList())
                    .forEach(variant -> {
                        Replay replay = variant.change().apply(dump.right);
                        if (!revealed.contains(variant.fault())
                                && (!screen.passes(replay, judge.sample.probes())
                                        || judge.onSample(replay).findFirst().isEmpty())) {
                            revealed.add(variant.fault());
                        }
                    });
        }
        return revealed;
    }

    private static Stream<Variant> foreseen(Dump dump, Collection<KnownFault> faults) {
        return Catalogue.variants(dump, faults).stream()
                .filter(variant -> variant.kind() == Kind.LIKELY || variant.kind() == Kind.RARE);
    }

    @Override
    public Set<KnownFault> possibleFaults() {
        Set<KnownFault> faults = new HashSet<>(List.of(Catalogue.DEAD_TILES, Catalogue.OFFSET_OVERFLOW));
        // Some faults need a ragged shape, and some one of whole tiles.
        for (int[] shape : new int[][] {{257, 257, 300}, {32, 32, 64}}) {
            boolean cutsK = grouping().cutsK();
            Grouping some = new Grouping(Collections.nCopies(groups.isEmpty() ? 1 : 2, shape[cutsK ? 2 : 0]), cutsK);
            GroupedGemm large = product(inputs(some, shape), group -> group.random("", ""));
            foreseen(Dump.ofEach(large.groups(), large.run(), false).getLast(), Catalogue.ALL)
                    .forEach(variant -> faults.add(variant.fault()));
        }
        return faults;
    }

    @Override
    public List<String> notes() {
        List<String> notes = new ArrayList<>();
        target.ifPresent(chip -> {
            Stream.of(a.format(), b.format())
                    .distinct()
                    .filter(format -> CodeFormats.isFp8(format) && !chip.multiplies(format))
                    .forEach(format -> notes.add(chip + " has no matrix instruction for " + format
                            + (chip.multiplies(CodeFormats.twin(format))
                                    ? ", only for " + CodeFormats.twin(format)
                                    : "")
                            + ": the kernel must convert these bytes"));
            if (chip.accumulator().isEmpty()) {
                notes.add(
                        "no bit-level model of " + chip + " is known, so 'expected' is the exact result, rounded once");
            }
        });
        return notes;
    }
}
