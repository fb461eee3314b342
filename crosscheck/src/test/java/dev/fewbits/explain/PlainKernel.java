package dev.fewbits.explain;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** A GEMM in three plain loops, with places to plant faults. It shares nothing with the diagnosis. */
final class PlainKernel {
    final Gemm gemm;
    final PlainOperand a;
    final PlainOperand b;
    final int m;
    final int n;
    final int k;
    final Format type;
    final Random random;
    final List<Consumer<float[]>> afterwards = new ArrayList<>();
    int[] steps;
    int tile = 32;
    boolean addsBias = true;
    DoubleUnaryOperator eachTile = value -> value;
    DoubleUnaryOperator eachTotal = value -> value;
    DoubleUnaryOperator beforeStore = value -> value;
    Rounding rounding = Rounding.NEAREST_EVEN;

    PlainKernel(Gemm gemm, Format type, Random random) {
        this.gemm = gemm;
        this.type = type;
        this.random = random;
        a = new PlainOperand(gemm.a());
        b = new PlainOperand(gemm.b());
        m = a.rows;
        n = b.rows;
        k = a.k;
        steps = IntStream.range(0, k).toArray();
    }

    /** @param schemes A's and B's with a blank between them, or one for both */
    static PlainKernel of(String schemes, int m, int n, int k, Format type, long seed) {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        String[] kinds = schemes.split(" ", -1);
        Gemm gemm = Gemm.of(
                PlainOperand.gaussian(kinds[0], m, k, random),
                PlainOperand.gaussian(kinds[kinds.length - 1], n, k, random));
        return new PlainKernel(gemm, type, random);
    }

    static double round(Format format, Rounding mode, double value) {
        return format.decode(format.encode(value, mode, Overflow.NON_FINITE));
    }

    private float[][] rows(PlainOperand operand) {
        float[][] rows = new float[operand.rows][steps.length];
        for (int row = 0; row < rows.length; row++) {
            for (int i = 0; i < steps.length; i++) {
                rows[row][i] = operand.value(row, steps[i]);
            }
        }
        return rows;
    }

    Tensor run() {
        float[][] left = rows(a);
        float[][] right = rows(b);
        float[] out = new float[m * n];
        for (int i = 0; i < out.length; i++) {
            float total = 0;
            for (int from = 0; from < steps.length; from += tile) {
                float sum = 0;
                for (int step = Math.min(from + tile, steps.length) - 1; step >= from; step--) {
                    sum += left[i / n][step] * right[i % n][step];
                }
                total = (float) eachTotal.applyAsDouble(total + (float) eachTile.applyAsDouble(sum));
            }
            total += addsBias && gemm.bias().isPresent()
                    ? (float) gemm.bias().get().get(i % n)
                    : 0;
            out[i] = (float) round(type, rounding, beforeStore.applyAsDouble(total));
        }
        afterwards.forEach(change -> change.accept(out));
        int[] codes = IntStream.range(0, out.length)
                .map(i -> (int) type.encode(out[i], Rounding.NEAREST_EVEN, Overflow.NON_FINITE))
                .toArray();
        return Tensor.ofCodes(type, codes, m, n);
    }

    /** Whether some element is clearly beyond (K + 10) f32 roundings of the sum of magnitudes, and one to its type. */
    boolean isBeyondTheBound(Tensor output) {
        PlainKernel sound = new PlainKernel(gemm, type, random);
        float[][] left = sound.rows(sound.a);
        float[][] right = sound.rows(sound.b);
        for (int i = 0; i < m * n; i++) {
            double exact = gemm.bias().isPresent() ? gemm.bias().get().get(i % n) : 0;
            double magnitudes = Math.abs(exact);
            for (int step = 0; step < k; step++) {
                exact += (double) left[i / n][step] * right[i % n][step];
                magnitudes += Math.abs((double) left[i / n][step] * right[i % n][step]);
            }
            double error = (k + 12) * 0x1p-24 * magnitudes * 1.01;
            double actual = output.get(i);
            if (!(actual >= round(type, Rounding.NEAREST_EVEN, exact - error)
                    && actual <= round(type, Rounding.NEAREST_EVEN, exact + error))) {
                return true;
            }
        }
        return false;
    }

    int oneOf(int... choices) {
        return choices[random.nextInt(choices.length)];
    }

    Format otherHalf() {
        return type.equals(Formats.BF16) || (type.equals(Formats.F32) && random.nextBoolean())
                ? Formats.F16
                : Formats.BF16;
    }
}
