package dev.fewbits.explain;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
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
    private final boolean exhaustive;

    private Explainer(boolean exhaustive) {
        this.exhaustive = exhaustive;
    }

    /** The verdict rests on every element. In a large product, a sample names the accumulator and further causes. */
    public static Explainer sampling() {
        return new Explainer(false);
    }

    /** Every cause and every accumulator that is named is replayed on every element, however long that takes. */
    public static Explainer exhaustive() {
        return new Explainer(true);
    }

    /**
     * Judges the output of a GEMM kernel. It is correct if each element, and all of them together, are as close to the
     * real values as those of right kernels that sum in f32, or if a chip's accumulator gives every element.
     *
     * @param gemm the operands. An accumulator that it states counts as correct beside the usual ones. If it states a
     *     16-bit output, that is the kernel's type, whatever the format of {@code output}
     * @throws BadInputException if the output has another shape, or a format that no GEMM writes
     */
    public Diagnosis gemm(Gemm gemm, Tensor output) {
        return gemm(gemm.parts(), Hearing.shaped(output, gemm.shape()), false);
    }

    /** As {@link #gemm(Gemm, Tensor)}, for an output that holds the rows of all groups in turn. */
    public Diagnosis gemm(GroupedGemm grouped, Tensor output) {
        return gemm(grouped.parts(), Hearing.shaped(output, grouped.shape()), false);
    }

    Diagnosis gemm(List<Gemm> parts, Tensor shaped, boolean sumsAreExact) {
        return new GemmDiagnosis(parts, shaped, sumsAreExact, exhaustive).run();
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
        return new QuantizerDiagnosis(new QuantizerDump(Hearing.shaped(input, output.shape()), output)).run();
    }
}
