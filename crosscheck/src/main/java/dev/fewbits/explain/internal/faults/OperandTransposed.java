package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.OperandAsRead;
import java.util.function.Predicate;

/** Reads an operand in the other major order. */
final class OperandTransposed extends KnownFault {

    OperandTransposed() {
        super(
                "operand-transposed",
                "Pass the operand's real strides, or make it contiguous along K.",
                "Make only the element [0, 1] nonzero: it acts in another row.");
    }

    @Override
    void inGemm(Variants variants) {
        Predicate<OperandAsRead> isMatrix = side -> side.rows() > 1 && side.depth() > 1;
        variants.rare()
                .onOperands(
                        isMatrix,
                        "the elements of {} are stored row-major and read column-major",
                        side -> side.withCodes((row, k) -> side.codeAt((long) k * side.rows() + row)));
        variants.rare()
                .onOperands(
                        isMatrix,
                        "the elements of {} are stored column-major and read row-major",
                        side -> side.withCodes((row, k) -> {
                            long at = (long) row * side.depth() + k;
                            return side.codes().applyAsInt((int) (at % side.rows()), (int) (at / side.rows()));
                        }));
    }
}
