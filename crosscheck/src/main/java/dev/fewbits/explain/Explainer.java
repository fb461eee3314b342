package dev.fewbits.explain;

import dev.fewbits.explain.Diagnosis.Cause;
import dev.fewbits.explain.Diagnosis.Verdict;
import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Says whether a kernel's output is right, and if not, which known faults reproduce it from the same inputs. The same
 * inputs give the same diagnosis on every machine. Immutable.
 *
 * {@snippet :
 * Diagnosis diagnosis = Explainer.sampling().gemm(Gemm.of(a, b), kernelOutput);
 * }
 */
public final class Explainer {
    private static final List<Format> OUTPUTS =
            List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.F64, Formats.INT32);

    private final double budget;

    private Explainer(double budget) {
        this.budget = budget;
    }

    /** Holds every element against the error bound, and for a large product replays chips' models on a sample. */
    public static Explainer sampling() {
        return new Explainer(Judge.CHEAP);
    }

    /** Replays on every element, however long that takes. */
    public static Explainer exhaustive() {
        return new Explainer(Double.POSITIVE_INFINITY);
    }

    /**
     * Judges the output of a GEMM kernel. It is correct if it lies within the bound for f32 sums in any order and one
     * rounding to its type, or if a chip's accumulator gives it; the worst-case bound of a narrow one is never used.
     *
     * @param gemm the operands. An accumulator that it states counts as correct beside the usual ones. If it states a
     *     16-bit output, that is the kernel's type, whatever the format of {@code output}
     * @throws BadInputException if the output has another shape, or a format that no GEMM writes
     */
    public Diagnosis gemm(Gemm gemm, Tensor output) {
        return gemm(gemm, output, false);
    }

    Diagnosis gemm(Gemm gemm, Tensor output, boolean sumsAreExact) {
        Tensor shaped = shaped(output, gemm.shape());
        if (!OUTPUTS.contains(output.format())) {
            throw new BadInputException("the output holds " + output.format() + ", but a GEMM's is one of " + OUTPUTS
                    + ": if those are the bits of another format, write FILE::FORMAT");
        }
        Gemm typed = gemm.output().bits() == Short.SIZE
                ? gemm
                : gemm.withOutput(output.format().bits() == Short.SIZE ? output.format() : Formats.F32);
        typed.check();
        List<Gemm> parts = typed.parts();
        if (parts.size() == 1) {
            return new GemmDiagnosis(new Dump(typed, shaped, sumsAreExact), budget).run();
        }
        Tensor rows = shaped.reshape(shaped.rows(), shaped.columns());
        List<Diagnosis> all = new ArrayList<>();
        for (Gemm part : parts) {
            long top = all.size() * part.m();
            all.add(new GemmDiagnosis(new Dump(part, rows.slice(0, top, top + part.m()), sumsAreExact), budget).run());
        }
        return ofBatch(all);
    }

    /**
     * Judges the codes and scales of a quantization kernel, every one of them. They are correct if they are the
     * scheme's, up to the last bits of an f32 scale and of the division by it; an all-zero block may have any scale
     * under which it decodes to zeros. Under {@code scale=given} the scales are taken as right.
     *
     * @throws BadInputException if the shapes differ, or the scheme refuses the input
     */
    public Diagnosis quantizer(Tensor input, QuantizedTensor output) {
        if (output.codes().rank() == 0) {
            throw new BadInputException("the codes are a scalar: give them the shape [1]");
        }
        if (input.size() != output.codes().size()
                || input.columns() != output.codes().columns()) {
            throw new BadInputException("the input has the shape " + Arrays.toString(input.shape()) + ", but the codes "
                    + Arrays.toString(output.shape()) + ": check the scheme's format, and the order of the two");
        }
        return new QuantizerDiagnosis(new QuantizerDump(shaped(input, output.shape()), output)).run();
    }

    private static Tensor shaped(Tensor output, long[] shape) {
        if (Shapes.size(shape) == 0) {
            throw new BadInputException("the result has the shape " + Arrays.toString(shape)
                    + " and no elements: there is nothing to judge");
        }
        if (Math.max(Shapes.rows(shape), Shapes.columns(shape)) > Integer.MAX_VALUE) {
            throw new BadInputException(
                    "the result " + Arrays.toString(shape) + " has over 2^31 rows or columns: judge it in slices");
        }
        boolean flattened = output.size() == Shapes.size(shape)
                && (output.rank() == 1 || output.columns() == Shapes.columns(shape));
        if (!flattened && !Shapes.equalApartFromOnes(output.shape(), shape)) {
            throw new BadInputException("the output has the shape " + Arrays.toString(output.shape())
                    + ", but these inputs give " + Arrays.toString(shape)
                    + ": check their order, and whether one is stored transposed");
        }
        return output.reshape(shape);
    }

    /** The first wrong matrix stands for a batch, with the causes that fit every wrong one. */
    private static Diagnosis ofBatch(List<Diagnosis> all) {
        List<Diagnosis> wrong =
                all.stream().filter(each -> each.verdict() != Verdict.CORRECT).toList();
        if (wrong.isEmpty()) {
            return all.getFirst()
                    .withNote("all " + all.size() + " matrices of the batch are correct; this is the first");
        }
        Diagnosis first = wrong.getFirst();
        List<Cause> common = first.causes().stream()
                .filter(cause -> wrong.stream()
                        .allMatch(other -> other.causes().stream()
                                .anyMatch(each -> each.fault().equals(cause.fault())
                                        && each.together().equals(cause.together()))))
                .toList();
        return Diagnosis.wrong(common, first.errors(), first.notes())
                .withNote(wrong.size() + " of the batch's " + all.size()
                        + " matrices are wrong; the figures are of matrix " + all.indexOf(first));
    }
}
