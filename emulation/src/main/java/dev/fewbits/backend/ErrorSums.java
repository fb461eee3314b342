package dev.fewbits.backend;

/**
 * Raw totals of error = test − reference, summed in double. The Java backends sum in an order that depends on the
 * shape and the scheme alone; another backend may sum in its own, so only the three sums may differ, by rounding.
 *
 * <p>A pair with a NaN or an infinity stays out of the sums. It agrees if both sides are NaN or the same infinity.
 *
 * @param count the elements compared
 * @param signal the sum of reference²
 * @param noise the sum of error²
 * @param error the sum of the errors, with their signs
 * @param maxAbsError the largest |error| among finite pairs
 * @param maxErrorIndex the first row-major index with that error, or −1 if it is zero
 * @param mismatches the pairs that differ in value; the two zeros are equal
 * @param nonFiniteMismatches those of them with a NaN or an infinity
 * @param flushed the non-zero references whose test value is zero
 * @param clipped for a {@link Measure}, the elements that lay more than half a step beyond the range; otherwise 0
 */
public record ErrorSums(
        long count,
        double signal,
        double noise,
        double error,
        double maxAbsError,
        long maxErrorIndex,
        long mismatches,
        long nonFiniteMismatches,
        long flushed,
        long clipped) {
    /** The sums over no elements. */
    public static final ErrorSums NONE = new ErrorSums(0, 0, 0, 0, 0, -1, 0, 0, 0, 0);

    /** Adds the sums over other elements, whose indices count from {@code offset}. */
    public ErrorSums plus(ErrorSums other, long offset) {
        long otherIndex = other.maxErrorIndex + offset;
        boolean otherIsWorse = other.maxAbsError > maxAbsError
                || (other.maxAbsError == maxAbsError && other.maxErrorIndex >= 0 && otherIndex < maxErrorIndex);
        return new ErrorSums(
                count + other.count,
                signal + other.signal,
                noise + other.noise,
                error + other.error,
                otherIsWorse ? other.maxAbsError : maxAbsError,
                otherIsWorse ? otherIndex : maxErrorIndex,
                mismatches + other.mismatches,
                nonFiniteMismatches + other.nonFiniteMismatches,
                flushed + other.flushed,
                clipped + other.clipped);
    }
}
