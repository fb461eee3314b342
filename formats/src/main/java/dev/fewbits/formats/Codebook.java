package dev.fewbits.formats;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A table of 2 to 256 f32 values, whose codes are their positions in it. A value is encoded as the nearest entry: the
 * boundary between two neighbours is their midpoint rounded to f32, and belongs to the lower one. Codes past the end of
 * the table decode to NaN.
 */
public final class Codebook implements Format {
    private static final int MOST_VALUES = 256;

    private final float[] values;
    private final int[] ascendingCodes;
    private final float[] boundaries;

    private Codebook(float[] values) {
        this.values = values;
        float[] ascending = values.clone();
        Arrays.sort(ascending);
        boundaries = new float[values.length - 1];
        for (int rank = 0; rank < boundaries.length; rank++) {
            float lower = ascending[rank];
            float upper = ascending[rank + 1];
            if (lower == upper) {
                throw new BadInputException("a codebook holds each value once, but has " + upper + " twice");
            }
            boundaries[rank] = Math.min((float) (((double) lower + upper) / 2), Math.nextDown(upper));
        }
        ascendingCodes = new int[values.length];
        for (int code = 0; code < values.length; code++) {
            ascendingCodes[Arrays.binarySearch(ascending, values[code])] = code;
        }
    }

    /**
     * Defines a format, whose name is such as {@code codebook:-1:0:0.5:1}. The values may come in any order.
     *
     * @throws BadInputException unless there are 2 to 256 different finite values
     */
    public static Codebook of(float... values) {
        if (values.length < 2 || values.length > MOST_VALUES) {
            throw new BadInputException("a codebook has 2 to " + MOST_VALUES + " values, not " + values.length);
        }
        float[] table = new float[values.length];
        for (int code = 0; code < table.length; code++) {
            if (!Float.isFinite(values[code])) {
                throw new BadInputException("a codebook's values are finite in f32, unlike " + values[code]);
            }
            table[code] = values[code] + 0f;
        }
        return new Codebook(table);
    }

    /** The value of each code in turn. */
    public float[] values() {
        return values.clone();
    }

    /** The codes from the lowest value to the highest. */
    public int[] ascendingCodes() {
        return ascendingCodes.clone();
    }

    /** The largest number that still gets each of {@link #ascendingCodes()} but the last. */
    public float[] boundaries() {
        return boundaries.clone();
    }

    @Override
    public String name() {
        return FormatNames.of(this);
    }

    @Override
    public int bits() {
        return Integer.SIZE - Integer.numberOfLeadingZeros(values.length - 1);
    }

    @Override
    public double max() {
        return values[ascendingCodes[values.length - 1]];
    }

    @Override
    public double min() {
        return values[ascendingCodes[0]];
    }

    /** The smallest magnitude other than zero, whatever its sign. */
    @Override
    public double minPositive() {
        float smallest = Float.MAX_VALUE;
        for (float value : values) {
            smallest = value == 0 ? smallest : Math.min(smallest, Math.abs(value));
        }
        return smallest;
    }

    @Override
    public boolean fitsF32() {
        return true;
    }

    @Override
    public double decode(long code) {
        Codes.requireFits(this, code);
        return code < values.length ? values[(int) code] : Double.NaN;
    }

    /** {@inheritDoc} A table has no even entries, so under {@link Rounding#NEAREST_EVEN} a tie goes to the lower one. */
    @Override
    public long encode(double value, Rounding rounding, Overflow overflow, double draw) {
        boolean overflows =
                overflow == Overflow.NON_FINITE && (value < min() || value > max()) && !rounding.truncates(value < 0);
        if (Double.isNaN(value) || overflows || (Double.isInfinite(value) && overflow != Overflow.SATURATE)) {
            throw Codes.noNonFiniteCode(this, value);
        }
        int rank = 0;
        for (int step = 1 << (bits() - 1); step > 0; step /= 2) {
            if (rank + step < values.length && value > boundaries[rank + step - 1]) {
                rank += step;
            }
        }
        boolean isBetween = value > min() && value < max() && value != values[ascendingCodes[rank]];
        if (rounding == Rounding.NEAREST_EVEN || !isBetween) {
            return ascendingCodes[rank];
        }
        int lower = value < values[ascendingCodes[rank]] ? rank - 1 : rank;
        int inner = ascendingCodes[value < 0 ? lower + 1 : lower];
        int outer = ascendingCodes[value < 0 ? lower : lower + 1];
        double fraction = (value - values[inner]) / ((double) values[outer] - values[inner]);
        return rounding.stepsAway(Math.max(fraction, Double.MIN_VALUE), false, value < 0, draw) ? outer : inner;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Codebook that && Arrays.equals(values, that.values);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }

    @Override
    public String toString() {
        return name();
    }
}
