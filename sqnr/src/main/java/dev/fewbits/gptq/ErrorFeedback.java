package dev.fewbits.gptq;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.rows.FloatRows;
import dev.fewbits.internal.rows.Pruning;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.transforms.Sparsity;
import java.util.Arrays;
import org.apache.commons.math3.util.ArithmeticUtils;
import org.jspecify.annotations.Nullable;

/**
 * GPTQ's pass over the columns. Rounding column i with error e takes e × U[i, j] / U[i, i] from each later column j.
 * Within a panel of columns that is done at once; what a panel owes to all earlier ones is one matrix product.
 */
final class ErrorFeedback {
    private static final int PANEL = 128;
    private static final int ROWS_A_TASK = 32;

    private final ColumnRounder rounder;
    private final int[] order;
    private final @Nullable Sparsity sparsity;
    private final ErrorShares shares;

    private final Matrices matrices;

    ErrorFeedback(ColumnRounder rounder, ErrorShares shares, @Nullable Sparsity sparsity, Matrices matrices) {
        this.matrices = matrices;
        this.rounder = rounder;
        this.shares = shares;
        this.sparsity = sparsity;
        order = shares.order();
    }

    QuantizedTensor run(Tensor weights) {
        int rows = (int) weights.rows();
        // A panel holds whole blocks and runs, since those are judged on weights that have had all their feedback.
        int unit = ArithmeticUtils.lcm(Math.max(rounder.rescaledWidth(), 1), sparsity == null ? 1 : sparsity.outOf());
        int panelWidth = Math.ceilDiv(PANEL, unit) * unit;
        float[] errorsByColumn = new float[Math.multiplyExact(order.length, rows)];
        for (int from = 0; from < order.length; from += panelWidth) {
            Panel panel = new Panel(weights, from, Math.min(from + panelWidth, order.length));
            if (from > 0) {
                panel.settle(Tensor.of(errorsByColumn, order.length, rows).slice(0, 0, from));
            }
            float[] errors = panel.round().transpose().toFloatArray();
            System.arraycopy(errors, 0, errorsByColumn, from * rows, errors.length);
        }
        return rounder.result();
    }

    /** Some columns of all rows. Each value is a weight until it is rounded, and its error from then on. */
    private final class Panel {
        private final int from;
        private final int width;
        private final int rows;
        private final float[] values;
        private final float[][] ownShares;

        /** For each row, a bit for each position of the current run that is pruned. */
        private final int[] pruned;

        Panel(Tensor weights, int from, int to) {
            this.from = from;
            width = to - from;
            rows = (int) weights.rows();
            values = weights.select(
                            1, Arrays.stream(order, from, to).asLongStream().toArray())
                    .toFloatArray();
            Tensor square = shares.part(from, to, from, to);
            ownShares = new float[width][];
            Arrays.setAll(ownShares, i -> square.slice(0, i, i + 1).toFloatArray());
            pruned = new int[rows];
        }

        void settle(Tensor earlierErrors) {
            float[] owed = matrices.backend()
                    .run(Gemm.of(
                            Operand.of(earlierErrors).transposed(),
                            Operand.of(shares.part(0, from, from, from + width)).transposed()))
                    .toFloatArray();
            for (int i = 0; i < values.length; i++) {
                values[i] -= owed[i];
            }
        }

        Tensor round() {
            Tensor view = Tensor.of(values, rows, width);
            int step = rounder.rescaledWidth() == 0 ? width : rounder.rescaledWidth();
            for (int start = 0; start < width; start += step) {
                int first = start;
                int end = Math.min(start + step, width);
                if (rounder.rescaledWidth() > 0) {
                    rounder.rescale(view.slice(1, first, end));
                }
                FloatRows.workers().run(Math.ceilDiv(rows, ROWS_A_TASK), () -> task -> {
                    for (int row = task * ROWS_A_TASK; row < Math.min((task + 1) * ROWS_A_TASK, rows); row++) {
                        roundRow(row, first, end);
                    }
                });
            }
            return view;
        }

        private void roundRow(int row, int first, int end) {
            // A row of its own shares its indices with the shares', which lets the JIT vectorize the update.
            float[] line = Arrays.copyOfRange(values, row * width, (row + 1) * width);
            for (int i = first; i < end; i++) {
                float error = line[i] - rounder.round(row, order[from + i], isPruned(row, line, i) ? 0 : line[i]);
                if (!Float.isFinite(error)) {
                    throw new BadInputException(
                            "the error of the weight at [" + row + ", " + order[from + i] + "] is " + error
                                    + ": GPTQ needs finite weights well within f32's range, and a scheme that keeps them finite");
                }
                float[] later = ownShares[i];
                for (int j = i + 1; j < width; j++) {
                    line[j] -= error * later[j];
                }
                line[i] = error;
            }
            System.arraycopy(line, 0, values, row * width, width);
        }

        private boolean isPruned(int row, float[] line, int column) {
            if (sparsity == null) {
                return false;
            }
            int place = column % sparsity.outOf();
            if (place == 0) {
                double[] costs = new double[Math.min(sparsity.outOf(), width - column)];
                Arrays.setAll(costs, i -> Math.abs(line[column + i]) / shares.pivot(from + column + i));
                pruned[row] = Pruning.dropped(costs, costs.length, sparsity.kept());
            }
            return (pruned[row] >>> place & 1) != 0;
        }
    }
}
