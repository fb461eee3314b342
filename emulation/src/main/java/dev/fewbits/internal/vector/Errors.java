package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.HALF_FLOATS;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.NE;

import dev.fewbits.internal.cpu.ErrorTally;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorMask;

/** Sums a tile's errors in the order that {@link ErrorTally} defines. */
final class Errors {
    private static final WarmUp WARM_UP = new WarmUp();
    private static final WarmUp OFFERING = new WarmUp();
    private static final int STRIDE = Math.max(COUNT, ErrorTally.LANES);

    private Errors() {}

    /** Returns false, having tallied nothing, if a value or a difference is not finite. */
    static boolean tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        Floats.clearTail(reference, size);
        Floats.clearTail(test, size);
        for (int calls = WARM_UP.emptyCalls(size); calls > 0; calls--) {
            sum(reference, test, 0, 0, tally);
        }
        long mismatches = tally.mismatches;
        long flushed = tally.flushed;
        int largest = 0;
        // A vector of 128 bits has room for half of the eight partial sums.
        for (int lane = 0; lane < STRIDE; lane += COUNT) {
            largest = Math.max(largest, sum(reference, test, lane, size, tally));
        }
        if (largest >= INFINITY) {
            tally.mismatches = mismatches;
            tally.flushed = flushed;
            tally.clearLanes();
            return false;
        }
        // Rounding keeps order, so the largest exact error is among those that are largest in f32.
        if (largest > 0 && Float.intBitsToFloat(largest) >= (float) tally.maxAbsError()) {
            for (int calls = OFFERING.emptyCalls(size); calls > 0; calls--) {
                offerLargest(reference, test, 0, 0, 0, tally);
            }
            offerLargest(reference, test, size, Float.intBitsToFloat(largest), firstIndex, tally);
        }
        tally.endTile(size);
        return true;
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

    /** Adds the squared errors of each column of a matrix, from the top down. */
    static void sumColumns(float[] reference, float[] test, int columns, int rows, double[] sums) {
        for (int left = 0; left < columns; left += COUNT) {
            DoubleVector first = DoubleVector.fromArray(DOUBLES, sums, left);
            DoubleVector second = DoubleVector.fromArray(DOUBLES, sums, left + COUNT / 2);
            for (int row = 0, i = left; row < rows; row++, i += columns) {
                Vector<Double> error = FloatVector.fromArray(HALF_FLOATS, test, i)
                        .convertShape(F2D, DOUBLES, 0)
                        .sub(FloatVector.fromArray(HALF_FLOATS, reference, i).convertShape(F2D, DOUBLES, 0));
                first = (DoubleVector) error.mul(error).add(first);
                error = FloatVector.fromArray(HALF_FLOATS, test, i + COUNT / 2)
                        .convertShape(F2D, DOUBLES, 0)
                        .sub(FloatVector.fromArray(HALF_FLOATS, reference, i + COUNT / 2)
                                .convertShape(F2D, DOUBLES, 0));
                second = (DoubleVector) error.mul(error).add(second);
            }
            first.intoArray(sums, left);
            second.intoArray(sums, left + COUNT / 2);
        }
    }

    /** Leaves the partial sums from {@code lane} on, and returns the bits of the largest error in f32. */
    private static int sum(float[] reference, float[] test, int lane, int size, ErrorTally tally) {
        if (size == 0) {
            return 0;
        }
        IntVector largest = IntVector.zero(INTS);
        int mismatches = 0;
        int flushed = 0;
        DoubleVector signal = DoubleVector.zero(DOUBLES);
        DoubleVector noise = signal;
        DoubleVector error = signal;
        DoubleVector upperSignal = signal;
        DoubleVector upperNoise = signal;
        DoubleVector upperError = signal;
        for (int i = lane; i < size; i += STRIDE) {
            FloatVector tested = FloatVector.fromArray(FLOATS, test, i);
            FloatVector rounded = tested.sub(FloatVector.fromArray(FLOATS, reference, i));
            largest = rounded.reinterpretAsInts().and(MAGNITUDE).max(largest);
            VectorMask<Float> differs = rounded.compare(NE, 0);
            mismatches += differs.trueCount();
            flushed += tested.compare(EQ, 0, differs).trueCount();

            DoubleVector exact = (DoubleVector)
                    FloatVector.fromArray(HALF_FLOATS, reference, i).convertShape(F2D, DOUBLES, 0);
            DoubleVector difference = ((DoubleVector)
                            FloatVector.fromArray(HALF_FLOATS, test, i).convertShape(F2D, DOUBLES, 0))
                    .sub(exact);
            // The square of an f32 is exact in double, so fusing changes nothing.
            signal = exact.fma(exact, signal);
            noise = difference.mul(difference).add(noise);
            error = difference.add(error);

            exact = (DoubleVector)
                    FloatVector.fromArray(HALF_FLOATS, reference, i + COUNT / 2).convertShape(F2D, DOUBLES, 0);
            difference = ((DoubleVector) FloatVector.fromArray(HALF_FLOATS, test, i + COUNT / 2)
                            .convertShape(F2D, DOUBLES, 0))
                    .sub(exact);
            if (COUNT > ErrorTally.LANES) {
                signal = exact.mul(exact).add(signal);
                noise = difference.mul(difference).add(noise);
                error = difference.add(error);
            } else {
                upperSignal = exact.fma(exact, upperSignal);
                upperNoise = difference.mul(difference).add(upperNoise);
                upperError = difference.add(upperError);
            }
        }
        DoubleVector zero = DoubleVector.zero(DOUBLES);
        zero.add(signal).intoArray(tally.signalLanes, lane);
        zero.add(noise).intoArray(tally.noiseLanes, lane);
        zero.add(error).intoArray(tally.errorLanes, lane);
        if (COUNT <= ErrorTally.LANES) {
            zero.add(upperSignal).intoArray(tally.signalLanes, lane + COUNT / 2);
            zero.add(upperNoise).intoArray(tally.noiseLanes, lane + COUNT / 2);
            zero.add(upperError).intoArray(tally.errorLanes, lane + COUNT / 2);
        }
        tally.mismatches += mismatches;
        tally.flushed += flushed;
        return IntVector.zero(INTS).max(largest).reduceLanes(MAX);
    }
}
