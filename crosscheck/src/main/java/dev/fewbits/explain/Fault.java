package dev.fewbits.explain;

import java.util.Locale;

/** A known kind of fault in a low-precision kernel. Ids are stable; later releases may add constants. */
public enum Fault {
    DEAD_TILES(
            "Round the grid up, and check that the tile and the matrix instruction exist on this chip.",
            "Fill the output with 12345 before the launch: unwritten elements keep it."),
    FNUZ_OCP_MIXUP(
            "MI300 reads FP8 as FNUZ and other chips as OCP, in which the same byte is twice as large. Use the chip's "
                    + "own type, or convert the bytes and double the scale exactly once ('fewbits convert').",
            "Put the bytes 0x80 and 0x7F into different rows: FNUZ makes NaN of 0x80, and OCP of 0x7F."),
    BYTE_80(
            "0x80 is -0 in OCP and NaN in FNUZ. Write 0x00 for a negative zero in FNUZ, and decode 0x80 as NaN.",
            "Replace every byte 0x80, or every tiny negative input, by zero: the fault goes."),
    E8M0_BIAS(
            "An E8M0 byte is the exponent plus 127, with the element's largest exponent subtracted once.",
            "Run the same scales with FP4 or FP6 elements: the gain stays."),
    E8M0_BYTE_ZERO(
            "The byte 0 means 2^-127, which is subnormal in f32: shifting it into the exponent field gives zero.",
            "Raise each scale byte 0 to 1: the fault goes."),
    SCALE_SKIPPED("Apply each scale exactly once.", "Make the scale 3: the gain becomes 1/3."),
    SCALE_INVERTED(
            "One side stores the multiplier and the other expects its reciprocal: agree on one.",
            "Make the scale 4: the gain becomes 1/16."),
    SCALE_APPLIED_TWICE(
            "Scale in the main loop or in the epilogue, not in both.", "Make the scale 8: the gain becomes 8."),
    FUSED_SCALE_SHARED(
            "Keep a scale for each part of a fused weight, or quantize the parts again under the shared one.",
            "Give the parts the scales 1, 4 and 16: the gain steps at their borders."),
    SCALES_TRANSPOSED(
            "Pass the scales in the order that the kernel indexes them; a transposed view is not a transposed buffer.",
            "Use two or more rows and blocks, and scales of 1 but for one at [0, 1]: it acts in another row."),
    SCALES_SWIZZLED(
            "Shuffle the scales exactly once, into the layout of this chip's instruction.",
            "Use 128 rows and scales of 1 but for one in row 32: it acts in another row."),
    SCALE_STRIDE(
            "Pass the stride of the scale buffer as it was allocated, and round the number of blocks up.",
            "Use one row: a wrong stride has no effect there."),
    SCALE_BLOCK_SIZE(
            "Take the block size from the scheme, never from the shapes, and give a short last block its own scale.",
            "Use one row, with scales that double from block to block: the steps show the size in use."),
    K_TAIL_DROPPED(
            "Round the number of K steps up, and mask the loads of the last one.",
            "Make A zero but for its last column: the output becomes zero."),
    K_BLOCK_DROPPED(
            "Check the prologue of the pipeline, and that each slice of split-K is added to the others.",
            "Make A zero outside that range of k: the output becomes zero."),
    K_TAIL_REPEATED(
            "Mask the last K step rather than moving it back, and let the pipeline's epilogue add each step once.",
            "Make A zero outside that range of k: the output doubles."),
    PADDING_READ(
            "Mask the loads of both operands beyond K; zero times a NaN in the padding is still NaN.",
            "Pad the rows of both operands with zeros to a multiple of 256: the fault goes."),
    NIBBLE_ORDER(
            "Pack and unpack in one order. fewbits, torchao and compressed-tensors put the even element low.",
            "Make one 4-bit code nonzero: it acts at another position."),
    ZERO_POINT_OFF_BY_ONE(
            "GPTQ v1 stores the zero point less one and v2 stores it as it is: add the one exactly once.",
            "Set every code to its zero point: the output is not zero."),
    ZERO_POINT_WRAP(
            "A zero point of 0, stored less one, wraps around: mask after adding the one, or store it as it is.",
            "Keep the zero points off the ends of their range: the fault goes."),
    SIGNEDNESS(
            "Agree on two's complement, unsigned or offset codes, and extend the sign when unpacking.",
            "Set every code to -1: it acts as a positive number."),
    SUBNORMALS_FLUSHED(
            "Convert with an instruction that keeps subnormals, or switch flush-to-zero off.",
            "Use only subnormal codes: the output becomes zero."),
    OPERAND_TRANSPOSED(
            "Pass the operand's real strides, or make it contiguous along K.",
            "Make only the element [0, 1] nonzero: it acts in another row."),
    ADDEND_DROPPED("Add the bias and the starting value in the epilogue.", "Make A zero: so is the output."),
    FRAGMENT_LAYOUT(
            "Store the accumulators by the lane layout of this chip's instruction and wave size.",
            "Make each exact result its own index: the output spells out the permutation."),
    OFFSET_OVERFLOW(
            "Compute offsets and sizes in 64 bits.", "Run the last rows alone, from their own buffer: the fault goes."),
    TRUNCATION(
            "Round to nearest-even when narrowing; a shift or a cast to an integer cuts toward zero.",
            "Produce a value just below one that the format holds: it drops a whole step."),
    DOUBLE_ROUNDING(
            "Round once, from f32. If the dump was only widened for saving, state the kernel's output type.",
            "Produce a value one f32 step above a midpoint: it still rounds to the even neighbour."),
    NARROW_ACCUMULATOR(
            "Keep partial sums in f32, those of split-K too, and round once at the end.",
            "Make the first product 4096 and all others 1/64: the small ones vanish."),
    TIE_RULE("Round ties to the even code.", "Quantize only midpoints: every other one is off by a code."),
    UNSATURATED_CAST(
            "Clamp to the format's largest value before the cast.",
            "Keep the scaled input within the format's range: the fault goes."),
    ZERO_BLOCK(
            "Put a floor under the scale, so that an all-zero block is not 0 / 0.",
            "Put one nonzero value into each block: the fault goes."),
    WRONG_MAX(
            "Both limits are in use, as 224 and 240 are for FNUZ. Pick one, and state it as max= in the scheme.",
            "Quantize a block whose largest value is 1: the scale is the reciprocal of the limit."),
    MX_SCALE_RULE(
            "Use the rule that the checkpoint was made with, and state it as scale= in the scheme.",
            "Quantize blocks whose largest values are 1, 1.25, 1.625 and 1.96875: each rule steps up at another.");

    private final String cure;
    private final String separatingInput;

    Fault(String cure, String separatingInput) {
        this.cure = cure;
        this.separatingInput = separatingInput;
    }

    /** Such as {@code fnuz-ocp-mixup}. */
    public String id() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** What usually mends it. */
    public String cure() {
        return cure;
    }

    /** An experiment that tells this fault from others with the same effect. */
    public String separatingInput() {
        return separatingInput;
    }

    @Override
    public String toString() {
        return id();
    }
}
