package dev.fewbits.internal.vector;

import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Schedule.Interval;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One thread's walk along K for a block of streamed rows against some panels. */
final class BlockTask {

    private record Piece(int from, int to, Interval interval) {}

    private final PanelGemm plan;
    private final Schedule schedule;
    private final List<Piece> pieces = new ArrayList<>();
    private final FmaLoop.Multiply loop;
    private final RowBlock block;
    private final OutputTile[] tiles;
    private final @Nullable ChipKernels chip;
    private final BlockWriter writer;

    /** The row scales of each piece in the window. */
    private final List<float[]> rowScales = new ArrayList<>();

    BlockTask(PanelGemm plan) {
        this.plan = plan;
        schedule = plan.schedule;
        int longest = plan.registers.longestPiece();
        loop = Loops.shared(FmaLoop.Multiply.class, plan.registers);
        longest = plan.exactRun > 0 ? Math.min(longest, plan.exactRun) : longest;
        for (Interval interval : schedule.intervals) {
            for (int from = interval.from(); from < interval.to(); from += longest) {
                pieces.add(new Piece(from, Math.min(from + longest, interval.to()), interval));
            }
        }
        block = new RowBlock(schedule, plan.streamed, plan.blockRows, plan.registers.stride());
        tiles = new OutputTile[plan.panelsPerTask];
        Arrays.setAll(tiles, i -> new OutputTile(plan));
        chip = schedule.model == null ? null : new ChipKernels(schedule.model);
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
                accumulate(piece.from - left, panels[i], piece.from, piece.to - piece.from, tiles[i]);
                if (piece.to == piece.interval.to()) {
                    tiles[i].endInterval(piece.interval, block.rows, rowScales.get(p), panels[i]);
                }
            }
        }
    }

    // Register tiles run past the last row, over whatever is there; those sums are never read.
    private void accumulate(int first, Panel panel, int from, int count, OutputTile tile) {
        if (plan.exactRun > 0) {
            tile.makeRoom(count, block.rows);
        }
        if (chip != null) {
            chip.accumulate(block, first, panel, from, count, tile.sums);
        } else {
            loop.run(count, block.values, first, block.rows, panel.values, from * plan.width, tile);
        }
    }
}
