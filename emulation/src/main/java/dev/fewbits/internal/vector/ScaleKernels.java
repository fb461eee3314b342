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
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.cpu.BandScales;
import dev.fewbits.internal.cpu.ElementRule;
import dev.fewbits.internal.cpu.ScaleSolver;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Solves a band's scales a vector at a time. It covers blocks of ordinary size, where no guard or quirk applies, and
 * hands the others to the scalar definition.
 */
final class ScaleKernels {
    private static final float ORDINARY = 0x1p50f;
    private static final int LOWEST_ORDINARY = Float.floatToRawIntBits(1 / ORDINARY);
    private static final int HIGHEST_ORDINARY = Float.floatToRawIntBits(ORDINARY);
    private static final float[] NO_FLOATS = new float[0];

    final ScaleSolver solver;
    private final ScaleRule rule;
    private final boolean applies;
    private final int doubling;
    private final float floor;
    private final Encoder scaleEncoder;
    private final Decoder scaleDecoder;
    private final Encoder workEncoder;
    private final Decoder workDecoder;

    /** Each block's amax or range, as bits. */
    private final int[] extents;

    private final int[] scratch;

    ScaleKernels(ScaleSolver solver, int length) {
        this.solver = solver;
        rule = solver.rule;
        extents = new int[length];
        scratch = new int[length];
        doubling = Float.floatToRawIntBits(2) - Float.floatToRawIntBits(solver.doublesFrom());
        floor = Math.max(rule.minScale(), solver.smallestStored());
        scaleEncoder = nearest(rule.scaleFormat());
        scaleDecoder = new Decoder(rule.scaleFormat());
        workEncoder = nearest(solver.working);
        workDecoder = new Decoder(solver.working);
        boolean roundsLogarithm = rule.quirks() != ScaleRule.Quirks.NONE && rule.method() == ScaleRule.Method.RCEIL;
        boolean worksInF32 = solver.working.equals(Formats.F32);
        applies = isOrdinary(rule.max())
                && isOrdinary(solver.elements.tensorScale)
                && !roundsLogarithm
                && (worksInF32 || (solver.working.equals(Formats.BF16) && rule.zeroPoint() == ZeroPoint.NONE))
                && (rule.quirks() == ScaleRule.Quirks.NONE || rule.scaleFormat().minExponent() < -100 || floor > 0);
    }

    private static Encoder nearest(Format format) {
        return new Encoder(format, Rounding.NEAREST_EVEN, Overflow.SATURATE, (float) format.max());
    }

    private static boolean isOrdinary(float value) {
        return value >= 1 / ORDINARY && value <= ORDINARY;
    }

    void solve(BandScales band) {
        int count = band.count();
        if (!applies || count < 4) {
            for (int block = 0; block < count; block++) {
                solver.solve(band, block);
            }
            return;
        }
        int minAmax = Float.floatToRawIntBits(rule.minAmax());
        if (rule.zeroPoint() == ZeroPoint.NONE) {
            raise(band.high, minAmax, extents, count);
        } else {
            ranges(band.low, band.high, rule.zeroPoint() == ZeroPoint.INT, minAmax, extents, band.zero, count);
        }
        if (rule.method().isPowerOfTwo()) {
            powersOfTwo(extents, doubling - (Math.getExponent(rule.max()) << 23), band, count);
        } else {
            solveQuotients(band, count);
        }
        IntVector.broadcast(INTS, LOWEST_ORDINARY).intoArray(extents, count);
        if (hasUnusual(extents, count)) {
            for (int block = 0; block < count; block++) {
                if (extents[block] < LOWEST_ORDINARY || extents[block] > HIGHEST_ORDINARY) {
                    solver.solve(band, block);
                }
            }
        }
    }

    private void solveQuotients(BandScales band, int count) {
        Format element = solver.elements.scheme.format();
        float steps = (float) (element.max() - element.min());
        divide(extents, rule.zeroPoint() == ZeroPoint.NONE ? rule.max() : steps, band.scale, count);
        roundTo(workEncoder, workDecoder, band.scale, scratch, count);
        ElementRule elements = solver.elements;
        rescale(band.scale, elements.tensorScale, !elements.tensorScaleDivides, count);
        raiseScales(band.scale, Float.floatToRawIntBits(floor), band.codes, count);
        roundTo(scaleEncoder, scaleDecoder, band.scale, band.codes, count);
        if (elements.multiplies) {
            reciprocals(elements.tensorFactor(), band.scale, band.factor, count);
        }
        rescale(band.scale, elements.tensorScale, elements.tensorScaleDivides, count);
        if (!elements.multiplies) {
            System.arraycopy(band.scale, 0, band.factor, 0, count);
        }
        if (rule.zeroPoint() == ZeroPoint.INT) {
            integerZeros(band.zero, band.scale, (float) element.min(), (float) element.max(), count);
        } else if (rule.zeroPoint() == ZeroPoint.FLOAT) {
            floatZeros(band.zero, band.scale, (steps + 1) / 2, count);
            roundTo(scaleEncoder, scaleDecoder, band.zero, scratch, count);
        }
    }

    private static void roundTo(Encoder encoder, Decoder decoder, float[] values, int[] codes, int count) {
        if (encoder.format.bits() < Float.SIZE) {
            encoder.encode(values, NO_FLOATS, NO_FLOATS, 0, codes, count);
            decoder.decode(codes, values, count);
        }
    }

    private static void raise(int[] amax, int lowest, int[] extents, int count) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector.fromArray(INTS, amax, i).max(lowest).intoArray(extents, i);
        }
    }

    private static void ranges(
            int[] lowKeys, int[] highKeys, boolean holdZero, int lowest, int[] extents, float[] lows, int count) {
        int lowCeiling = holdZero ? 0 : Integer.MAX_VALUE;
        int highFloor = holdZero ? 0 : Integer.MIN_VALUE;
        for (int i = 0; i < count; i += COUNT) {
            IntVector lowKey = IntVector.fromArray(INTS, lowKeys, i).min(lowCeiling);
            IntVector highKey = IntVector.fromArray(INTS, highKeys, i).max(highFloor);
            FloatVector low = lowKey.lanewise(XOR, lowKey.lanewise(ASHR, 31).and(MAGNITUDE))
                    .reinterpretAsFloats();
            FloatVector high = highKey.lanewise(XOR, highKey.lanewise(ASHR, 31).and(MAGNITUDE))
                    .reinterpretAsFloats();
            high.sub(low).reinterpretAsInts().and(MAGNITUDE).max(lowest).intoArray(extents, i);
            low.intoArray(lows, i);
        }
    }

    private static boolean hasUnusual(int[] extents, int count) {
        boolean found = false;
        for (int i = 0; i < count; i += COUNT) {
            IntVector extent = IntVector.fromArray(INTS, extents, i);
            found |= extent.compare(LT, LOWEST_ORDINARY)
                    .or(extent.compare(GT, HIGHEST_ORDINARY))
                    .anyTrue();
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

    /** Applies the floor, and leaves the f32 codes. */
    private static void raiseScales(float[] scales, int floor, int[] codes, int count) {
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

    private static void integerZeros(float[] lows, float[] scales, float lowest, float highest, int count) {
        for (int i = 0; i < count; i += COUNT) {
            FloatVector steps = FloatVector.fromArray(FLOATS, lows, i)
                    .div(FloatVector.fromArray(FLOATS, scales, i))
                    .abs();
            steps.add(0x1p23f).sub(0x1p23f).add(lowest).min(highest).intoArray(lows, i);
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
