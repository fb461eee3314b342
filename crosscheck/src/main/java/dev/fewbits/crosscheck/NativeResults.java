package dev.fewbits.crosscheck;

import dev.fewbits.backend.Backends;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.gemm.NativeSums;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Judges products under the {@code native} accumulator by what is known of the matrix unit that made them. */
final class NativeResults {
    private final Optional<Architecture> chip;
    private final Optional<Accumulator> model;

    /** @param stated takes the place of the chip's model */
    NativeResults(Optional<Architecture> chip, Optional<Accumulator> stated) {
        this.chip = chip;
        model = stated.or(() -> chip.flatMap(Architecture::accumulator).map(Accumulator::parse));
    }

    /** @param inF32 the twin's sums in f32, which a kernel that leaves the matrix unit alone may give */
    Optional<String> faultIn(Tensor actual, List<Gemm> parts, Tensor inF32, boolean exactlySummable) {
        Optional<String> difference = Differences.between("result", inF32, actual);
        if (difference.isEmpty()
                || !actual.format().equals(inF32.format())
                || !Arrays.equals(actual.shape(), inF32.shape())) {
            return difference;
        }
        // The default order of scales under f32 need not be the request's.
        List<Gemm> inOwnOrder = parts.stream()
                .map(part -> part.withAccumulator(Accumulator.F32).withScaleOrder(part.scaleOrder()))
                .toList();
        if (run(inOwnOrder, actual).sameBits(actual)) {
            return Optional.empty();
        }
        List<Gemm> modelled = parts.stream()
                .flatMap(part -> model.flatMap(each -> NativeSums.under(each, part)).stream())
                .toList();
        if (modelled.size() == parts.size()) {
            Tensor expected = run(modelled, actual);
            return Differences.firstOf(
                    "result under " + model.orElseThrow(),
                    expected,
                    actual,
                    i -> Double.compare(expected.get(i), actual.get(i)) != 0);
        }
        Format a = parts.getFirst().a().elements().format();
        Format b = parts.getFirst().b().elements().format();
        if (chip.isPresent() && chip.get().trustedBits(a, b).isPresent()) {
            GemmBound bound = GemmBound.on(chip.get(), new GroupedGemm(parts));
            return Optional.of(bound.check(actual.reshape(bound.exact().shape())))
                    .filter(check -> check.outside() > 0)
                    .map(check -> "result: " + check);
        }
        // A matrix unit may round even a sum of small integers, as that of gfx1100 does.
        boolean mayRound = chip.isPresent() && model.isEmpty() && a instanceof FloatFormat;
        return exactlySummable && !mayRound ? difference : Differences.judged(parts, inF32, actual);
    }

    private static Tensor run(List<Gemm> parts, Tensor shaped) {
        return Backends.scalar().run(new GroupedGemm(parts)).reshape(shaped.shape());
    }
}
