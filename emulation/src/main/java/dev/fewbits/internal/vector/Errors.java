package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.INFINITY;
import static jdk.incubator.vector.VectorOperators.EQ;
import static jdk.incubator.vector.VectorOperators.NE;

import dev.fewbits.internal.cpu.ErrorTally;
import java.util.List;
import java.util.stream.Stream;

/** Sums a tile's errors in the order that {@link ErrorTally} defines. An instance belongs to one thread. */
final class Errors {
    interface Sum {
        /** Leaves the partial sums in the tally and the rest in {@code errors}. Returns the bits of the largest error. */
        int run(int count, float[] reference, float[] test, ErrorTally tally, Errors errors);
    }

    private static final Loops.Plan PLAN = Errors::write;

    /** Each error, rounded to f32. */
    final float[] rounded;

    int mismatches;
    int flushed;

    private final Sum sum;

    Errors(int length, Loops loops) {
        sum = loops.repeatable(Sum.class, PLAN);
        rounded = new float[length];
    }

    /** Returns false, having tallied nothing, if a value or a difference is not finite. */
    boolean tally(float[] reference, float[] test, int size, long firstIndex, ErrorTally tally) {
        Floats.clearTail(reference, size);
        int largest = sum.run(Floats.clearTail(test, size), reference, test, tally, this);
        if (largest >= INFINITY) {
            tally.clearLanes();
            return false;
        }
        // Rounding keeps order, so the largest exact error is among those that are largest in f32.
        if (largest > 0 && Float.intBitsToFloat(largest) >= (float) tally.maxAbsError()) {
            Floats.forEachAbove(
                    rounded,
                    size,
                    largest - 1,
                    i -> tally.offer(Math.abs((double) test[i] - reference[i]), firstIndex + i));
        }
        tally.mismatches += mismatches;
        tally.flushed += flushed;
        tally.endTile(size);
        return true;
    }

    private static Value write(Code code, Value count) {
        Value reference = code.parameter();
        Value test = code.parameter();
        Value tally = code.parameter();
        Value errors = code.parameter();
        Value rounded = errors.field(float[].class, "rounded");
        Value mismatches = code.of(0).kept();
        Value flushed = code.of(0).kept();
        Vec largest = code.broadcast(Lanes.INTS, 0).variable();
        int half = COUNT / 2;
        List<Sums> sums = Stream.generate(() -> new Sums(code))
                .limit(ErrorTally.LANES / half)
                .toList();
        int step = Math.max(COUNT, ErrorTally.LANES);
        code.repeat(count, step, i -> {
            for (int lane = 0; lane < step; lane += COUNT) {
                Vec tested = test.load(i.plus(lane));
                Vec error = tested.sub(reference.load(i.plus(lane)));
                error.store(rounded, i.plus(lane));
                largest.set(error.magnitude().max(largest));
                Vec.Mask differs = error.is(NE, 0);
                mismatches.set(mismatches.plus(differs.count()));
                flushed.set(flushed.plus(tested.is(EQ, 0).and(differs).count()));
            }
            for (int lane = 0; lane < step; lane += half) {
                sums.get(lane / half % sums.size())
                        .add(reference.loadDoubles(i.plus(lane)), test.loadDoubles(i.plus(lane)));
            }
        });
        for (int part = 0; part < sums.size(); part++) {
            sums.get(part).store(tally, code.of(part * half));
        }
        errors.setField("mismatches", mismatches);
        errors.setField("flushed", flushed);
        return largest.largest();
    }

    private record Sums(Vec signal, Vec noise, Vec error) {
        Sums(Code code) {
            this(zero(code), zero(code), zero(code));
        }

        private static Vec zero(Code code) {
            return code.broadcast(DOUBLES, 0).variable();
        }

        void add(Vec exact, Vec tested) {
            Vec difference = tested.sub(exact);
            // The square of an f32 is exact in double, so fusing changes nothing.
            signal.set(exact.fma(exact, signal));
            noise.set(difference.mul(difference).add(noise));
            error.set(difference.add(error));
        }

        void store(Value tally, Value lane) {
            signal.store(tally.field(double[].class, "signalLanes"), lane);
            noise.store(tally.field(double[].class, "noiseLanes"), lane);
            error.store(tally.field(double[].class, "errorLanes"), lane);
        }
    }
}
