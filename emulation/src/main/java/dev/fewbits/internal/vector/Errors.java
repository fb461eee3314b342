package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.ADD;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.MAX;

import dev.fewbits.internal.cpu.ErrorTally;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/** Sums a tile's errors in the order that {@link ErrorTally} defines. */
final class Errors {
    private static final int FLUSHED_SHIFT = 16;

    private Errors() {}

    /** Returns false, having tallied nothing, if a value or a difference is not finite. */
    static boolean tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        Floats.clearTail(reference, size);
        Floats.clearTail(test, size);
        long survey = survey(reference, test, size);
        int largest = (int) (survey >>> Integer.SIZE);
        if (largest >= INFINITY) {
            return false;
        }
        tally.mismatches += survey & 0xFFFF;
        tally.flushed += (survey >>> FLUSHED_SHIFT) & 0xFFFF;
        // Rounding keeps order, so the largest exact error is among those that are largest in f32.
        if (largest > 0 && Float.intBitsToFloat(largest) >= (float) tally.maxAbsError()) {
            offerLargest(reference, test, size, Float.intBitsToFloat(largest), firstIndex, tally);
        }
        // Narrower vectors than 512 bits take the eight partial sums a few at a time.
        for (int lane = 0; lane < ErrorTally.LANES; lane += COUNT / 2) {
            sum(reference, test, lane, size, tally);
        }
        tally.endTile(size);
        return true;
    }

    /** From the top: the bits of the largest f32 error, then in 16 bits each the flushed and the differing elements. */
    private static long survey(float[] reference, float[] test, int size) {
        IntVector largest = IntVector.zero(INTS);
        IntVector counts = IntVector.zero(INTS);
        for (int i = 0; i < size; i += COUNT) {
            FloatVector tested = FloatVector.fromArray(FLOATS, test, i);
            IntVector error = tested.sub(FloatVector.fromArray(FLOATS, reference, i))
                    .reinterpretAsInts()
                    .and(MAGNITUDE);
            largest = error.max(largest);
            IntVector differs = error.min(1);
            IntVector isZero = tested.reinterpretAsInts().and(MAGNITUDE).min(1).sub(1);
            counts = differs.and(isZero)
                    .lanewise(LSHL, FLUSHED_SHIFT)
                    .add(differs)
                    .add(counts);
        }
        return (long) largest.reduceLanes(MAX) << Integer.SIZE | counts.reduceLanes(ADD);
    }

    private static void offerLargest(
            float[] reference, float[] test, int size, float largest, long firstIndex, ErrorTally tally) {
        for (int i = 0; i < size; i += COUNT) {
            FloatVector error = FloatVector.fromArray(FLOATS, test, i).sub(FloatVector.fromArray(FLOATS, reference, i));
            if (error.abs().compare(EQ, largest).anyTrue()) {
                offerEach(reference, test, i, firstIndex, tally);
            }
        }
    }

    private static void offerEach(float[] reference, float[] test, int start, long firstIndex, ErrorTally tally) {
        for (int i = start; i < start + COUNT; i++) {
            tally.offer(Math.abs((double) test[i] - reference[i]), firstIndex + i);
        }
    }

    private static void sum(float[] reference, float[] test, int lane, int size, ErrorTally tally) {
        DoubleVector signal = DoubleVector.zero(DOUBLES);
        DoubleVector noise = signal;
        DoubleVector error = signal;
        for (int i = lane; i < size; i += ErrorTally.LANES) {
            DoubleVector exact = (DoubleVector)
                    FloatVector.fromArray(HALF_FLOATS, reference, i).convertShape(F2D, DOUBLES, 0);
            DoubleVector tested =
                    (DoubleVector) FloatVector.fromArray(HALF_FLOATS, test, i).convertShape(F2D, DOUBLES, 0);
            DoubleVector difference = tested.sub(exact);
            // The square of an f32 is exact in double, so fusing changes nothing.
            signal = exact.fma(exact, signal);
            noise = difference.mul(difference).add(noise);
            error = difference.add(error);
        }
        signal.intoArray(tally.signalLanes, lane);
        noise.intoArray(tally.noiseLanes, lane);
        error.intoArray(tally.errorLanes, lane);
    }
}
