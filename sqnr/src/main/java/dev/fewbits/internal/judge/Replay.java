package dev.fewbits.internal.judge;

import java.util.function.DoubleUnaryOperator;
import java.util.function.LongPredicate;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An account of what a GEMM kernel did: the right one, or that with faults.
 *
 * @param narrowSum how it added, if more coarsely than any correct kernel
 * @param addsBias whether it added the bias, where there is one
 * @param addsStart likewise for the starting accumulator
 */
public record Replay(Side a, Side b, @Nullable NarrowSum narrowSum, boolean addsBias, boolean addsStart, Store store) {
    /**
     * How results reach the output.
     *
     * @param rounding from f32 to what is stored; it never decreases
     * @param place the index in the output of the result with a given index
     * @param lost the indices in the output that hold a marker in place of a result
     */
    public record Store(DoubleUnaryOperator rounding, LongUnaryOperator place, LongPredicate lost) {}

    public Replay withSides(Side otherA, Side otherB) {
        return new Replay(otherA, otherB, narrowSum, addsBias, addsStart, store);
    }

    public Replay withWalk(Side.Walk walk) {
        return withSides(a.withWalk(walk), b.withWalk(walk));
    }

    public Replay withSum(NarrowSum sum) {
        return new Replay(a, b, sum, addsBias, addsStart, store);
    }

    public Replay adding(boolean bias, boolean start) {
        return new Replay(a, b, narrowSum, bias, start, store);
    }

    public Replay withRounding(DoubleUnaryOperator rounding) {
        return with(new Store(rounding, store.place, store.lost));
    }

    public Replay withPlaces(LongUnaryOperator place) {
        return with(new Store(store.rounding, place, store.lost));
    }

    public Replay losing(LongPredicate lost) {
        return with(new Store(store.rounding, store.place, store.lost.or(lost)));
    }

    private Replay with(Store other) {
        return new Replay(a, b, narrowSum, addsBias, addsStart, other);
    }

    public long place(int row, int column) {
        return store.place.applyAsLong((long) row * b.rows() + column);
    }

    /** Whether this account says what the result's place in the output must hold. */
    public boolean predicts(int row, int column) {
        return row < a.knownRows() && column < b.knownRows() && !store.lost.test(place(row, column));
    }

    public double stored(double value) {
        return store.rounding.applyAsDouble(value);
    }

    /** Whether some value within {@code error} of {@code value} is stored as {@code actual}. */
    public boolean admits(double actual, double value, double error) {
        if (!Double.isFinite(value)) {
            return !Double.isFinite(actual);
        }
        if (actual == stored(value) || error == Double.POSITIVE_INFINITY) {
            return true;
        }
        // The last test fails for a value that lies between two that can be stored.
        return stored(value - error) <= actual && actual <= stored(value + error) && stored(actual) == actual;
    }
}
