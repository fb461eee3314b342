package dev.fewbits.internal.gemm;

import dev.fewbits.chips.MatrixModel;

/** The definition of the chips' matrix units. Every intermediate value is exact in a double. */
final class ChipSteps {
    private static final int GROUP = 16;

    private final MatrixModel model;
    private final int minScaleExponent;
    private final double[] terms;
    private final int[] exponents;

    ChipSteps(MatrixModel model, int minScaleExponent) {
        this.model = model;
        this.minScaleExponent = minScaleExponent;
        terms = new double[model.products()];
        exponents = new int[model.products()];
    }

    float sum(Row a, Row b, int from, int to, float start) {
        float c = start;
        for (int k = from; k < to; k += model.products()) {
            int end = Math.min(k + model.products(), to);
            c = switch (model.step()) {
                case TRUNCATE -> truncate(products(a, b, k, end), c);
                case TRUNCATE_GROUPS -> truncate(groups(a, b, k, end), c);
                case FLOOR -> floor(products(a, b, k, end), 1, c);
                case FLOOR_EVEN_ODD -> floor(products(a, b, k, end), 2, c);
            };
        }
        return c;
    }

    /** Fills in a step's terms and returns their number. A zero plays no part in choosing an exponent. */
    private int products(Row a, Row b, int from, int to) {
        for (int k = from; k < to; k++) {
            terms[k - from] = a.scaledValue(k) * b.scaledValue(k);
            exponents[k - from] = terms[k - from] == 0 ? model.lowestExponent() : a.exponents[k] + b.exponents[k];
        }
        return to - from;
    }

    private int groups(Row a, Row b, int from, int to) {
        int count = 0;
        for (int first = from; first < to; first += GROUP, count++) {
            terms[count] = 0;
            exponents[count] = model.lowestExponent();
            for (int k = first; k < Math.min(first + GROUP, to); k++) {
                double product = a.scaledValue(k) * b.scaledValue(k);
                terms[count] += product;
                if (product != 0) {
                    exponents[count] =
                            exponent(a.blockScales[k], minScaleExponent) + exponent(b.blockScales[k], minScaleExponent);
                }
            }
        }
        return count;
    }

    private float truncate(int count, float c) {
        int top = Math.max(topExponent(0, 1, count), c == 0 ? model.lowestExponent() : exponent(c));
        double sum = alignedSum(0, 1, count, top) + towardZero(c, top - model.alignmentBits());
        return (float) towardZero(sum, exponent(sum) - model.resultBits()) + 0f;
    }

    /** @param chains 2 if even and odd products are summed apart */
    private float floor(int count, int chains, float c) {
        for (int i = 0; i < count; i++) {
            terms[i] = Math.abs(terms[i]) >= 0x1p128 ? terms[i] * Double.POSITIVE_INFINITY : terms[i];
        }
        int bits = model.alignmentBits();
        int top = topExponent(0, 1, count);
        double products = 0;
        for (int chain = 0; chain < chains; chain++) {
            products += down(alignedSum(chain, chains, count, topExponent(chain, chains, count)), top - bits);
        }
        int joint = Math.max(top, exponent(c));
        boolean dropped = chains == 2 && Float.isFinite(c) && exponent(c) < joint - bits - 1;
        double sum = down(products, joint - 32) + (dropped ? 0 : down(c, joint - bits));
        return (float) down(sum, exponent(sum) - 31) + 0f;
    }

    private int topExponent(int first, int stride, int count) {
        int top = model.lowestExponent();
        for (int i = first; i < count; i += stride) {
            top = Math.max(top, exponents[i]);
        }
        return top;
    }

    private double alignedSum(int first, int stride, int count, int top) {
        double units = 0;
        double perUnit = Math.scalb(1.0, model.alignmentBits() - Math.max(top, -900));
        for (int i = first; i < count; i += stride) {
            units += truncated(terms[i] * perUnit);
        }
        return units / perUnit;
    }

    private static int exponent(double value) {
        return exponent(value, Float.MIN_EXPONENT);
    }

    // NaN and infinity get an exponent that leaves them as they are and keeps every scaling finite.
    private static int exponent(double value, int lowest) {
        return Math.clamp(Math.getExponent(value), lowest, 600);
    }

    private static double truncated(double value) {
        return value < 0 ? Math.ceil(value) : Math.floor(value);
    }

    /** Cuts toward zero to a multiple of 2^place. */
    private static double towardZero(double value, int place) {
        return Math.scalb(truncated(Math.scalb(value, -place)), place);
    }

    /** Cuts toward −∞ to a multiple of 2^place. */
    private static double down(double value, int place) {
        return Math.scalb(Math.floor(Math.scalb(value, -place)), place);
    }
}
