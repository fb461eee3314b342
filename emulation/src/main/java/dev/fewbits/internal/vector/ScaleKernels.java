package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static dev.fewbits.internal.vector.Lanes.SIGN;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.internal.rule.ResolvedScheme;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Solves a band's scales a vector at a time. It covers blocks of ordinary size, where no guard or quirk applies, and
 * hands the others to the scalar definition. There are few blocks to a tile, so these loops are shared by all schemes.
 */
final class ScaleKernels {
    private static final WarmUp POWERS_OF_TWO = new WarmUp();
    private static final WarmUp QUOTIENTS = new WarmUp();

    final ScaleSolver solver;
    private final ResolvedScheme resolved;
    private final int lowestOrdinary;
    private final int highestOrdinary;
    private final int minAmax;
    private final int exponentAddend;
    private final Narrowing toScale;
    private final Narrowing toWorking;

    /** Each block's amax or range. */
    private final float[] extents;

    private final int[] scratch;

    ScaleKernels(ScaleSolver solver, int length) {
        this.solver = solver;
        resolved = solver.resolved;
        extents = new float[length];
        scratch = new int[length];
        minAmax = Float.floatToRawIntBits(resolved.rule.minAmax());
        // This carries into the exponent field exactly when the rule doubles the scale.
        exponentAddend = Float.floatToRawIntBits(2)
                - Float.floatToRawIntBits(resolved.doublesFrom)
                - (Math.getExponent(resolved.rule.max()) << 23);
        toScale = new Narrowing(resolved.rule.scaleFormat());
        toWorking = new Narrowing(resolved.scaleWorking);
        lowestOrdinary = Float.floatToRawIntBits(solver.lowestOrdinary());
        highestOrdinary = Float.floatToRawIntBits(solver.highestOrdinary());
    }

    void solve(BandScales band) {
        int count = band.count();
        boolean anyOrdinary = lowestOrdinary <= highestOrdinary && count > 1;
        WarmUp warmUp = resolved.givesPowersOfTwo ? POWERS_OF_TWO : QUOTIENTS;
        for (int calls = anyOrdinary ? warmUp.emptyCalls(count * Runs.LONGEST) : 0; calls > 0; calls--) {
            solveOrdinary(band, 0);
        }
        if (anyOrdinary && solveOrdinary(band, count)) {
            return;
        }
        for (int block = 0; block < count; block++) {
            int extent = Float.floatToRawIntBits(extents[block]);
            if (!anyOrdinary || extent < lowestOrdinary || extent > highestOrdinary) {
                solver.solve(band, block);
            }
        }
    }

    /** Returns whether that was all of them. */
    private boolean solveOrdinary(BandScales band, int count) {
        int[] found = band.high;
        if (resolved.zeroPoint != ZeroPoint.NONE) {
            ranges(band, resolved.zeroPoint == ZeroPoint.INT, count);
            toWorking.round(extents, scratch, count);
            for (int i = 0; i < count; i += COUNT) {
                FloatVector.fromArray(FLOATS, extents, i).reinterpretAsInts().intoArray(scratch, i);
            }
            found = scratch;
        }
        boolean allOrdinary = raiseToMinAmax(found, count);
        if (resolved.givesPowersOfTwo) {
            powersOfTwo(band, count);
        } else {
            quotients(band, count);
        }
        return allOrdinary;
    }

    /** Leaves the ranges in {@link #extents}, and the lowest values in the band's zero points. */
    private void ranges(BandScales band, boolean holdZero, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector lowKey =
                    IntVector.fromArray(INTS, band.negatedLow, i).not().min(holdZero ? 0 : Integer.MAX_VALUE);
            IntVector highKey = IntVector.fromArray(INTS, band.high, i).max(holdZero ? 0 : Integer.MIN_VALUE);
            FloatVector low = lowKey.lanewise(XOR, lowKey.lanewise(ASHR, 31).and(MAGNITUDE))
                    .reinterpretAsFloats();
            FloatVector high = highKey.lanewise(XOR, highKey.lanewise(ASHR, 31).and(MAGNITUDE))
                    .reinterpretAsFloats();
            high.sub(low).abs().intoArray(extents, i);
            low.intoArray(band.zero, i);
        }
    }

    private boolean raiseToMinAmax(int[] found, int count) {
        int firstUnusual = count;
        for (int i = 0; i < count; i += COUNT) {
            IntVector extent = IntVector.fromArray(INTS, found, i).max(minAmax);
            extent.reinterpretAsFloats().intoArray(extents, i);
            int lane = extent.compare(LT, lowestOrdinary)
                    .or(extent.compare(GT, highestOrdinary))
                    .firstTrue();
            firstUnusual = Math.min(firstUnusual, lane < COUNT ? i + lane : count);
        }
        return firstUnusual == count;
    }

    private void powersOfTwo(BandScales band, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector scale = FloatVector.fromArray(FLOATS, extents, i)
                    .reinterpretAsInts()
                    .add(exponentAddend)
                    .and(INFINITY);
            scale.lanewise(LSHR, 23).intoArray(band.codes, i);
            scale.reinterpretAsFloats().intoArray(band.scale, i);
            IntVector.broadcast(INTS, 254 << 23)
                    .sub(scale)
                    .reinterpretAsFloats()
                    .intoArray(band.factor, i);
        }
    }

    private void quotients(BandScales band, int count) {
        ElementRule elements = solver.elements;
        rescale(extents, resolved.divisor, true, 0, band.scale, count);
        toWorking.round(band.scale, scratch, count);
        rescale(band.scale, elements.tensorScale, !resolved.tensorScaleDivides, resolved.floor, band.scale, count);
        toScale.roundWithCodes(band.scale, band.codes, count);
        if (resolved.rule.application() == ScaleRule.Application.RATIO) {
            divideInto(resolved.rule.max(), extents, band.factor, count);
        } else if (resolved.multiplies) {
            divideInto(elements.tensorFactor(), band.scale, band.factor, count);
        }
        if (resolved.multiplies && resolved.working.bits() < Float.SIZE) {
            toWorking.round(band.factor, scratch, count);
        }
        if (elements.tensorScale != 1) {
            rescale(band.scale, elements.tensorScale, resolved.tensorScaleDivides, 0, band.scale, count);
        }
        if (!resolved.multiplies) {
            System.arraycopy(band.scale, 0, band.factor, 0, count);
        }
        if (resolved.zeroPoint == ZeroPoint.INT) {
            integerZeros(band.zero, band.scale, count);
        } else if (resolved.zeroPoint == ZeroPoint.FLOAT) {
            floatZeros(band.zero, band.scale, count);
        }
    }

    private static void rescale(float[] from, float by, boolean divides, float floor, float[] to, int count) {
        for (int i = 0; i < count; i += COUNT) {
            FloatVector value = FloatVector.fromArray(FLOATS, from, i);
            if (divides && by != 1) {
                value.div(by)
                        .reinterpretAsInts()
                        .max(Float.floatToRawIntBits(floor))
                        .reinterpretAsFloats()
                        .intoArray(to, i);
            } else {
                value.mul(by)
                        .reinterpretAsInts()
                        .max(Float.floatToRawIntBits(floor))
                        .reinterpretAsFloats()
                        .intoArray(to, i);
            }
        }
    }

    private static void divideInto(float numerator, float[] denominators, float[] quotients, int count) {
        for (int i = 0; i < count; i += COUNT) {
            FloatVector.broadcast(FLOATS, numerator)
                    .div(FloatVector.fromArray(FLOATS, denominators, i))
                    .intoArray(quotients, i);
        }
    }

    private void integerZeros(float[] lows, float[] scales, int count) {
        float lowest = (float) resolved.element.min();
        float highest = (float) resolved.element.max();
        for (int i = 0; i < count; i += COUNT) {
            FloatVector.fromArray(FLOATS, lows, i)
                    .div(FloatVector.fromArray(FLOATS, scales, i))
                    .abs()
                    .intoArray(lows, i);
        }
        toWorking.round(lows, scratch, count);
        if (resolved.shiftsFirst) {
            for (int i = 0; i < count; i += COUNT) {
                FloatVector.fromArray(FLOATS, lows, i).add(lowest).intoArray(lows, i);
            }
            toWorking.round(lows, scratch, count);
        }
        for (int i = 0; i < count; i += COUNT) {
            FloatVector whole =
                    FloatVector.fromArray(FLOATS, lows, i).add(0x1.8p23f).sub(0x1.8p23f);
            whole.add(resolved.shiftsFirst ? 0 : lowest).min(highest).intoArray(lows, i);
        }
    }

    private void floatZeros(float[] lows, float[] scales, int count) {
        float half = (resolved.divisor + 1) / 2;
        for (int i = 0; i < count; i += COUNT) {
            FloatVector.fromArray(FLOATS, scales, i)
                    .mul(half)
                    .add(FloatVector.fromArray(FLOATS, lows, i))
                    .intoArray(lows, i);
        }
        toWorking.round(lows, scratch, count);
        toScale.round(lows, scratch, count);
    }

    /** Rounds ordinary values in place to the nearest of a format, saturating, as {@link EncodeLoop} does. */
    private static final class Narrowing {
        private final Grid grid;
        private final int ceiling;

        Narrowing(FloatFormat format) {
            grid = new Grid(format);
            ceiling = Float.floatToRawIntBits((float) Math.min(format.max(), Grid.LARGEST_ROUNDED));
        }

        void round(float[] values, int[] scratch, int count) {
            if (grid.dropped > 0) {
                roundWithCodes(values, scratch, count);
            }
        }

        /** The codes are right for positive values. */
        void roundWithCodes(float[] values, int[] codes, int count) {
            for (int i = 0; grid.dropped == 0 && i < count; i += COUNT) {
                FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts().intoArray(codes, i);
            }
            int addend = (grid.dropped << 23) - (grid.minNormal >>> grid.dropped);
            for (int i = 0; grid.dropped > 0 && i < count; i += COUNT) {
                IntVector bits = FloatVector.fromArray(FLOATS, values, i).reinterpretAsInts();
                IntVector size = bits.and(MAGNITUDE).min(ceiling);
                IntVector binade = size.and(INFINITY).max(grid.minNormal);
                FloatVector magic = binade.add(binade.lanewise(LSHR, grid.dropped))
                        .add(addend)
                        .reinterpretAsFloats();
                FloatVector sum = size.reinterpretAsFloats().add(magic);
                sum.reinterpretAsInts().and(0xFFFF).intoArray(codes, i);
                sum.sub(magic)
                        .reinterpretAsInts()
                        .or(bits.and(SIGN))
                        .reinterpretAsFloats()
                        .intoArray(values, i);
            }
        }
    }
}
