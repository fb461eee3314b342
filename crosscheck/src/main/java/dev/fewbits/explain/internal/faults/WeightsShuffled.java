package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.tensor.Tensor;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Shuffles an operand into a matrix unit's tiles once too often or too seldom. */
final class WeightsShuffled extends KnownFault {
    private static final TensorLayout LAYOUT = TensorLayout.PRESHUFFLED;

    /** The layout moves nothing out of a band of so many rows. */
    private static final int BAND = 16;

    private static final int RUN_BITS = 128;

    WeightsShuffled() {
        super(
                "weights-shuffled",
                "Shuffle the weights exactly once, and only for a kernel that expects it. A loader may have done it already.",
                "Make only the weight [1, 0] nonzero: it acts in another column of the output, or at another k.");
    }

    @Override
    void inGemm(Variants variants) {
        Predicate<OperandAsRead> fits = side -> side.untouched() != null
                && RUN_BITS % side.format().bits() == 0
                && side.rows() % BAND == 0
                && side.depth() > 0
                && side.depth() % (RUN_BITS / side.format().bits()) == 0;
        variants.rare()
                .onOneOperand(
                        fits,
                        "the elements of {} are shuffled once too often: stored as " + LAYOUT + " and read row-major",
                        side -> moved(side, LAYOUT::apply));
        variants.rare()
                .onOneOperand(
                        fits,
                        "the elements of {} are shuffled once too seldom: stored row-major and read as " + LAYOUT,
                        side -> moved(side, band -> LAYOUT.undo(band, band.shape())));
    }

    private static OperandAsRead moved(OperandAsRead side, UnaryOperator<Tensor> move) {
        Tensor codes = Objects.requireNonNull(side.untouched()).elements().reshape(side.rows(), side.depth());
        Tensor[] bands = new Tensor[side.rows() / BAND];
        return side.withCodes((row, k) -> {
            int band = row / BAND;
            if (bands[band] == null) {
                bands[band] = move.apply(codes.slice(0, (long) band * BAND, (band + 1L) * BAND));
            }
            return (int) bands[band].code((long) (row % BAND) * side.depth() + k);
        });
    }
}
