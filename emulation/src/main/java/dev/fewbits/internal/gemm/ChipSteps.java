package dev.fewbits.internal.gemm;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.chips.MatrixModel.Cut;
import dev.fewbits.chips.MatrixModel.Flush;
import dev.fewbits.chips.MatrixModel.Sum;
import java.util.Arrays;

/** The definition of a matrix model. Every intermediate value is exact in a double. An instance belongs to one thread. */
public final class ChipSteps {
    /** The exponent of a zero product, which plays no part in choosing a grid. */
    private static final int NONE = -900;

    private static final int QUIET = 0x400000;

    private final MatrixModel model;
    private final int minScaleExponent;
    private final int[] positions;
    private final double[] terms;
    private final int[] exponents;
    private boolean hasNanOperand;

    public ChipSteps(MatrixModel model, int minScaleExponent) {
        this.model = model;
        this.minScaleExponent = minScaleExponent;
        positions = model.positions();
        terms = new double[model.products()];
        exponents = new int[model.products()];
    }

    /** The accumulator after the products {@code from} (inclusive) to {@code to} (exclusive). */
    public float sum(Row a, Row b, int from, int to, float start) {
        boolean pairwise = model.sum() == Sum.PAIRWISE;
        float c = start;
        for (int span = from; span < to; span += positions.length) {
            c = pairwise ? flushed(c) + 0f : c;
            for (int first = 0; first < positions.length; first += terms.length) {
                load(a, b, span, first, to);
                float next = pairwise ? flushed(c + inPairs(0, terms.length)) : onGrid(flushed(c));
                c = Float.isNaN(next) ? Float.intBitsToFloat(nanBits(c)) : next;
            }
        }
        return c;
    }

    private void load(Row a, Row b, int span, int first, int to) {
        hasNanOperand = false;
        for (int i = 0; i < terms.length; i++) {
            int k = span + positions[first + i];
            double product = k < to ? input(a, k) * input(b, k) : 0;
            if (product == 0) {
                exponents[i] = NONE;
            } else if (model.sum() == Sum.BLOCKS) {
                exponents[i] =
                        exponent(a.blockScales[k], minScaleExponent) + exponent(b.blockScales[k], minScaleExponent);
            } else {
                exponents[i] = a.exponents[k] + b.exponents[k];
            }
            hasNanOperand |=
                    Double.isNaN(product) && (Double.isNaN(a.scaledValue(k)) || Double.isNaN(b.scaledValue(k)));
            boolean overflows = model.productsOverflow() && Math.abs(product) >= 0x1p128;
            terms[i] = overflows ? product * Double.POSITIVE_INFINITY : product;
        }
    }

    private double input(Row row, int k) {
        double value = row.scaledValue(k);
        if (model.flush() == Flush.NONE
                || !(Math.abs(value) < (model.flush() == Flush.ALL ? power(row.exponents[k]) : Float.MIN_NORMAL))) {
            return value;
        }
        return model.sum() == Sum.PAIRWISE ? 0 : value * 0;
    }

    private float flushed(float value) {
        return model.flush() != Flush.NONE && Math.abs(value) < Float.MIN_NORMAL ? value * 0 : value;
    }

    private float inPairs(int first, int count) {
        int half = count / 2;
        return flushed(count == 1 ? (float) terms[first] : inPairs(first, half) + inPairs(first + half, half));
    }

    private float onGrid(float c) {
        int top = top(0, terms.length);
        if (top == NONE && c == 0) {
            return 0;
        }
        int ofC = c == 0 ? model.lowestExponent() : exponent(c, Float.MIN_EXPONENT);
        int grid = Math.max(top - model.alignmentBits(), ofC - model.accumulatorBits());
        boolean dropped = model.drop().isPresent()
                && grid > Float.MIN_EXPONENT
                && Math.abs(c) < power(grid - model.drop().getAsInt());
        double sum = products(top, grid, c) + (dropped ? 0 : cut(c, grid, model.join()));
        if (model.sumBits().isPresent()) {
            sum = cut(sum, exponent(sum, Float.MIN_EXPONENT) - model.sumBits().getAsInt(), Cut.DOWN);
        }
        // A unit that flushes has no subnormals to round to.
        boolean flushes = model.flush() != Flush.NONE;
        int last = exponent(sum, flushes ? NONE : Float.MIN_EXPONENT) - model.resultBits();
        double rounded =
                model.roundsTowardZero() ? cut(sum, last, Cut.ZERO) : Math.rint(sum * power(-last)) * power(last);
        return flushes && Math.abs(rounded) < Float.MIN_NORMAL ? 0 : (float) rounded + 0f;
    }

    /** The sum of the step's products, as a multiple of 2^grid. */
    private double products(int top, int grid, float c) {
        if (model.sum() == Sum.DIRECT) {
            double sum = cutTerms(0, terms.length, grid);
            for (int i = 0; model.cut() == Cut.COMPLEMENT && i < terms.length; i++) {
                sum += Math.copySign(1, terms[i]) == Math.copySign(1, c) ? 0 : Math.copySign(power(grid), terms[i]);
            }
            return sum;
        }
        double sum = 0;
        for (int first = 0; first < terms.length; first += model.group()) {
            int end = first + model.group();
            double group = model.sum() == Sum.BLOCKS
                    ? Arrays.stream(terms, first, end).reduce(0, Double::sum)
                    : cutTerms(first, end, top(first, end) - model.groupBits());
            sum += cut(group, model.sum() == Sum.MERGED ? top - model.alignmentBits() : grid, model.join());
        }
        return cut(sum, grid, model.join());
    }

    private int top(int from, int to) {
        int top = NONE;
        for (int i = from; i < to; i++) {
            top = Math.max(top, exponents[i]);
        }
        return top;
    }

    private double cutTerms(int from, int to, int place) {
        double sum = 0;
        for (int i = from; i < to; i++) {
            sum += cut(terms[i], place, model.cut());
        }
        return sum;
    }

    /** A NaN operand outranks an invalid operation, and that a NaN in c. */
    private int nanBits(float c) {
        if (model.operandNanBits().isEmpty() || hasNanOperand) {
            return model.operandNanBits().orElse(model.nanBits());
        }
        boolean passesOn = Float.isNaN(c) && !Double.isNaN(Arrays.stream(terms).reduce(0, Double::sum));
        return passesOn ? Float.floatToRawIntBits(c) | QUIET : model.nanBits();
    }

    // NaN and infinity get an exponent that leaves them as they are and keeps every scaling finite.
    private static int exponent(double value, int lowest) {
        return Math.min(Math.max(Math.getExponent(value), lowest), 600);
    }

    private static double power(int exponent) {
        return Double.longBitsToDouble((long) (exponent + Double.MAX_EXPONENT) << 52);
    }

    /** Cuts to a multiple of 2^place. */
    private static double cut(double value, int place, Cut cut) {
        double units = value * power(-place);
        return (cut == Cut.DOWN ? Math.floor(units) : Math.copySign(Math.floor(Math.abs(units)), units)) * power(place);
    }
}
