package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.ChipLoop.STRIDE;
import static dev.fewbits.internal.vector.ChipLoop.WIDTH;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.internal.vector.ChipLoop.Window;
import java.util.Arrays;

/**
 * One thread's use of a {@link ChipLoop}. It is exact for ordinary values alone; outputs that meet any other are redone by
 * the scalar definition.
 */
final class ChipKernels implements BlockTask.Kernel {
    /** The rows that are worked on together: few enough to stay in the first-level cache. */
    private static final int ROWS = PanelGemm.ROW_UNIT;

    private final int span;
    private final ChipLoop.Steps steps;

    /** A short last span, filled up with zeros. */
    private final Window lastOfRows = new Window(new float[ROWS * STRIDE], new float[ROWS * STRIDE], 0);

    private final Window lastOfPanel;

    ChipKernels(MatrixModel model, Loops loops) {
        span = model.span();
        steps = loops.rehearsed(ChipLoop.Steps.class, new ChipLoop(model), loop -> {
            float[] zeros = new float[2 * Math.max(span * WIDTH, STRIDE)];
            Window scratch = new Window(zeros, zeros, 0);
            loop.run(2 * model.products(), scratch, 1, scratch, new float[WIDTH], 0);
        });
        lastOfPanel = new Window(new float[span * WIDTH], new float[span * WIDTH], 0);
    }

    static boolean isOrdinaryStart(double c) {
        return c == 0 || (Math.abs(c) >= 0x1p-70 && Math.abs(c) <= 0x1p90);
    }

    @Override
    public void accumulate(RowBlock block, int first, Panel panel, int from, int count, OutputTile tile) {
        float[] sums = tile.sums;
        int whole = count - count % span;
        for (int row = 0; row < block.rows; row += ROWS) {
            int height = Math.min(ROWS, block.rows - row);
            Window left = new Window(block.values, block.powers, first + row * STRIDE);
            Window right = new Window(panel.values, panel.powers, from * WIDTH);
            steps.run(whole, left, height, right, sums, row * WIDTH);
            if (whole < count) {
                for (int i = 0; i < height; i++) {
                    fillUp(left, i * STRIDE + whole, count - whole, lastOfRows, i * STRIDE, span);
                }
                fillUp(right, whole * WIDTH, (count - whole) * WIDTH, lastOfPanel, 0, span * WIDTH);
                steps.run(span, lastOfRows, height, lastOfPanel, sums, row * WIDTH);
            }
        }
    }

    private static void fillUp(Window source, int from, int count, Window target, int to, int length) {
        System.arraycopy(source.values, source.first + from, target.values, to, count);
        System.arraycopy(source.powers, source.first + from, target.powers, to, count);
        Arrays.fill(target.values, to + count, to + length, 0);
        Arrays.fill(target.powers, to + count, to + length, 0);
    }
}
