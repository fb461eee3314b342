package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.gemm.Accumulator;
import java.util.List;

/**
 * A matrix instruction on one pair of formats.
 *
 * @param kernel the name of the kernel that issues it
 * @param k the products in one of its sums
 * @param isScaled whether it takes a power of two for every {@link #BLOCK} elements
 */
public record Instruction(String kernel, FloatFormat a, FloatFormat b, int k, boolean isScaled) {
    public static final int BLOCK = 32;

    public static List<Instruction> of(Architecture architecture) {
        return Selection.MATRIX_KERNELS.stream()
                .flatMap(kernel -> kernel.instructions(architecture))
                .toList();
    }

    /** The options of a matrix model that say what it takes. */
    public String operands() {
        return "inputs=" + a + (a.equals(b) ? "" : "." + b) + (isScaled ? "/scales=" + BLOCK : "");
    }

    /** An accumulator under which a kernel issues the instruction once, and stores whatever that gives, NaNs too. */
    public Accumulator raw() {
        return Accumulator.parse("matrix/" + operands() + "/step=" + k + "/bits=24/nan=7fffffff.7fffffff");
    }
}
