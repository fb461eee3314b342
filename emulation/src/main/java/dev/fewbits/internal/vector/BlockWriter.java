package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import dev.fewbits.formats.Overflow;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.cpu.TileKernels;
import dev.fewbits.internal.gemm.Product;
import dev.fewbits.internal.gemm.Sampler;
import dev.fewbits.tensor.Packing;
import java.util.OptionalLong;

/** Moves values between a task's tiles and the matrices c and C, whichever operand fills the lanes. */
final class BlockWriter {
    private interface Visitor {
        void visit(long row, long column, OutputTile tile, int index, boolean unusualOperand);
    }

    private final PanelGemm plan;
    private final Product product;
    private final RowBlock block;
    private final OutputTile[] tiles;
    private final Sampler definition;
    private final TileKernels kernels;
    private final Shuffles.Transposing transposing;
    private final float[] line;
    private final float[] bias;
    private final float[] turned;

    BlockWriter(PanelGemm plan, RowBlock block, OutputTile[] tiles) {
        this.plan = plan;
        this.block = block;
        this.tiles = tiles;
        product = plan.product;
        transposing = Shuffles.transposing(block.loops);
        definition = new Sampler(product);
        int longest = Math.max(plan.blockRows, plan.panelsPerTask * plan.width);
        kernels = product.kernels.apply(longest);
        line = new float[longest + Tile.SLACK];
        turned = new float[plan.lanesAreA ? plan.width * Lanes.roundUp(plan.blockRows, COUNT) : 0];
        bias = new float[product.hasBias() ? line.length : 0];
    }

    void loadStart(Panel[] panels) {
        if (product.hasStart() && plan.roundingOnce == null) {
            forEach(
                    panels,
                    (row, column, tile, index, unusual) -> tile.totals()[index] = (float) product.start(row, column));
        }
    }

    void write(Panel[] panels) {
        if (plan.roundingOnce != null) {
            forEach(panels, (row, column, tile, index, unusual) -> {
                OptionalLong code = plan.roundingOnce.codeIfCertain(tile.wideTotals()[index], row, column);
                Packing.write(
                        plan.result, row, column, code.isPresent() ? code.getAsLong() : definition.code(row, column));
            });
            return;
        }
        int columns = plan.lanesAreA ? block.rows : (panels.length - 1) * plan.width + panels[panels.length - 1].rows;
        for (int i = 0; product.hasBias() && i < columns; i++) {
            bias[i] = (float) product.bias((plan.lanesAreA ? block.firstRow : panels[0].firstRow) + i);
        }
        if (plan.lanesAreA) {
            writeLanesAsRows(panels);
        } else {
            writeLanesAsColumns(panels, columns);
        }
        if (plan.schedule.model != null) {
            forEach(panels, (row, column, tile, index, unusual) -> {
                if (unusual || !ChipKernels.isOrdinaryStart(product.start(row, column))) {
                    Packing.write(plan.result, row, column, definition.code(row, column));
                }
            });
        }
    }

    private void writeLanesAsRows(Panel[] panels) {
        int stride = turned.length / plan.width;
        for (int p = 0; p < panels.length; p++) {
            for (int row = 0; row < block.rows; row += COUNT) {
                transposing.run(
                        panels[p].rows,
                        block.rows - row,
                        tiles[p].totals(),
                        row * plan.width,
                        plan.width,
                        turned,
                        row,
                        stride);
            }
            for (int lane = 0; lane < panels[p].rows; lane++) {
                System.arraycopy(turned, lane * stride, line, 0, block.rows);
                writeLine(new Tile(panels[p].firstRow + lane, 1, block.firstRow, block.rows));
            }
        }
    }

    private void writeLanesAsColumns(Panel[] panels, int columns) {
        for (int row = 0; row < block.rows; row++) {
            for (int p = 0; p < panels.length; p++) {
                System.arraycopy(tiles[p].totals(), row * plan.width, line, p * plan.width, plan.width);
            }
            writeLine(new Tile(block.firstRow + row, 1, panels[0].firstRow, columns));
        }
    }

    private void writeLine(Tile place) {
        if (product.hasBias()) {
            Floats.add(bias, line, place.columns());
        }
        if (Floats.largestMagnitude(line, place.columns()) <= Lanes.INFINITY) {
            kernels.writeValues(line, Overflow.NON_FINITE, plan.result, place);
            return;
        }
        for (int i = 0; i < place.columns(); i++) {
            Packing.write(plan.result, place.row(), place.column() + i, product.encode(line[i]));
        }
    }

    private void forEach(Panel[] panels, Visitor visitor) {
        for (int p = 0; p < panels.length; p++) {
            for (int row = 0; row < block.rows; row++) {
                for (int lane = 0; lane < panels[p].rows; lane++) {
                    long streamedRow = block.firstRow + row;
                    long laneRow = panels[p].firstRow + lane;
                    visitor.visit(
                            plan.lanesAreA ? laneRow : streamedRow,
                            plan.lanesAreA ? streamedRow : laneRow,
                            tiles[p],
                            row * plan.width + lane,
                            block.unusual[row] || panels[p].unusual[lane]);
                }
            }
        }
    }
}
