package dev.fewbits.noise;

import java.util.function.DoubleUnaryOperator;
import org.apache.commons.math3.optim.MaxEval;
import org.apache.commons.math3.optim.nonlinear.scalar.GoalType;
import org.apache.commons.math3.optim.univariate.BrentOptimizer;
import org.apache.commons.math3.optim.univariate.SearchInterval;
import org.apache.commons.math3.optim.univariate.UnivariateObjectiveFunction;

/** Brent's method for a maximum. */
final class Peak {
    private Peak() {}

    /** Where a function with one hill in the interval is highest, to about 0.001. */
    static double between(DoubleUnaryOperator function, double from, double to) {
        return new BrentOptimizer(1e-6, 1e-3)
                .optimize(
                        new UnivariateObjectiveFunction(function::applyAsDouble),
                        new SearchInterval(from, to),
                        GoalType.MAXIMIZE,
                        MaxEval.unlimited())
                .getPoint();
    }
}
