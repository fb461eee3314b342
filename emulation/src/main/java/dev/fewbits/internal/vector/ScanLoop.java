package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.SHORTS;
import static dev.fewbits.internal.vector.Shuffles.TOGETHER;
import static jdk.incubator.vector.VectorOperators.LSHL;

import dev.fewbits.formats.Formats;
import jdk.incubator.vector.VectorSpecies;

/** Finds the range of each of a tile's {@link Runs}, or if not {@code signed} its largest magnitude. */
record ScanLoop(Cursor.Layout source, int run, boolean signed) implements Loops.Plan {
    interface Scan {
        /** Leaves the keys of the highs in the first array, and those of the negated lows in the second. */
        int run(int count, Cursor source, int[][] ends);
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
        Value ends = code.parameter();
        Value highs = ends.at(code.of(0)).kept();
        Value lows = ends.at(code.of(1)).kept();
        int steps = Math.max(run / perLane / COUNT, 1);
        code.repeat(count.over(steps * perLane * COUNT), 1, number -> scan(from, number, steps, highs, lows));
        code.repeat(code.of(signed ? 2 : 1), 1, end -> {
            Value keys = ends.at(end).kept();
            code.repeat(count.over(run), COUNT, i -> finish(keys, i, Math.min(run / perLane, COUNT)));
        });
        return count;
    }

    private VectorSpecies<?> keys() {
        return comparesCodes() ? SHORTS : INTS;
    }

    /** Leaves one vector of keys for a run, or for a step if runs are shorter. */
    private void scan(Codes from, Value number, int steps, Value highs, Value lows) {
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
        high.store(highs, number.times(COUNT));
        if (signed) {
            low.xor(code.broadcast(INTS, -1)).store(lows, number.times(COUNT));
        }
    }

    private Vec loadKeys(Codes from, Value step) {
        Vec bits = (comparesCodes() ? from.loadBits(step) : from.load(step).getFirst()).as(keys());
        return signed ? bits.key() : bits.and(comparesCodes() ? Short.MAX_VALUE : Lanes.MAGNITUDE);
    }

    /** Turns the keys of a vector's worth of runs, each in so many lanes, into one for each. */
    private void finish(Value keys, Value firstRun, int lanes) {
        int perVector = COUNT / lanes;
        Value first = firstRun.times(lanes);
        int folded = lanes > TOGETHER ? TOGETHER : 1;
        if (folded > 1) {
            keys.code.repeat(
                    keys.code.of(lanes / folded * COUNT),
                    COUNT,
                    at -> fold(keys, first.plus(at.times(folded)), folded, 1).store(keys, first.plus(at)));
        }
        Vec key =
                fold(keys, first, lanes / folded, folded).permute(lane -> lane % perVector * lanes + lane / perVector);
        if (comparesCodes()) {
            Vec larger = key.max(key.apply(LSHL, Short.SIZE));
            Vec value = new Grid(source.format()).decode(signed ? larger.key() : larger, false);
            key = signed ? value.bits().key() : value;
        }
        key.store(keys, firstRun);
    }

    /**
     * Joins vectors into one, each of which already stands for {@code folded} runs. In each group of as many lanes as there
     * are runs, lane j gets the largest key that run j has in that group.
     */
    private Vec fold(Value keys, Value first, int vectors, int folded) {
        if (vectors == 1) {
            return keys.load(first);
        }
        int half = vectors / 2;
        Vec left = fold(keys, first, half, folded);
        Vec right = fold(keys, first.plus(half * COUNT), half, folded);
        return left.blend(right, Shuffles.haveBit(keys.code, half * folded))
                .as(keys())
                .max(Shuffles.crossed(left, right, half * folded))
                .bits();
    }
}
