package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.gemm.Definition;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Schedule.Interval;
import java.util.Arrays;

/** The running sums of a row block times a panel, and what {@link Definition} does to them at the end of an interval. */
final class OutputTile {
    /** The accumulators of the f32 and chip kernels. */
    final float[] sums;

    /** The accumulators of the double kernel, and what integer sums have outgrown f32. */
    final double[] wideSums;

    private final Schedule schedule;
    private final int width;
    private final Scale scale;
    private final float[] dots;

    private final boolean dotsAreSums;
    private final float[] totals;
    private final double[] wideTotals;
    private final float[][] partials;
    private final int exactRun;
    private int slices;

    /** How many products of integers are in {@link #sums}. */
    private int run;

    OutputTile(PanelGemm plan) {
        schedule = plan.schedule;
        width = plan.width;
        exactRun = plan.exactRun;
        boolean inTurn = schedule.order == ScaleOrder.A_THEN_B || schedule.order == ScaleOrder.B_THEN_A;
        boolean rowFirst = inTurn && (schedule.order == ScaleOrder.A_THEN_B) != plan.lanesAreA;
        scale = Loops.shared(Scale.class, new ScaleLoop(width, inTurn, rowFirst));
        int size = plan.blockRows * width;
        sums = new float[size];
        wideSums = new double[plan.keepsWideSums ? size : 0];
        dotsAreSums = schedule.accumulatorTakesStart || (schedule.scalesSums && !schedule.promotes);
        dots = dotsAreSums ? sums : new float[size];
        totals = schedule.scalesSums ? new float[size] : dots;
        wideTotals = new double[schedule.roundsOnce ? size : 0];
        partials = new float[schedule.accumulator.splits() == 1 ? 0 : schedule.accumulator.splits()][size];
    }

    void clear() {
        Arrays.fill(sums, 0);
        if (!dotsAreSums) {
            Arrays.fill(dots, 0);
        }
        if (schedule.scalesSums) {
            Arrays.fill(totals, 0);
        }
        Arrays.fill(wideSums, 0);
        Arrays.fill(wideTotals, 0);
        slices = 0;
    }

    /** Sees to it that so many more products of integers leave {@link #sums} exact. */
    void makeRoom(int products, int rows) {
        if (run + products > exactRun) {
            widen(rows * width);
        }
        run += products;
    }

    private void widen(int size) {
        for (int i = 0; i < size; i++) {
            wideSums[i] += sums[i];
        }
        Arrays.fill(sums, 0, size, 0);
        run = 0;
    }

    private void narrow(int size) {
        for (int i = 0; i < size; i++) {
            sums[i] = schedule.limitsToInt32 ? Definition.integerToF32(schedule, wideSums[i]) : (float) wideSums[i];
        }
        Arrays.fill(wideSums, 0, size, 0);
    }

    /** Where c goes before the first interval, and where the results stand after {@link #finish}. */
    float[] totals() {
        return totals;
    }

    /** The scaled sums in double, for a result that is rounded once. */
    double[] wideTotals() {
        return wideTotals;
    }

    /** @param rowScales the segment's scale for each row of the block */
    void endInterval(Interval interval, int rows, float[] rowScales, Panel panel) {
        int size = rows * width;
        int laneScales = interval.segment() * width;
        if (run > 0 && wideSums.length > 0) {
            widen(size);
        }
        run = 0;
        if (schedule.roundsOnce) {
            addWide(rows, rowScales, panel.scales, laneScales);
            return;
        }
        if (wideSums.length > 0) {
            narrow(size);
        }
        if (!dotsAreSums) {
            Floats.add(sums, dots, size);
            Arrays.fill(sums, 0, size, 0);
        }
        if (interval.endsSegment() && schedule.scalesSums) {
            scale.run(rows, rowScales, panel.scales, laneScales, dots, totals);
        }
        if (interval.endsSlice() && partials.length > 0) {
            System.arraycopy(totals, 0, partials[slices++], 0, size);
            Arrays.fill(totals, 0, size, 0);
        }
    }

    private void addWide(int rows, float[] rowScales, float[] laneScales, int first) {
        for (int row = 0, i = 0; row < rows; row++) {
            for (int lane = 0; lane < width; lane++, i++) {
                double scale = schedule.scalesSums ? (double) rowScales[row] * laneScales[first + lane] : 1;
                wideTotals[i] += wideSums[i] * scale;
                wideSums[i] = 0;
            }
        }
    }

    interface Scale {
        /** Adds the scaled dots to the totals, and clears them. */
        int run(int rows, float[] rowScales, float[] laneScales, int first, float[] dots, float[] totals);
    }

    private record ScaleLoop(int width, boolean inTurn, boolean rowFirst) implements Loops.Plan {
        @Override
        public Value write(Code code, Value rows) {
            Value rowScales = code.parameter();
            Value laneScales = code.parameter();
            Value first = code.parameter();
            Value dots = code.parameter();
            Value totals = code.parameter();
            code.repeat(code.of(width), COUNT, lane -> {
                Vec ofLane = laneScales.load(first.plus(lane));
                code.repeat(rows, 1, row -> {
                    Value i = row.times(width).plus(lane);
                    Vec ofRow = rowScales.at(row).broadcast(Lanes.FLOATS);
                    Vec scaled = inTurn
                            ? dots.load(i).mul(rowFirst ? ofRow : ofLane).mul(rowFirst ? ofLane : ofRow)
                            : dots.load(i).mul(ofLane.mul(ofRow));
                    totals.load(i).add(scaled).store(totals, i);
                    code.broadcast(Lanes.FLOATS, 0).store(dots, i);
                });
            });
            return rows;
        }
    }

    /** Joins the slices of split-K, if there are any. */
    void finish(int rows) {
        float[] ofElement = new float[slices];
        for (int i = 0; slices > 0 && i < rows * width; i++) {
            for (int slice = 0; slice < slices; slice++) {
                ofElement[slice] = partials[slice][i];
            }
            totals[i] = Definition.join(schedule.accumulator, ofElement, slices);
        }
    }
}
