package dev.fewbits.chips;

import static dev.fewbits.chips.Inputs.BF16;
import static dev.fewbits.chips.Inputs.F16;
import static dev.fewbits.chips.Inputs.F8F6F4;
import static dev.fewbits.chips.Inputs.FNUZ;
import static dev.fewbits.chips.Inputs.FP4;
import static dev.fewbits.chips.Inputs.OCP;
import static dev.fewbits.chips.Inputs.TF32;

import dev.fewbits.formats.Format;
import java.util.List;

/**
 * How one chip's matrix unit adds the products of one kind of input, bit for bit. It works in steps: each lines up a
 * few exact products on the largest exponent, cuts them toward zero, and adds them to an f32 accumulator.
 */
public final class MatrixModel {
    /** The shape of a step. */
    public enum Step {
        /** NVIDIA: the accumulator is lined up and cut with the products, and the sum is cut toward zero. */
        TRUNCATE,
        /** As {@link #TRUNCATE}, but its terms are exact sums of 16 products, lined up by their scales' exponents. */
        TRUNCATE_GROUPS,
        /** CDNA3: the products are summed first, then joined to the accumulator by floors and one rounding. */
        FLOOR,
        /** As {@link #FLOOR}, with even and odd products summed apart, and a far smaller accumulator dropped. */
        FLOOR_EVEN_ODD
    }

    private static final List<MatrixModel> TABLE = List.of(
            new MatrixModel("cdna3", FNUZ, Step.FLOOR_EVEN_ODD, 16, 24, 23, -999),
            new MatrixModel("cdna3", F16, Step.FLOOR, 8, 24, 23, -999),
            new MatrixModel("cdna3", BF16, Step.FLOOR, 8, 24, 23, -999),
            new MatrixModel("hopper", OCP, Step.TRUNCATE, 32, 13, 13, -133),
            new MatrixModel("hopper", F16, Step.TRUNCATE, 16, 25, 23, -133),
            new MatrixModel("hopper", BF16, Step.TRUNCATE, 16, 25, 23, -133),
            new MatrixModel("hopper", TF32, Step.TRUNCATE, 8, 25, 23, -133),
            new MatrixModel("ada", OCP, Step.TRUNCATE, 16, 13, 13, -132),
            new MatrixModel("ada", F16, Step.TRUNCATE, 8, 24, 23, -132),
            new MatrixModel("ada", BF16, Step.TRUNCATE, 8, 24, 23, -132),
            new MatrixModel("ada", TF32, Step.TRUNCATE, 4, 24, 23, -132),
            new MatrixModel("blackwell", FP4, Step.TRUNCATE_GROUPS, 64, 35, 23, -139, 32, 16),
            new MatrixModel("blackwell", F8F6F4, Step.TRUNCATE, 32, 25, 23, -133, 32),
            new MatrixModel("blackwell", F8F6F4, Step.TRUNCATE, 32, 25, 23, -133),
            new MatrixModel("blackwell", F16, Step.TRUNCATE, 16, 25, 23, -133),
            new MatrixModel("blackwell", BF16, Step.TRUNCATE, 16, 25, 23, -133),
            new MatrixModel("blackwell", TF32, Step.TRUNCATE, 8, 25, 23, -133));

    private final String chip;
    private final List<Format> inputs;
    private final Step step;
    private final int products;
    private final int alignmentBits;
    private final int resultBits;
    private final int lowestExponent;
    private final List<Integer> scaleBlocks;

    private MatrixModel(
            String chip,
            List<Format> inputs,
            Step step,
            int products,
            int alignmentBits,
            int resultBits,
            int lowestExponent,
            Integer... scaleBlocks) {
        this.chip = chip;
        this.inputs = inputs;
        this.step = step;
        this.products = products;
        this.alignmentBits = alignmentBits;
        this.resultBits = resultBits;
        this.lowestExponent = lowestExponent;
        this.scaleBlocks = List.of(scaleBlocks);
    }

    /** Every known model. Where several fit a request, the first is used. */
    public static List<MatrixModel> all() {
        return TABLE;
    }

    /** The accumulator's name, such as {@code hopper}. */
    public String chip() {
        return chip;
    }

    /** The formats that A and B may each have. */
    public List<Format> inputs() {
        return inputs;
    }

    public Step step() {
        return step;
    }

    /** The products in a step. A short last step is filled with zeros. */
    public int products() {
        return products;
    }

    /** The bits that a term keeps below the largest exponent of its step. */
    public int alignmentBits() {
        return alignmentBits;
    }

    /** The fraction bits that a step's result keeps. */
    public int resultBits() {
        return resultBits;
    }

    /** The exponent that terms are lined up on when all are smaller. */
    public int lowestExponent() {
        return lowestExponent;
    }

    /** The lengths of block whose scales the instruction applies itself; empty if it takes no scales. */
    public List<Integer> scaleBlocks() {
        return scaleBlocks;
    }

    /** The f32 bits of the NaN that it produces. */
    public int nanBits() {
        return step == Step.FLOOR || step == Step.FLOOR_EVEN_ODD ? 0xFFC00000 : 0x7FFFFFFF;
    }

    @Override
    public String toString() {
        return chip + " " + inputs + (scaleBlocks.isEmpty() ? "" : " scaled per " + scaleBlocks);
    }
}
