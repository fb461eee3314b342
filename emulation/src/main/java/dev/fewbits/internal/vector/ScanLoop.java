package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.SHORTS;
import static jdk.incubator.vector.VectorOperators.LSHL;

import dev.fewbits.formats.Formats;
import java.util.List;
import jdk.incubator.vector.VectorSpecies;

/** Finds the range of each of a tile's {@link Runs}, or if not {@code signed} its largest magnitude. */
record ScanLoop(Cursor.Layout source, int run, boolean signed) implements Loops.Plan {
    interface Scan {
        int run(int count, Cursor source, int[] highs, int[] negatedLows);
    }

    /** The codes of bf16 and f16 sort as their values do, so a lane compares two and only the winners are decoded. */
    private boolean comparesCodes() {
        return run > 1
                && (source.format().equals(Formats.BF16) || source.format().equals(Formats.F16));
    }

    @Override
    public Value write(Code code, Value count) {
        int perLane = comparesCodes() ? 2 : 1;
        Codes from = Codes.source(code, source, perLane);
        List<Value> ends = code.remainingParameters().subList(0, signed ? 2 : 1);
        int steps = Math.max(run / perLane / COUNT, 1);
        code.repeat(count.over(steps * perLane * COUNT), 1, number -> scan(from, number, steps, ends));
        for (Value end : ends) {
            fold(end, count.over(run), Math.min(run / perLane, COUNT));
            if (comparesCodes()) {
                code.repeat(count.over(run), COUNT, i -> {
                    Vec pair = end.load(i);
                    Vec larger = pair.max(pair.apply(LSHL, Short.SIZE));
                    Vec value = new Grid(source.format()).decode(signed ? larger.key() : larger, false);
                    (signed ? value.bits().key() : value).store(end, i);
                });
            }
        }
        return count;
    }

    private VectorSpecies<?> keys() {
        return comparesCodes() ? SHORTS : INTS;
    }

    /** Leaves one vector of keys for a run, or for a step if runs are shorter. */
    private void scan(Codes from, Value number, int steps, List<Value> ends) {
        Code code = number.code;
        Value first = number.as(long.class).times(steps);
        Vec high = loadKeys(from, first).variable();
        Vec low = high.variable();
        if (steps > 1) {
            code.repeat(code.of(steps - 1), 1, step -> {
                Vec key = loadKeys(from, first.plus(1).plus(step));
                high.set(key.max(high));
                if (signed) {
                    low.set(key.min(low));
                }
            });
        }
        high.store(ends.getFirst(), number.times(COUNT));
        if (signed) {
            low.xor(code.broadcast(INTS, -1)).store(ends.getLast(), number.times(COUNT));
        }
    }

    private Vec loadKeys(Codes from, Value step) {
        Vec bits = (comparesCodes() ? from.loadBits(step) : from.load(step).getFirst()).as(keys());
        return signed ? bits.key() : bits.and(comparesCodes() ? Short.MAX_VALUE : Lanes.MAGNITUDE);
    }

    /** Each pass keeps the larger of two neighbours, until one lane is left of each run. */
    private void fold(Value keys, Value runs, int lanes) {
        Code code = keys.code;
        Value length = runs.times(lanes).kept();
        code.repeat(code.of(Integer.numberOfTrailingZeros(lanes)), 1, pass -> {
            length.set(length.over(2));
            code.repeat(length, COUNT, i -> {
                Vec first = keys.load(i.times(2));
                Vec second = keys.load(i.times(2).plus(COUNT));
                Vec.Mask isOdd = Shuffles.haveBit(code, 1);
                Vec neighbours = second.blend(first, isOdd).permute(lane -> lane ^ 1);
                Shuffles.unzip(first.blend(second, isOdd).as(keys()).max(neighbours))
                        .store(keys, i);
            });
        });
    }
}
