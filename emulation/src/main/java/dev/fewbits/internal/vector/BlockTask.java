package dev.fewbits.internal.vector;

import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Schedule.Interval;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One thread's walk along K for a block of streamed rows against some panels. */
final class BlockTask {
    /** Adds {@code count} products to a tile's sums, from {@code first} in each decoded row and k = {@code from} in the panel. */
    interface Kernel {
        void accumulate(RowBlock block, int first, Panel panel, int from, int count, OutputTile tile);
    }

    private record Piece(int from, int to, Interval interval) {}

    private final PanelGemm plan;
    private final Schedule schedule;
    private final List<Piece> pieces = new ArrayList<>();
    private final Kernel kernel;
    private final RowBlock block;
    private final OutputTile[] tiles;
    private final BlockWriter writer;

    /** The row scales of each piece in the window. */
    private final List<float[]> rowScales = new ArrayList<>();

    BlockTask(PanelGemm plan) {
        this.plan = plan;
        schedule = plan.schedule;
        int longest = plan.registers.longestPiece();
        longest = plan.exactRun > 0 ? Math.min(longest, plan.exactRun) : longest;
        for (Interval interval : schedule.intervals) {
            for (int from = interval.from(); from < interval.to(); from += longest) {
                pieces.add(new Piece(from, Math.min(from + longest, interval.to()), interval));
            }
        }
        block = new RowBlock(schedule, plan.streamed, plan.blockRows, plan.registers.stride());
        tiles = new OutputTile[plan.panelsPerTask];
        Arrays.setAll(tiles, i -> new OutputTile(plan));
        kernel = schedule.model == null
                ? plan.registers.kernel(block, tiles[0])
                : new ChipKernels(schedule.model, block.loops);
        writer = new BlockWriter(plan, block, tiles);
    }

    void run(long firstRow, Panel[] allPanels, int firstPanel, int count) {
        Panel[] panels = Arrays.copyOfRange(allPanels, firstPanel, firstPanel + count);
        block.moveTo(firstRow, (int) Math.min(plan.blockRows, plan.streamed.rows - firstRow));
        for (int i = 0; i < count; i++) {
            tiles[i].clear();
        }
        writer.loadStart(panels);
        int window = plan.registers.window();
        for (int first = 0, end = 0; first < pieces.size(); first = end) {
            int left = pieces.get(first).from & -8;
            while (end < pieces.size() && pieces.get(end).to - left <= window) {
                end++;
            }
            block.decode(left, pieces.get(end - 1).to - left);
            runWindow(pieces.subList(first, end), left, panels);
        }
        for (int i = 0; i < count; i++) {
            tiles[i].finish(block.rows);
        }
        writer.write(panels);
    }

    private void runWindow(List<Piece> window, int left, Panel[] panels) {
        for (int p = 0; p < window.size(); p++) {
            if (p == rowScales.size()) {
                rowScales.add(new float[plan.blockRows]);
            }
            Interval interval = window.get(p).interval;
            boolean scales = schedule.scalesSums && window.get(p).to == interval.to();
            for (int row = 0; scales && row < block.rows; row++) {
                rowScales.get(p)[row] = block.side.scale(block.firstRow + row, interval.segment());
            }
        }
        for (int i = 0; i < panels.length; i++) {
            for (int p = 0; p < window.size(); p++) {
                Piece piece = window.get(p);
                if (plan.exactRun > 0) {
                    tiles[i].makeRoom(piece.to - piece.from, block.rows);
                }
                kernel.accumulate(block, piece.from - left, panels[i], piece.from, piece.to - piece.from, tiles[i]);
                if (piece.to == piece.interval.to()) {
                    tiles[i].endInterval(piece.interval, block.rows, rowScales.get(p), panels[i]);
                }
            }
        }
    }
}
