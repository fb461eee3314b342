package dev.fewbits.sqnr;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How far test values lie from reference values. Statistics of pieces merge into those of the whole, so data of any
 * size can be streamed: start from {@link #EMPTY} and {@link #merge} each piece.
 *
 * <p>Squares are summed in double, which holds those of every f32. The squares of f64 values beyond about
 * 10<sup>±150</sup> overflow or vanish.
 */
public final class ErrorStats {
    /** The statistics of no elements. */
    public static final ErrorStats EMPTY = new ErrorStats(ErrorSums.NONE);

    private final ErrorSums sums;

    private ErrorStats(ErrorSums sums) {
        this.sums = sums;
    }

    /** From the sums that any backend gives. */
    public static ErrorStats of(ErrorSums sums) {
        return new ErrorStats(sums);
    }

    /** Between the exact values of two tensors of one shape. */
    public static ErrorStats between(Tensor reference, Tensor test) {
        return of(Backends.java().run(new Compare(reference, test)));
    }

    /** Against a quantized tensor's f32 values, without a dequantized copy. */
    public static ErrorStats between(Tensor reference, QuantizedTensor test) {
        return of(Backends.java().run(new CompareQuantized(reference, test)));
    }

    /** The statistics of these elements followed by those of {@code next}. */
    public ErrorStats merge(ErrorStats next) {
        return of(sums.plus(next.sums, sums.count()));
    }

    /**
     * 20·log10(‖reference‖ / ‖error‖). It is +∞ when there is no error, even with no signal; −∞ for error without
     * signal; and NaN if a NaN or an infinity on one side is not matched on the other. Matched ones are left out.
     */
    public double sqnrDb() {
        if (sums.nonFiniteMismatches() > 0) {
            return Double.NaN;
        }
        if (sums.mismatches() == 0) {
            return Double.POSITIVE_INFINITY;
        }
        return 10 * (StrictMath.log10(sums.signal()) - StrictMath.log10(sums.noise()));
    }

    public long count() {
        return sums.count();
    }

    /** The elements that differ in value. The two zeros are equal, and so are any two NaNs. */
    public long mismatches() {
        return sums.mismatches();
    }

    /** The mismatches with a NaN or an infinity on either side, which the other figures leave out. */
    public long nonFiniteMismatches() {
        return sums.nonFiniteMismatches();
    }

    /** The largest |test − reference| among finite pairs. */
    public double maxAbsError() {
        return sums.maxAbsError();
    }

    /** The first row-major index with the largest error, or −1 if there is no error. */
    public long maxErrorIndex() {
        return sums.maxErrorIndex();
    }

    /** The mean of test − reference. */
    public double bias() {
        return perElement(sums.error());
    }

    public double meanSquaredError() {
        return perElement(sums.noise());
    }

    /** The share of all elements that were not zero and became zero. */
    public double flushedShare() {
        return perElement((double) sums.flushed());
    }

    /**
     * The share of all elements that lay more than half a step beyond the scaled range. Only a {@link Sweep} sees
     * clipping happen; a comparison after the fact gives 0.
     */
    public double clippedShare() {
        return perElement((double) sums.clipped());
    }

    private double perElement(double total) {
        return sums.count() == 0 ? 0 : total / (double) sums.count();
    }

    /** The raw totals. */
    public ErrorSums sums() {
        return sums;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ErrorStats that && sums.equals(that.sums);
    }

    @Override
    public int hashCode() {
        return sums.hashCode();
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "%.2f dB over %d elements, largest error %s at index %d",
                sqnrDb(),
                count(),
                maxAbsError(),
                maxErrorIndex());
    }
}
