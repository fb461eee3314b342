package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

/** Encodes and decodes a tile in one loop, without making its codes. */
record RoundTripLoop(Cursor.Layout source, Encoding encoding, int run) implements Loops.Plan {
    interface RoundTrip {
        /** Leaves the values and what they come back as. Returns the number clipped, or {@link Rounder#UNUSUAL}. */
        int run(int count, Cursor source, Runs runs, float[] values, float[] decoded);
    }

    @Override
    public Value write(Code code, Value count) {
        Codes from = Codes.source(code, source, 1);
        LaneScales.Fields runs = LaneScales.Fields.of(code.parameter());
        Value values = code.parameter();
        Value decoded = code.parameter();
        Rounder rounder = new Rounder(code, encoding);
        code.repeat(count.over(COUNT), 1, step -> {
            from.fetchAhead(step);
            Vec value = from.load(step).getFirst();
            Rounder.Scaled scaled = rounder.scale(value, new LaneScales(runs, run, step, 1, 0));
            rounder.countClipped(scaled);
            rounder.roundTrip(scaled).store(decoded, step.times(COUNT));
            value.store(values, step.times(COUNT));
        });
        from.keepFetched();
        return rounder.outcome();
    }
}
