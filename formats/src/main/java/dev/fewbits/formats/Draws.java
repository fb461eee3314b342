package dev.fewbits.formats;

/**
 * The random numbers of stochastic rounding: multiples of 2<sup>-24</sup> in [0, 1) that depend on a seed and an
 * element's row-major index alone, so that every thread count, vector width and device draws the same ones.
 */
public final class Draws {
    private Draws() {}

    /** The draw of one element. */
    public static float at(long seed, long index) {
        return draw(key(seed, index), (int) index);
    }

    /** What all draws of 2^32 elements share, which leaves only 32-bit work for the lanes of SIMD units and GPUs. */
    public static long key(long seed, long index) {
        return mix(mix(seed + 0x9E3779B97F4A7C15L) + (index >>> 32));
    }

    private static float draw(long key, int lowIndex) {
        return (mix(mix(lowIndex + (int) key) ^ (int) (key >>> 32)) >>> 8) * 0x1p-24f;
    }

    // SplitMix64's finalizer.
    private static long mix(long bits) {
        long x = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
        x = (x ^ (x >>> 27)) * 0x94D049BB133111EBL;
        return x ^ (x >>> 31);
    }

    // MurmurHash3's 32-bit finalizer.
    private static int mix(int bits) {
        int x = (bits ^ (bits >>> 16)) * 0x85EBCA6B;
        x = (x ^ (x >>> 13)) * 0xC2B2AE35;
        return x ^ (x >>> 16);
    }
}
