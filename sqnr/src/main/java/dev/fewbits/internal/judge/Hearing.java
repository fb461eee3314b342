package dev.fewbits.internal.judge;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.Shapes;
import dev.fewbits.internal.judge.Inspection.Outcome;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** The rulings on an output: one for each matrix of a batch, or each group that has rows. */
public final class Hearing {
    private static final List<Format> OUTPUTS =
            List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.F64, Formats.INT32);

    private final List<Ruling> rulings;

    /**
     * @param parts the plain products, whose rows in turn make up the output. One that states a 16-bit output has that
     *     type, whatever the format of {@code output}
     * @param sumsAreExact whether the operands were built so that no order of summation rounds
     * @param listener takes each element as it compares with its real value
     * @throws BadInputException if the output has a format that no GEMM writes
     */
    public Hearing(List<Gemm> parts, Tensor output, boolean sumsAreExact, Inspection.Listener listener) {
        if (!OUTPUTS.contains(output.format())) {
            throw new BadInputException("the output holds " + output.format() + ", but a GEMM's is one of " + OUTPUTS
                    + ": if those are the bits of another format, write FILE::FORMAT");
        }
        Format type = output.format().bits() == Short.SIZE ? output.format() : Formats.F32;
        List<Gemm> typed = parts.stream()
                .map(part -> part.output().bits() == Short.SIZE ? part : part.withOutput(type))
                .toList();
        typed.stream().filter(part -> !Tf32.isNeededBy(part)).forEach(Gemm::check);
        rulings = Dump.ofEach(typed, output, sumsAreExact).stream()
                .map(dump -> new Judge(dump).rule(listener.fromRow(dump.group.top())))
                .toList();
    }

    /** The ruling that stands for the output of these plain products, whose result has this shape. */
    public static Ruling of(List<Gemm> parts, long[] shape, Tensor output) {
        return new Hearing(parts, shaped(output, shape), false, Inspection.Listener.NONE).deciding();
    }

    /**
     * The output in the shape of the result. It may come flat, or with its leading axes joined.
     *
     * @throws BadInputException if it has another shape, or the result has no elements
     */
    public static Tensor shaped(Tensor output, long[] shape) {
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

    public List<Ruling> rulings() {
        return rulings;
    }

    /** The ruling that stands for the output: the worst, and of those the one on the most elements. */
    public Ruling deciding() {
        // A group of zeros says nothing, but neither does a row of zeros in one matrix.
        boolean seen = rulings.stream().anyMatch(each -> each.outcome() == Outcome.PASSED && each.dump().k > 0);
        return rulings.stream()
                .filter(each -> !seen || !each.inspection().isBlank())
                .max(Comparator.comparing(Ruling::outcome)
                        .thenComparingDouble(each -> each.dump().products()))
                .orElseThrow();
    }
}
