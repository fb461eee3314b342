package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static jdk.incubator.vector.VectorOperators.LSHR;

import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule.ZeroPoint;

/**
 * What {@link Runs} holds for the lanes of one vector in a loop.
 *
 * @param step the number of the loop's step, in which each lane has {@code perLane} neighbouring elements
 * @param member which of those the vector holds
 */
record LaneScales(Fields runs, int run, Value step, int perLane, int member) {
    /** The fields of a {@link Runs}, read once before the loop. */
    record Fields(Value factors, Value scales, Value zeros, Value offsets, Value firstDraw, Value drawMix) {
        static Fields of(Value runs) {
            return new Fields(
                    runs.field(float[].class, "factors"),
                    runs.field(float[].class, "scales"),
                    runs.field(float[].class, "zeros"),
                    runs.field(float[].class, "offsets"),
                    runs.field(int.class, "firstDraw"),
                    runs.field(int.class, "drawMix"));
        }
    }

    private Vec of(Value perRun) {
        int elements = COUNT * perLane;
        return run >= elements
                ? perRun.at(step.over(run / elements)).broadcast(FLOATS)
                : perRun.load(step.times(elements / run)).permute(lane -> lane * perLane / run);
    }

    Vec factor() {
        return of(runs.factors);
    }

    Vec zero() {
        return of(runs.zeros);
    }

    Vec offset() {
        return of(runs.offsets);
    }

    Vec decode(Vec element, Format format, ZeroPoint zeroPoint) {
        Vec scale = of(runs.scales);
        return decode(element, format, zeroPoint, scale, zeroPoint == ZeroPoint.NONE ? scale : zero());
    }

    static Vec decode(Vec element, Format format, ZeroPoint zeroPoint, Vec scale, Vec zero) {
        return switch (zeroPoint) {
            case NONE -> element.mul(scale);
            case INT -> element.sub(zero).mul(scale);
            case FLOAT ->
                element.sub(ResolvedScheme.middleOf(format)).mul(scale).add(zero);
        };
    }

    /** {@link Draws#at} times 2^24. Its first mix ends with the step that its second starts with, and the two cancel. */
    Vec draw() {
        Vec hash = runs.firstDraw
                .plus(step.times(COUNT * perLane))
                .broadcast(INTS)
                .add(step.code.lanes(lane -> lane * perLane + member));
        hash = scramble(hash.xor(hash.apply(LSHR, 16)));
        hash = scramble(hash.xor(runs.drawMix.broadcast(INTS)));
        return hash.xor(hash.apply(LSHR, 16)).apply(LSHR, 8).convert(FLOATS);
    }

    private static Vec scramble(Vec hash) {
        Vec once = hash.mul(0x85EBCA6B);
        return once.xor(once.apply(LSHR, 13)).mul(0xC2B2AE35);
    }
}
