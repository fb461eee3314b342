package dev.fewbits.internal.vector;

import dev.fewbits.chips.MatrixModel;
import java.util.stream.IntStream;

/** Runs one matrix model's steps on a block of outputs. An instance holds no state. */
interface ChipStepper {
    Specializer<MatrixModel, ChipStepper> LOOPS = new Specializer<>(ChipStepper.class, ChipLoop.class);

    /** The rows that are worked on together: few enough for their intermediate values to stay in the first-level cache. */
    int ROWS = PanelGemm.ROW_UNIT;

    /** The outputs of those rows. */
    int SIZE = ROWS * FmaKernels.WIDE;

    /** Values, their exponents as powers of two, and the index of a span's first. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Window(float[] values, float[] powers, int first) {}

    /** One thread's intermediate values, with {@link #SIZE} for each part of a step. */
    final class Scratch {
        /** The grid that each part's largest product asks for, as the bits of a power of two. */
        final int[] tops;

        /** The bits of the step's grid. Under the cut {@code complement} it has the sign of c. */
        final int[] grids = new int[SIZE];

        /** The sum of each part, in whole units. */
        final int[] sums;

        /** c, and then each exact sum of a block. */
        final float[] terms;

        final float[] units = new float[SIZE + Lanes.COUNT];

        Scratch(int parts) {
            tops = new int[parts * SIZE];
            sums = new int[parts * SIZE];
            terms = new float[(1 + parts) * SIZE];
        }
    }

    /** The products that are summed together in an int, or as an exact block. */
    static int partSize(MatrixModel model) {
        return model.sum() == MatrixModel.Sum.DIRECT ? Math.min(model.products(), room(model)) : model.group();
    }

    /** How many cut products an int holds. Each is below 4 times its exponent, or 16 times under scales with fractions. */
    private static int room(MatrixModel model) {
        return (1 << 30)
                >> Math.min(model.alignmentBits() + (model.scaleBlocks().contains(16) ? 3 : 1), 31);
    }

    /** The distance between the k of a part. */
    static int stride(MatrixModel model) {
        return partSize(model) == 1 ? 1 : model.positions()[1];
    }

    /** Whether the loops cover a model. They cover every known chip's; the scalar definition does the rest. */
    static boolean covers(MatrixModel model) {
        int[] positions = model.positions();
        boolean fits = switch (model.sum()) {
            case DIRECT -> room(model) > 0;
            case GROUPED, MERGED ->
                model.products() <= Math.min(room(model), 2 * model.group())
                        && model.join() == MatrixModel.Cut.DOWN
                        && model.groupBits() == model.alignmentBits();
            case BLOCKS -> true;
            case PAIRWISE -> model.products() <= 4;
        };
        // Otherwise steps of zeros could shrink c until it is no longer ordinary.
        boolean zerosAreNeutral = model.cut() != MatrixModel.Cut.COMPLEMENT
                || (!model.roundsTowardZero()
                        && model.sumBits().isEmpty()
                        && model.products() <= Math.scalb(1.0, model.accumulatorBits() - 25)
                        && model.accumulatorBits() <= 30);
        return fits
                && zerosAreNeutral
                && IntStream.range(0, partSize(model)).allMatch(i -> positions[i] == i * stride(model));
    }

    /** Runs whole spans, for at most {@link #ROWS} rows whose accumulators start at {@code to}. */
    void run(Window rows, int height, Window panel, int spans, float[] c, int to, Scratch scratch);
}
