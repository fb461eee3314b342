package dev.fewbits.testkit;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * The finite f32 values at which a cast to a format goes wrong, of either sign. They shrink toward small positive ones.
 * The format has at most 16 bits, and values that are all f32s.
 */
public final class HardValues {
    private HardValues() {}

    /** The format's own values. */
    public static Arbitrary<Float> exact(Format format) {
        return amongValues(format, values -> values);
    }

    /** Exactly halfway between two neighbouring values, where tie rules differ. Of a codebook's midpoints, only some are f32s. */
    public static Arbitrary<Float> ties(Format format) {
        return amongValues(
                format,
                values -> Arrays.stream(midpoints(values))
                        .filter(tie -> tie == (float) tie)
                        .toArray());
    }

    /** One f32 step to either side of a tie, where rounding twice shows. */
    public static Arbitrary<Float> nearTies(Format format) {
        return amongValues(format, values -> withNeighbours(Arrays.stream(midpoints(values)), false));
    }

    /** From zero to the smallest normal value, or an integer format's first step: values, ties and their f32 neighbours. */
    public static Arbitrary<Float> subnormals(Format format) {
        double normal =
                format instanceof FloatFormat floats ? Math.scalb(1.0, floats.minExponent()) : format.minPositive();
        double[] values = DoubleStream.concat(DoubleStream.of(0), Arrays.stream(magnitudes(format)))
                .filter(value -> value <= normal)
                .distinct()
                .toArray();
        double[] all =
                withNeighbours(DoubleStream.concat(Arrays.stream(values), Arrays.stream(midpoints(values))), true);
        return signed(Arrays.stream(all).filter(value -> value <= normal).toArray());
    }

    /** The ends of the range, the ties beyond them and what would be the next values, with their f32 neighbours. */
    public static Arbitrary<Float> overflowEdges(Format format) {
        requireNarrow(format);
        double step = format instanceof FloatFormat floats
                ? Math.scalb(1.0, Math.getExponent(format.max()) - floats.mantissaBits())
                : format.minPositive();
        return signed(withNeighbours(
                DoubleStream.of(format.max(), Math.abs(format.min()))
                        .flatMap(end -> DoubleStream.of(end, end + step / 2, end + step, Float.MAX_VALUE)),
                true));
    }

    /** Any of the others. */
    public static Arbitrary<Float> any(Format format) {
        return Arbitraries.oneOf(
                exact(format),
                amongValues(format, HardValues::midpoints),
                nearTies(format),
                subnormals(format),
                overflowEdges(format));
    }

    /** NaN and the infinities. */
    public static Arbitrary<Float> nonFinite() {
        return Arbitraries.of(Float.NaN, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY);
    }

    // A codebook's two sides are no mirror images.
    private static Arbitrary<Float> amongValues(Format format, UnaryOperator<double[]> pick) {
        if (!(format instanceof Codebook table)) {
            return signed(pick.apply(magnitudes(format)));
        }
        double[] ascending =
                Arrays.stream(table.ascendingCodes()).mapToDouble(table::decode).toArray();
        double[] negated =
                Arrays.stream(ascending).map(value -> -value).sorted().toArray();
        return Arbitraries.of(DoubleStream.concat(
                        Arrays.stream(pick.apply(ascending)),
                        Arrays.stream(pick.apply(negated)).map(value -> -value))
                .mapToObj(value -> (float) value + 0f)
                .distinct()
                .sorted(Comparator.comparingDouble(value -> Math.abs(value)))
                .toList());
    }

    private static double[] magnitudes(Format format) {
        requireNarrow(format);
        return LongStream.range(0, 1L << format.bits())
                .mapToDouble(code -> format.decode(code) + 0.0)
                .filter(value -> value >= 0 && Double.isFinite(value))
                .sorted()
                .distinct()
                .toArray();
    }

    private static void requireNarrow(Format format) {
        if (format.bits() > 16 || format.max() > Float.MAX_VALUE || format.minPositive() < 2.0 * Float.MIN_VALUE) {
            throw new BadInputException("f32 cannot hold the ties of " + format + ": use a format of at most 16 bits"
                    + " within its range, such as " + Formats.BF16);
        }
    }

    private static double[] midpoints(double[] sorted) {
        double[] midpoints = new double[Math.max(sorted.length - 1, 0)];
        Arrays.setAll(midpoints, i -> (sorted[i] + sorted[i + 1]) / 2);
        return midpoints;
    }

    private static double[] withNeighbours(DoubleStream values, boolean keepThemselves) {
        return values.flatMap(value ->
                        DoubleStream.of(below(value), keepThemselves ? (float) value : Double.NaN, -below(-value)))
                .filter(value -> value >= 0 && value <= Float.MAX_VALUE)
                .sorted()
                .distinct()
                .toArray();
    }

    private static float below(double value) {
        return (float) value < value ? (float) value : Math.nextDown((float) value);
    }

    // By index, because integers shrink by halving where a list of 30,000 values would be tried one by one.
    private static Arbitrary<Float> signed(double[] magnitudes) {
        return Combinators.combine(
                        Arbitraries.integers().between(0, magnitudes.length - 1), Arbitraries.of(List.of(1, -1)))
                .as((index, sign) -> (float) magnitudes[index] * sign);
    }
}
