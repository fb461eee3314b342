package dev.fewbits.internal.judge;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Summing in a type narrower than f32. Each slice of K is summed in f32 in an unknown order, so the replay carries the
 * lowest and the highest value that the total can have; rounding brings the two together again at most steps.
 *
 * @param slice the products between two roundings
 * @param unscaled whether the scales are applied only to the total
 */
public record NarrowSum(FloatFormat format, Rounding mode, int slice, Joining joining, boolean unscaled) {
    private static final int BAD_ELEMENTS_TRIED = 48;
    private static final int SHORT_SLICE = 64;

    /** What is rounded, and in which order the slices' sums are added. */
    public enum Joining {
        TOTAL("the total is rounded to %s after every %s"),
        PARTS("the sum of every %2$s is rounded to %1$s before it is added in f32"),
        ASCENDING("the sums of every %2$s are rounded to %1$s and added in it"),
        DESCENDING("the sums of every %2$s are rounded to %1$s and added in it, the last first"),
        PAIRWISE("the sums of every %2$s are rounded to %1$s and added in it, in pairs"),
        ANY_ORDER("the sums of every %2$s are rounded to %1$s and added in it, in a varying order");

        private final String words;

        Joining(String words) {
            this.words = words;
        }
    }

    private record Range(double low, double high) {
        static final Range ZERO = new Range(0, 0);

        /** The sum in f32. */
        Range plus(Range other) {
            return new Range((float) (low + other.low), (float) (high + other.high));
        }

        Range rounded(DoubleUnaryOperator rounding) {
            double newLow = rounding.applyAsDouble(low);
            return new Range(newLow, high == low ? newLow : rounding.applyAsDouble(high));
        }
    }

    public String describe() {
        String type = format.bits() == Short.SIZE && (format.equals(Formats.F16) || format.equals(Formats.BF16))
                ? format.name()
                : format.mantissaBits() + " fraction bits";
        return joining.words.formatted(
                type + (mode == Rounding.TOWARD_ZERO ? ", toward zero," : ""),
                slice == 1 ? "product" : slice + " products");
    }

    public boolean admitsAll(Dump dump, Replay replay, Patch patch) {
        float[][] columns =
                IntStream.of(patch.columns()).mapToObj(replay.b()::values).toArray(float[][]::new);
        for (int row : patch.rows()) {
            float[] a = replay.a().values(row);
            for (int j = 0; j < columns.length; j++) {
                int column = patch.columns()[j];
                if (replay.predicts(row, column) && !admits(dump, replay, a, columns[j], row, column)) {
                    return false;
                }
            }
        }
        return true;
    }

    /**
     * Whether this account excludes the right value of most elements that differ from it. Over many short slices its
     * range can grow so wide that it admits any small error, and then a fit says nothing.
     */
    public boolean tellsApart(Dump dump, Replay replay, Windows right) {
        boolean subtle = right.admitAll();
        int[] bad = IntStream.range(0, right.patch.size())
                .filter(i -> subtle ? right.actual(i) != right.stored(i) : right.rejects(i))
                .limit(BAD_ELEMENTS_TRIED)
                .toArray();
        long excluded = IntStream.of(bad)
                .filter(i -> {
                    int row = right.patch.row(i);
                    int column = right.patch.column(i);
                    return !gives(
                            right.stored(i),
                            dump,
                            replay,
                            replay.a().values(row),
                            replay.b().values(column),
                            row,
                            column);
                })
                .count();
        return 2 * excluded >= bad.length;
    }

    public boolean admits(Dump dump, Replay replay, float[] a, float[] b, int row, int column) {
        return gives(dump.actual(replay, row, column), dump, replay, a, b, row, column);
    }

    private boolean gives(double actual, Dump dump, Replay replay, float[] a, float[] b, int row, int column) {
        double scale =
                unscaled ? (double) replay.a().firstScale(row) * replay.b().firstScale(column) : 1;
        DoubleUnaryOperator rounding = Decoding.rounding(format, mode);
        Range[] parts = parts(a, b, scale, Units.of(replay).step(), dump.sumsAreExact || exactProducts(replay));
        double addend = dump.addend(replay, row, column);
        for (int i = 0; joining != Joining.TOTAL && i < parts.length; i++) {
            parts[i] = parts[i].rounded(rounding);
        }
        return totals(parts, rounding).anyMatch(total -> {
            double middle = (total.low + total.high) / 2 * scale;
            double radius = Math.abs((total.high - total.low) / 2 * scale);
            double epilogue = dump.sumsAreExact ? 0 : 0x1p-22 * (Math.abs(middle) + radius + Math.abs(addend));
            // An overflow leaves an infinity, which only the opposite one turns into NaN.
            if (Double.isInfinite(total.low) || Double.isInfinite(total.high)) {
                return actual == total.low * scale
                        || actual == total.high * scale
                        || (total.low != total.high && !Double.isNaN(actual));
            }
            return replay.admits(row, column, actual, middle + addend, radius + epilogue, radius + epilogue);
        });
    }

    // Short products often put a total exactly on a midpoint, where any slack would leave both neighbours open.
    private boolean exactProducts(Replay replay) {
        return slice == 1
                && !replay.a().scaling().exists()
                && !replay.b().scaling().exists();
    }

    private Range[] parts(float[] a, float[] b, double scale, int step, boolean exact) {
        Range[] parts = new Range[Math.ceilDiv(a.length, slice)];
        for (int i = 0; i < parts.length; i++) {
            double sum = 0;
            double magnitudes = 0;
            for (int k = i * slice; k < Math.min((i + 1) * slice, a.length); k++) {
                sum += (double) a[k] * b[k];
                magnitudes += Math.abs((double) a[k] * b[k]);
            }
            double error = exact && (float) sum == sum ? 0 : error(a, b, i * slice, magnitudes, step) / Math.abs(scale);
            parts[i] = new Range(sum / scale - error, sum / scale + error);
        }
        return parts;
    }

    /** For a short slice the worst case is the tighter bound. */
    private double error(float[] a, float[] b, int from, double magnitudes, int step) {
        if (slice <= SHORT_SLICE) {
            return (slice + 4) * Estimates.UNIT * magnitudes;
        }
        int to = Math.min(from + slice, a.length);
        Estimates sum = Estimates.of(
                new Matrix(Arrays.copyOfRange(a, from, to), 1, to - from),
                new Matrix(Arrays.copyOfRange(b, from, to), 1, to - from),
                new double[1],
                step);
        return Math.max(sum.below(0), sum.above(0));
    }

    private Stream<Range> totals(Range[] parts, DoubleUnaryOperator rounding) {
        if (joining == Joining.ANY_ORDER) {
            return inEveryOrder(parts, (1 << parts.length) - 1, Range.ZERO, rounding);
        }
        if (joining == Joining.PAIRWISE) {
            for (int gap = 1; gap < parts.length; gap *= 2) {
                for (int i = 0; i + gap < parts.length; i += 2 * gap) {
                    parts[i] = parts[i].plus(parts[i + gap]).rounded(rounding);
                }
            }
            return Stream.of(parts[0]);
        }
        Range total = Range.ZERO;
        for (int i = 0; i < parts.length; i++) {
            total = total.plus(parts[joining == Joining.DESCENDING ? parts.length - 1 - i : i]);
            total = joining == Joining.PARTS ? total : total.rounded(rounding);
        }
        return Stream.of(total);
    }

    private static Stream<Range> inEveryOrder(Range[] parts, int left, Range total, DoubleUnaryOperator rounding) {
        if (left == 0) {
            return Stream.of(total);
        }
        return IntStream.range(0, parts.length)
                .filter(i -> (left >> i & 1) != 0)
                .boxed()
                .flatMap(i -> inEveryOrder(
                        parts, left & ~(1 << i), total.plus(parts[i]).rounded(rounding), rounding));
    }
}
