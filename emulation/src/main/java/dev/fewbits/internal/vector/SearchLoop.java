package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import java.util.List;

/** Adds up each block's squared errors under its scale. A lane has a block of its own, so the sum keeps its order. */
record SearchLoop(Encoding encoding) implements Loops.Plan {
    interface Search {
        /** Takes a vector's worth of blocks, transposed from {@code first} on. Returns 0 or {@link Rounder#UNUSUAL}. */
        int run(int width, float[] transposed, int first, Runs runs, int block, double[] sums);
    }

    @Override
    public Value write(Code code, Value width) {
        Value transposed = code.parameter();
        Value first = code.parameter();
        LaneScales.Fields runs = LaneScales.Fields.of(code.parameter());
        Value block = code.parameter();
        Value sums = code.parameter();
        Rounder rounder = new Rounder(code, encoding);

        LaneScales scales = new LaneScales(runs, 1, block.over(COUNT), 1, 0);
        List<Vec> totals = List.of(
                code.broadcast(Lanes.DOUBLES, 0).variable(),
                code.broadcast(Lanes.DOUBLES, 0).variable());
        code.repeat(width, 1, column -> {
            Value at = first.plus(column.times(COUNT));
            List<Vec> decoded = rounder.roundTrip(rounder.scale(transposed.load(at), scales))
                    .toDoubles();
            for (int half = 0; half < 2; half++) {
                Vec error = decoded.get(half).sub(transposed.loadDoubles(at.plus(half * COUNT / 2)));
                totals.get(half).set(error.mul(error).add(totals.get(half)));
            }
        });
        totals.getFirst().store(sums, block);
        totals.getLast().store(sums, block.plus(COUNT / 2));
        return rounder.outcome();
    }
}
