package dev.fewbits.internal.vector;

/**
 * Hurries one loop to the optimizing compiler. Until it is compiled, a SIMD loop is a hundred times slower, and the Vector
 * API's fallback code fills the compiler's queue ahead of it. The JIT goes by the number of calls, so a loop that has been
 * given real work is also called on nothing, many times.
 */
final class WarmUp {
    private static final int REAL_WORK = 4096;
    private static final int EMPTY_CALLS = 4000;

    // Threads race for these, which only moves the ends of the warm-up.
    private int work;
    private int rounds = 100;

    /** How many empty calls to make beside one on so many elements. */
    int emptyCalls(int count) {
        if (rounds <= 0) {
            return 0;
        }
        work += count;
        if (work < REAL_WORK) {
            return 0;
        }
        rounds--;
        return EMPTY_CALLS;
    }
}
