package dev.fewbits.internal.vector;

/**
 * Hurries one loop to the optimizing compiler. Until it is compiled, a SIMD loop is a hundred times slower, and the Vector
 * API's fallback code fills the compiler's queue ahead of it. The JIT goes by the number of calls, so a loop that has been
 * given real work is also called on nothing, many times.
 */
final class WarmUp {
    private static final int SMALLEST_REAL_WORK = 1024;
    private static final int EMPTY_CALLS = 4000;

    // Threads race for this, which only moves the end of the warm-up.
    private int rounds = 100;

    /** How many empty calls to make beside one on so many elements. */
    int emptyCalls(int count) {
        if (rounds <= 0 || count < SMALLEST_REAL_WORK) {
            return 0;
        }
        rounds--;
        return EMPTY_CALLS;
    }
}
