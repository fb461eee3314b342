package dev.fewbits.internal.gemm;

import java.math.BigInteger;
import java.util.Arrays;

/** A sum of doubles without any rounding: a fixed-point number over their whole range, 32 bits to a limb. */
final class ExactSum {
    private static final int LOWEST_PLACE = -1074;

    private final long[] limbs = new long[68];
    private double nonFinite;

    void clear() {
        Arrays.fill(limbs, 0);
        nonFinite = 0;
    }

    /** Adds a product that neither overflows nor underflows. */
    void addProduct(double a, double b) {
        double product = a * b;
        add(product);
        if (Double.isFinite(product)) {
            add(Math.fma(a, b, -product));
        }
    }

    /** Up to 2^30 values can be added. */
    void add(double value) {
        if (value == 0) {
            return;
        }
        if (!Double.isFinite(value)) {
            nonFinite += value;
            return;
        }
        long bits = Double.doubleToRawLongBits(value);
        int field = (int) (bits >>> 52) & 0x7FF;
        long significand = (bits & ((1L << 52) - 1)) | (field == 0 ? 0 : 1L << 52);
        int place = Math.max(field - 1, 0);
        long sign = value < 0 ? -1 : 1;
        long upper = significand >>> (32 - place % 32);
        limbs[place / 32] += sign * ((significand << (place % 32)) & 0xFFFFFFFFL);
        limbs[place / 32 + 1] += sign * (upper & 0xFFFFFFFFL);
        limbs[place / 32 + 2] += sign * (upper >>> 32);
    }

    /**
     * The sum cut to 53 bits, with the last one set if anything was lost. Rounding that to a narrower format gives what
     * rounding the sum itself would. An exact zero is +0.
     */
    double roundedToOdd() {
        if (nonFinite != 0) {
            return nonFinite;
        }
        int lowest = 0;
        while (lowest < limbs.length && limbs[lowest] == 0) {
            lowest++;
        }
        BigInteger total = BigInteger.ZERO;
        for (int limb = limbs.length - 1; limb >= lowest; limb--) {
            total = total.shiftLeft(32).add(BigInteger.valueOf(limbs[limb]));
        }
        BigInteger magnitude = total.abs();
        int dropped = Math.max(magnitude.bitLength() - 53, 0);
        long kept = magnitude.shiftRight(dropped).longValue()
                | (dropped > 0 && magnitude.getLowestSetBit() < dropped ? 1 : 0);
        return Math.scalb((double) (total.signum() * kept), LOWEST_PLACE + 32 * lowest + dropped);
    }
}
