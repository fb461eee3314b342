package dev.fewbits.internal.vector;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.ScaleRule.ZeroPoint;

/** Multiplies a few decoded rows by as many rows of packed codes as a vector has lanes, and decodes those in registers. */
interface PackedDots {
    Specializer<Plan, PackedDots> LOOPS = new Specializer<>(PackedDots.class, PackedDotsLoop.class);

    /** The most decoded rows: each has an accumulator. */
    int MOST_ROWS = 8;

    record Plan(Format format, ZeroPoint zeroPoint, int rows) {}

    /**
     * Adds the products of some 32-bit words of codes to {@code sums}, which has a vector for each decoded row.
     *
     * @param words a vector for each word of the rows
     * @param scales a vector for each block, as is {@code zeros}
     * @param values the decoded rows' values, for each k in turn
     */
    void add(int[] words, int count, int wordsPerBlock, float[] scales, float[] zeros, float[] values, float[] sums);

    static boolean handles(Format format) {
        return format instanceof IntFormat && (format.bits() == 4 || format.bits() == 8);
    }
}
