package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;
import static dev.fewbits.internal.vector.Lanes.MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.fewbits.internal.cpu.BandScales;
import java.util.stream.IntStream;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * {@link Blocks}' work for runs that are a small power of two long. Reducing each run by itself would cost more than
 * encoding it, so neighbours are folded together across whole vectors, halving the runs each time.
 */
final class ShortBlocks {
    private static final int[] LANE_NUMBERS = IntStream.range(0, COUNT).toArray();

    private ShortBlocks() {}

    static boolean scans(int run, int runs) {
        // Only AVX-512 picks from two vectors in one instruction.
        int longest = Lanes.BITS == 512 ? 2 * COUNT : COUNT / 2;
        return Integer.bitCount(run) == 1 && run <= longest && runs >= COUNT;
    }

    static boolean spreads(int run) {
        return Integer.bitCount(run) == 1 && run < COUNT;
    }

    /** Widens the ranges of the blocks from {@code block} on. */
    static void scan(
            float[] values, int start, int run, int runs, boolean signed, BandScales band, int block, int[] scratch) {
        if (!signed && run == 2 * COUNT) {
            largerMagnitudes(values, start, runs, scratch);
            foldInto(scratch, COUNT, runs, 0, band.high, block);
            return;
        }
        keys(values, start, run * runs, signed ? -1 : MAGNITUDE, 0, scratch);
        foldInto(scratch, run, runs, 0, band.high, block);
        if (signed) {
            // Flipping every bit reverses the order.
            keys(values, start, run * runs, -1, -1, scratch);
            foldInto(scratch, run, runs, -1, band.low, block);
        }
    }

    private static void largerMagnitudes(float[] values, int start, int pairs, int[] keys) {
        for (int i = 0; i < pairs * COUNT; i += COUNT) {
            IntVector first =
                    FloatVector.fromArray(FLOATS, values, start + 2 * i).reinterpretAsInts();
            IntVector second =
                    FloatVector.fromArray(FLOATS, values, start + 2 * i + COUNT).reinterpretAsInts();
            first.and(MAGNITUDE).max(second.and(MAGNITUDE)).intoArray(keys, i);
        }
    }

    private static void keys(float[] values, int start, int count, int mask, int flip, int[] keys) {
        for (int i = 0; i < count; i += COUNT) {
            IntVector bits = FloatVector.fromArray(FLOATS, values, start + i)
                    .reinterpretAsInts()
                    .and(mask);
            bits.lanewise(XOR, bits.lanewise(ASHR, 31).and(MAGNITUDE))
                    .lanewise(XOR, flip)
                    .intoArray(keys, i);
        }
    }

    private static void foldInto(int[] keys, int run, int runs, int flip, int[] ends, int block) {
        for (int left = run / 2; left > 0; left /= 2) {
            keepLargerNeighbours(keys, left * runs);
        }
        IntVector.broadcast(INTS, Integer.MIN_VALUE).intoArray(keys, runs);
        for (int i = 0; i < runs; i += COUNT) {
            IntVector.fromArray(INTS, ends, block + i)
                    .lanewise(XOR, flip)
                    .max(IntVector.fromArray(INTS, keys, i))
                    .lanewise(XOR, flip)
                    .intoArray(ends, block + i);
        }
    }

    private static void keepLargerNeighbours(int[] keys, int pairs) {
        IntVector evens = IntVector.fromArray(INTS, LANE_NUMBERS, 0).mul(2);
        IntVector odds = evens.add(1);
        for (int i = 0; i < pairs; i += COUNT) {
            IntVector first = IntVector.fromArray(INTS, keys, 2 * i);
            IntVector second = IntVector.fromArray(INTS, keys, 2 * i + COUNT);
            evens.selectFrom(first, second).max(odds.selectFrom(first, second)).intoArray(keys, i);
        }
    }

    /** Repeats each block's number {@code run} times, to the end of the last vector. */
    static void spread(float[] perBlock, int block, float[] target, int start, int run, int runs) {
        int shift = Integer.numberOfTrailingZeros(run);
        IntVector places = IntVector.fromArray(INTS, LANE_NUMBERS, 0).lanewise(ASHR, shift);
        for (int i = 0; i < run * runs; i += COUNT) {
            places.selectFrom(FloatVector.fromArray(FLOATS, perBlock, block + (i >> shift))
                            .reinterpretAsInts())
                    .reinterpretAsFloats()
                    .intoArray(target, start + i);
        }
    }
}
