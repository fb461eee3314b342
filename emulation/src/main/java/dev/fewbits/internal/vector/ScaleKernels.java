package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.LT;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.formats.Format;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Solves a band's scales a vector at a time. It covers blocks of ordinary size, where no guard or quirk applies, and
 * hands the others to the scalar definition.
 */
final class ScaleKernels {
    final ScaleSolver solver;
    private final ScaleRule rule;
    private final int lowestOrdinary;
    private final int highestOrdinary;
    private final int doubling;
    private final Narrowing toScale;
    private final Narrowing toWorking;

    /** Each block's amax or range, as bits. */
    private final int[] extents;

    private final int[] scratch;

    ScaleKernels(ScaleSolver solver, int length) {
        this.solver = solver;
        rule = solver.resolved.rule;
        extents = new int[length];
        scratch = new int[length];
        doubling = Float.floatToRawIntBits(2) - Float.floatToRawIntBits(solver.resolved.doublesFrom);
        toScale = new Narrowing(rule.scaleFormat());
        toWorking = new Narrowing(solver.resolved.scaleWorking);
        lowestOrdinary = Float.floatToRawIntBits(solver.lowestOrdinary());
        highestOrdinary = Float.floatToRawIntBits(solver.highestOrdinary());
    }

    void solve(BandScales band) {
        int count = band.count();
        if (lowestOrdinary > highestOrdinary || count < 4) {
            for (int block = 0; block < count; block++) {
                solver.solve(band, block);
            }
            return;
        }
        int minAmax = Float.floatToRawIntBits(rule.minAmax());
        if (rule.zeroPoint() == ZeroPoint.NONE) {
            raise(band.high, minAmax, extents, count);
        } else {
            ranges(band.low, band.high, rule.zeroPoint() == ZeroPoint.INT, band.scale, band.zero, count);
            toWorking.round(band.scale, scratch, count);
            raiseFloats(band.scale, minAmax, extents, count);
        }
        if (solver.resolved.givesPowersOfTwo) {
            powersOfTwo(extents, doubling - (Math.getExponent(rule.max()) << 23), band, count);
        } else {
            solveQuotients(band, count);
        }
        IntVector.broadcast(INTS, lowestOrdinary).intoArray(extents, count);
        if (hasUnusual(extents, lowestOrdinary, highestOrdinary, count)) {
            for (int block = 0; block < count; block++) {
                if (extents[block] < lowestOrdinary || extents[block] > highestOrdinary) {
                    solver.solve(band, block);
                }
            }
        }
    }

    private void solveQuotients(BandScales band, int count) {
        ElementRule elements = solver.elements;
        divide(extents, solver.resolved.divisor, band.scale, count);
        toWorking.round(band.scale, scratch, count);
        rescale(band.scale, elements.tensorScale, !elements.resolved.tensorScaleDivides, count);
        raiseFloats(band.scale, Float.floatToRawIntBits(solver.resolved.floor), band.codes, count);
        toScale.round(band.scale, band.codes, count);
        if (rule.application() == ScaleRule.Application.RATIO) {
            ratios(rule.max(), extents, band.factor, count);
        } else if (elements.resolved.multiplies) {
            reciprocals(elements.tensorFactor(), band.scale, band.factor, count);
        }
        if (elements.resolved.multiplies && elements.resolved.working.bits() < Float.SIZE) {
            toWorking.round(band.factor, scratch, count);
        }
        rescale(band.scale, elements.tensorScale, elements.resolved.tensorScaleDivides, count);
        if (!elements.resolved.multiplies) {
            System.arraycopy(band.scale, 0, band.factor, 0, count);
        }
        if (rule.zeroPoint() == ZeroPoint.INT) {
            solveIntegerZeros(band.zero, band.scale, count);
        } else if (rule.zeroPoint() == ZeroPoint.FLOAT) {
            floatZeros(band.zero, band.scale, (solver.resolved.divisor + 1) / 2, count);
            toWorking.round(band.zero, scratch, count);
            toScale.round(band.zero, scratch, count);
        }
    }

    private void solveIntegerZeros(float[] lows, float[] scales, int count) {
        Format element = solver.resolved.scheme.format();
        float lowest = (float) element.min();
        stepsBelowZero(lows, scales, count);
        toWorking.round(lows, scratch, count);
        if (solver.resolved.shiftsFirst) {
            Floats.add(lows, lowest, lows, count);
            toWorking.round(lows, scratch, count);
        }
        roundZeros(lows, solver.resolved.shiftsFirst ? 0 : lowest, (float) element.max(), count);
    }

    private static void raise(int[] amax, int lowest, int[] extents, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector.fromArray(INTS, amax, i).max(lowest).intoArray(extents, i);
        }
    }

    private static void ranges(
            int[] lowKeys, int[] highKeys, boolean holdZero, float[] ranges, float[] lows, int count) {
        int lowCeiling = holdZero ? 0 : Integer.MAX_VALUE;
        int highFloor = holdZero ? 0 : Integer.MIN_VALUE;
        for (int i = 0; i < count; i += COUNT) {
            IntVector lowKey = IntVector.fromArray(INTS, lowKeys, i).min(lowCeiling);
            IntVector highKey = IntVector.fromArray(INTS, highKeys, i).max(highFloor);
            FloatVector low = lowKey.lanewise(XOR, lowKey.lanewise(ASHR, 31).and(MAGNITUDE))
                    .reinterpretAsFloats();
            FloatVector high = highKey.lanewise(XOR, highKey.lanewise(ASHR, 31).and(MAGNITUDE))
                    .reinterpretAsFloats();
            high.sub(low).abs().intoArray(ranges, i);
            low.intoArray(lows, i);
        }
    }

    private static boolean hasUnusual(int[] extents, int lowest, int highest, int count) {
        boolean found = false;
        for (int i = 0; i < count; i += COUNT) {
            IntVector extent = IntVector.fromArray(INTS, extents, i);
            found |= extent.compare(LT, lowest).or(extent.compare(GT, highest)).anyTrue();
        }
        return found;
    }

    // The addend carries into the exponent field exactly when the rule doubles the scale.
    private static void powersOfTwo(int[] amax, int addend, BandScales band, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector code = IntVector.fromArray(INTS, amax, i).add(addend).lanewise(LSHR, 23);
            code.intoArray(band.codes, i);
            code.lanewise(LSHL, 23).reinterpretAsFloats().intoArray(band.scale, i);
            code.neg().add(254).lanewise(LSHL, 23).reinterpretAsFloats().intoArray(band.factor, i);
        }
    }

    private static void divide(int[] extents, float divisor, float[] scales, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector.fromArray(INTS, extents, i)
                    .reinterpretAsFloats()
                    .div(divisor)
                    .intoArray(scales, i);
        }
    }

    private static void rescale(float[] scales, float tensorScale, boolean divides, int count) {
        for (int i = 0; tensorScale != 1 && i < count; i += COUNT) {
            FloatVector scale = FloatVector.fromArray(FLOATS, scales, i);
            if (divides) {
                scale.div(tensorScale).intoArray(scales, i);
            } else {
                scale.mul(tensorScale).intoArray(scales, i);
            }
        }
    }

    /** Applies a floor, and leaves the bits in {@code codes}. */
    private static void raiseFloats(float[] scales, int floor, int[] codes, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector bits =
                    FloatVector.fromArray(FLOATS, scales, i).reinterpretAsInts().max(floor);
            bits.intoArray(codes, i);
            bits.reinterpretAsFloats().intoArray(scales, i);
        }
    }

    private static void reciprocals(float numerator, float[] scales, float[] factors, int count) {
        FloatVector above = FloatVector.broadcast(FLOATS, numerator);
        for (int i = 0; i < count; i += COUNT) {
            above.div(FloatVector.fromArray(FLOATS, scales, i)).intoArray(factors, i);
        }
    }

    private static void ratios(float max, int[] amax, float[] factors, int count) {
        FloatVector above = FloatVector.broadcast(FLOATS, max);
        for (int i = 0; i < count; i += COUNT) {
            above.div(IntVector.fromArray(INTS, amax, i).reinterpretAsFloats()).intoArray(factors, i);
        }
    }

    private static void stepsBelowZero(float[] lows, float[] scales, int count) {
        for (int i = 0; i < count; i += COUNT) {
            FloatVector.fromArray(FLOATS, lows, i)
                    .div(FloatVector.fromArray(FLOATS, scales, i))
                    .abs()
                    .intoArray(lows, i);
        }
    }

    private static void roundZeros(float[] zeros, float addend, float highest, int count) {
        for (int i = 0; i < count; i += COUNT) {
            FloatVector whole =
                    FloatVector.fromArray(FLOATS, zeros, i).add(0x1.8p23f).sub(0x1.8p23f);
            whole.add(addend).min(highest).intoArray(zeros, i);
        }
    }

    private static void floatZeros(float[] lows, float[] scales, float half, int count) {
        for (int i = 0; i < count; i += COUNT) {
            FloatVector.fromArray(FLOATS, scales, i)
                    .mul(half)
                    .add(FloatVector.fromArray(FLOATS, lows, i))
                    .intoArray(lows, i);
        }
    }
}
