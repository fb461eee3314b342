package dev.fewbits.internal.judge;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Rounding;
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
public record Replay(
        OperandAsRead a,
        OperandAsRead b,
        @Nullable NarrowSum narrowSum,
        boolean addsBias,
        boolean addsStart,
        Store store) {
    /**
     * How results reach the output.
     *
     * @param finish what is done to a result before its last rounding; it never decreases
     * @param rounding from f32 to what is stored; it never decreases
     * @param grid the coarsest type on the way
     * @param place the index in the output of the result with a given index
     * @param lost the indices in the output that hold a marker in place of a result
     */
    public record Store(
            Finish finish,
            DoubleUnaryOperator rounding,
            FloatFormat grid,
            LongUnaryOperator place,
            LongPredicate lost) {}

    public interface Finish {
        double of(int row, int column, double value);
    }

    public Replay withSides(OperandAsRead otherA, OperandAsRead otherB) {
        return new Replay(otherA, otherB, narrowSum, addsBias, addsStart, store);
    }

    public Replay withWalk(OperandAsRead.Walk walk) {
        return withSides(a.withWalk(walk), b.withWalk(walk));
    }

    public Replay withSum(NarrowSum sum) {
        return new Replay(a, b, sum, addsBias, addsStart, store);
    }

    public Replay adding(boolean bias, boolean start) {
        return new Replay(a, b, narrowSum, bias, start, store);
    }

    /** Rounds results to this type in place of the output's. */
    public Replay withRounding(FloatFormat format, Rounding mode) {
        return with(new Store(store.finish, Decoding.rounding(format, mode), format, store.place, store.lost));
    }

    /** Rounds results to this type on their way to the output's. */
    public Replay withRoundingThrough(FloatFormat format) {
        FloatFormat grid = format.mantissaBits() < store.grid.mantissaBits() ? format : store.grid;
        return with(new Store(
                store.finish,
                Decoding.rounding(format, Rounding.NEAREST_EVEN).andThen(store.rounding),
                grid,
                store.place,
                store.lost));
    }

    Replay withFinish(Finish finish) {
        return with(new Store(finish, store.rounding, store.grid, store.place, store.lost));
    }

    public Replay withPlaces(LongUnaryOperator place) {
        return with(new Store(store.finish, store.rounding, store.grid, place, store.lost));
    }

    public Replay losing(LongPredicate lost) {
        return with(new Store(store.finish, store.rounding, store.grid, store.place, store.lost.or(lost)));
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

    public double stored(int row, int column, double value) {
        return store.rounding.applyAsDouble(store.finish.of(row, column, value));
    }

    /** The distance between the results that can be stored, near a value. */
    double step(double value) {
        return Math.scalb(1.0, Math.max(Math.getExponent(value), store.grid.minExponent()) - store.grid.mantissaBits());
    }

    /** Whether some result up to {@code below} under the value, or {@code above} over it, is stored as {@code actual}. */
    public boolean admits(int row, int column, double actual, double value, double below, double above) {
        if (!Double.isFinite(value)) {
            return !Double.isFinite(actual);
        }
        if (actual == stored(row, column, value) || below == Double.POSITIVE_INFINITY) {
            return true;
        }
        // The last test fails for a value that lies between two that can be stored.
        return stored(row, column, value - below) <= actual
                && actual <= stored(row, column, value + above)
                && store.rounding.applyAsDouble(actual) == actual;
    }
}
