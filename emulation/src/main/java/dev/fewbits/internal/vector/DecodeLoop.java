package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;

import dev.fewbits.quant.ScaleRule.ZeroPoint;
import org.jspecify.annotations.Nullable;

/**
 * Turns codes in memory into f32 values.
 *
 * @param zeroPoint null to leave the values unscaled
 */
record DecodeLoop(Cursor.Layout source, @Nullable ZeroPoint zeroPoint, int run) implements Loops.Plan {
    interface Decode {
        /** Decodes to the end of a vector, and returns the bits of the largest scaled magnitude. */
        int run(int count, Cursor source, Runs runs, float[] values, int first);
    }

    @Override
    public Value write(Code code, Value count) {
        Codes from = Codes.source(code, source, 1);
        LaneScales.Fields runs = LaneScales.Fields.of(code.parameter());
        Value values = code.parameter();
        Value first = code.parameter();
        Vec largest = code.broadcast(Lanes.INTS, 0).variable();
        code.repeat(count.plus(COUNT - 1).over(COUNT), 1, step -> {
            Vec value = from.load(step).getFirst();
            if (zeroPoint != null) {
                value = new LaneScales(runs, run, step, 1, 0).decode(value, source.format(), zeroPoint);
                largest.set(value.magnitude().max(largest));
            }
            value.store(values, first.plus(step.times(COUNT)));
        });
        return zeroPoint == null ? code.of(0) : largest.largest();
    }
}
