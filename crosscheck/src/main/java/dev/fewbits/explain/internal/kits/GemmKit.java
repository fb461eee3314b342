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
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.samples.GemmInputs;
import dev.fewbits.internal.samples.GemmInputs.Input;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The kit for a GEMM kernel. */
public record GemmKit(
        OperandKind a, OperandKind b, int m, int n, int k, Format output, Optional<Architecture> target, long seed)
        implements KitPlan {
    public GemmKit {
        for (OperandKind kind : List.of(a, b)) {
            if (kind.scheme() == null
                    && !List.of(8, 16, 32).contains(kind.format().bits())) {
                throw new BadInputException(
                        "a kit has no bare " + kind + " operand: give it scales, as in " + kind + "/row");
            }
        }
        if (!List.<Format>of(Formats.F32, Formats.BF16, Formats.F16).contains(output)) {
            throw new BadInputException("a kit's output is f32, bf16 or f16, not " + output);
        }
    }

    @Override
    public void describe(ObjectNode manifest) {
        manifest.put("kernel", "gemm").put("m", m).put("n", n).put("k", k);
        manifest.put("a_scheme", a.toString()).put("b_scheme", b.toString()).put("dtype", output.name());
    }

    private GemmInputs inputs(int rows, int columns, int depth) {
        return new GemmInputs(a, b, new int[] {rows, columns, depth}, output, seed);
    }

    @Override
    public List<Named> cases() {
        List<Input> inputs = new ArrayList<>(inputs(m, n, k).all());
        // The least that keeps rows aligned to 16 bytes, and an instruction's blocks whole.
        int step = Stream.of(a, b).anyMatch(kind -> kind.format().bits() < Byte.SIZE || isMx(kind)) ? 32 : 16;
        int ragged = k % 64 == 0 ? k + step : k;
        inputs.add(inputs(m, n, ragged).random(RAGGED, "K ends within a step; the padded copies have NaN beyond it"));
        return inputs.stream()
                .map(input -> new Named(
                        input.name(), input.purpose(), (files, entry, hidden) -> write(input, files, entry, hidden)))
                .toList();
    }

    private static boolean isMx(OperandKind kind) {
        Scheme scheme = kind.scheme();
        return scheme != null && scheme.scaleRule().scaleFormat().equals(Formats.E8M0);
    }

    private Set<KnownFault> write(Input input, KitFiles files, ObjectNode entry, Set<KnownFault> hidden)
            throws IOException {
        Gemm gemm = input.gemm().get();
        Gemm onChip = target.flatMap(Architecture::accumulator)
                .flatMap(name -> Arithmetic.checked(gemm.withAccumulator(Accumulator.parse(name))))
                .orElse(gemm.withAccumulator(Accumulator.EXACT));
        GemmBound bound = GemmBound.anyOrder(gemm);
        Tensor expected = onChip.run();
        files.add("a", gemm.a());
        files.add("b", gemm.b());
        if (input.name().equals(RAGGED)) {
            files.addPadded("a", gemm.a().elements());
            files.addPadded("b", gemm.b().elements());
        }
        files.add("expected", expected);
        files.add("exact", bound.exact().cast(Formats.F32));
        files.add(
                "bound",
                Backends.java()
                        .run(new Cast(covering(bound, expected), Formats.F32, Rounding.UP, Overflow.NON_FINITE, 0)));
        entry.put("k", gemm.k())
                .put("accumulator", onChip.accumulator().toString())
                .put("bit_exact", input.exact());
        return revealed(new Dump(gemm, expected, input.exact()), hidden);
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
    private static Set<KnownFault> revealed(Dump dump, Set<KnownFault> hidden) {
        Judge judge = new Judge(dump);
        Screen screen = new Screen(dump);
        Set<KnownFault> revealed = new HashSet<>(List.of(Catalogue.DEAD_TILES));
        foreseen(dump, hidden).forEach(variant -> {
            Replay replay = variant.change().apply(dump.right);
            if (!revealed.contains(variant.fault())
                    && (!screen.passes(replay, judge.sample.probes())
                            || judge.onSample(replay).findFirst().isEmpty())) {
                revealed.add(variant.fault());
            }
        });
        return revealed;
    }

    private static Stream<Variant> foreseen(Dump dump, Collection<KnownFault> faults) {
        return Catalogue.variants(dump, faults).stream()
                .filter(variant -> variant.kind() == Kind.LIKELY || variant.kind() == Kind.RARE);
    }

    @Override
    public Set<KnownFault> possibleFaults() {
        Gemm large = inputs(257, 257, 300).random("", "").gemm().get();
        Set<KnownFault> faults = new HashSet<>(List.of(Catalogue.DEAD_TILES, Catalogue.OFFSET_OVERFLOW));
        foreseen(new Dump(large, large.run(), false), Catalogue.ALL).forEach(variant -> faults.add(variant.fault()));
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
