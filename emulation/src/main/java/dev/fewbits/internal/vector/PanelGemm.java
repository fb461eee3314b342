package dev.fewbits.internal.vector;

import dev.fewbits.internal.gemm.Product;
import dev.fewbits.internal.gemm.RoundingOnce;
import dev.fewbits.internal.gemm.ScalarGemm;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Side;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * The SIMD GEMM's division of work. One operand is decoded into panels and fills the lanes: B, unless A has so few rows
 * that transposing it and the result is less work. The other is streamed: each task decodes a window of a few rows at a time. Outputs are independent, so
 * the division changes no bit.
 */
public final class PanelGemm {
    /** The rows of a block are a multiple of every register tile's. */
    static final int ROW_UNIT = 12;

    private static final long MOST_PANEL_FLOATS = 1 << 23;
    private static final long CACHED_PANEL_FLOATS = 1 << 16;
    private static final int SHORTEST_EXACT_RUN = 64;

    final Product product;
    final Schedule schedule;
    final Tensor result;
    final boolean lanesAreA;
    final Side streamed;
    final FmaLoop registers;
    final int width;
    final int blockRows;
    final int panelsPerTask;

    /**
     * If integers are multiplied in the f32 tiles, how many products those sum exactly, and otherwise 0. The Vector API has
     * no integer multiply-add, and its integer multiply is slower than the float one.
     */
    final int exactRun;

    final boolean keepsWideSums;
    final @Nullable RoundingOnce roundingOnce;
    private final Side lanes;

    private PanelGemm(Product product, Workers workers, Tensor result) {
        this.product = product;
        this.result = result;
        schedule = product.schedule;
        int k = schedule.gemm.k();
        lanesAreA = (double) product.a.rows * (k + product.b.rows) < (double) product.b.rows * k;
        lanes = lanesAreA ? product.a : product.b;
        streamed = lanesAreA ? product.b : product.a;
        exactRun = product.productsThatFitF32() < SHORTEST_EXACT_RUN ? 0 : product.productsThatFitF32();
        boolean usesFloats = schedule.kind == Schedule.Kind.F32 || exactRun > 0;
        boolean usesDoubles = !usesFloats && schedule.kind != Schedule.Kind.CHIP;
        keepsWideSums = usesDoubles || (exactRun > 0 && (schedule.roundsOnce || schedule.longestInterval() > exactRun));
        boolean thin = usesFloats && lanes.rows <= Lanes.COUNT;
        boolean broad = usesFloats && Lanes.BITS == 512 && lanes.rows > FmaLoop.WIDE.width();
        registers = thin ? FmaLoop.THIN : broad ? FmaLoop.BROAD : usesDoubles ? FmaLoop.EXACT : FmaLoop.WIDE;
        width = registers.width();
        // A panel is read from memory once per row block, and a row block decoded once per task: both want to be large.
        int mostLanes = (usesFloats && !schedule.scalesSums ? 1024 : 512) / schedule.accumulator.splits();
        boolean panelsStayCached = lanes.rows * k <= CACHED_PANEL_FLOATS;
        int mostRows = thin || panelsStayCached ? 24 : schedule.kind == Schedule.Kind.CHIP ? 48 : 192;
        long panels = Math.ceilDiv(lanes.rows, width);
        panelsPerTask = (int) Math.ceilDiv(panels, Math.ceilDiv(panels, Math.max(mostLanes / width, 1)));
        long blocks = Math.ceilDiv(Math.ceilDiv(streamed.rows, mostRows), workers.threads()) * workers.threads();
        blockRows = (int) Math.ceilDiv(Math.ceilDiv(streamed.rows, blocks), ROW_UNIT) * ROW_UNIT;
        roundingOnce = schedule.roundsOnce ? new RoundingOnce(product, workers) : null;
    }

    public static void multiply(Product product, Workers workers, Tensor result) {
        Schedule schedule = product.schedule;
        boolean startsFromZero = !schedule.accumulatorTakesStart || !product.hasStart();
        if (PackedGemm.takes(product)) {
            PackedGemm.multiply(product, workers, result);
        } else if (schedule.model != null && !ChipLoop.covers(schedule.model)) {
            ScalarGemm.multiply(product, workers, result);
        } else if (schedule.kind != Schedule.Kind.EXACT
                || schedule.roundsOnce
                || (startsFromZero && product.sumsFitDoubles())) {
            new PanelGemm(product, workers, result).run(workers);
        } else {
            ScalarGemm.multiply(product, workers, result);
        }
    }

    private void run(Workers workers) {
        long allPanels = Math.ceilDiv(lanes.rows, width);
        long panelsAtOnce = Math.max(MOST_PANEL_FLOATS / width / (schedule.gemm.k() + 1), 1);
        for (long first = 0; first < allPanels; first += panelsAtOnce) {
            Panel[] panels = decodePanels(first, (int) Math.min(panelsAtOnce, allPanels - first), workers);
            long blocks = Math.ceilDiv(streamed.rows, blockRows);
            workers.run(blocks * Math.ceilDiv(panels.length, panelsPerTask), () -> {
                BlockTask runner = new BlockTask(this);
                return task -> {
                    int from = (int) (task / blocks) * panelsPerTask;
                    runner.run(task % blocks * blockRows, panels, from, Math.min(panelsPerTask, panels.length - from));
                };
            });
        }
    }

    private Panel[] decodePanels(long first, int count, Workers workers) {
        Panel[] panels = new Panel[count];
        workers.run(count, () -> {
            RowBlock decoder = new RowBlock(schedule, lanes, (int) Math.min(width, lanes.rows), FmaLoop.WIDE.stride());
            return panel -> panels[panel] = new Panel(schedule, decoder, (first + panel) * width, width);
        });
        return panels;
    }
}
