package dev.fewbits.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.Combinators;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Laws of rounding, which also reach the formats that are too wide to try every code of. */
class RoundingPropertiesTest {
    @Provide
    Arbitrary<Format> formats() {
        List<Format> formats = new ArrayList<>(Formats.common());
        // A codebook has its own ties: see CodebookTest.
        formats.remove(Formats.NF4);
        List.of("e8m10", "e6m9fnuz", "e5m6b3nan", "e10m40finite", "int16f9", "uint32")
                .forEach(name -> formats.add(Format.parse(name)));
        return Arbitraries.of(formats);
    }

    /** Doubles that use all 53 bits, most of them where some format has values. */
    @Provide
    Arbitrary<Double> values() {
        Arbitrary<Integer> exponents = Arbitraries.oneOf(
                Arbitraries.integers().between(-26, 17),
                Arbitraries.integers().between(-152, 129),
                Arbitraries.integers().between(-1074, 1023));
        return Combinators.combine(Arbitraries.randoms(), exponents, Arbitraries.of(-1, 1))
                .as((random, exponent, sign) -> sign * Math.scalb(random.nextDouble(1, 2), exponent));
    }

    @Property
    void aCodeSurvivesTheRoundTrip(@ForAll("formats") Format format, @ForAll long bits, @ForAll Rounding rounding) {
        long code = bits & (-1L >>> (Long.SIZE - format.bits()));
        double value = format.decode(code);
        long again = format.encode(value, rounding, Overflow.NON_FINITE, 0);
        if (Double.isNaN(value)) {
            assertThat(format.decode(again)).isNaN();
        } else {
            assertThat(again).isEqualTo(code);
        }
    }

    @Property
    void roundingKeepsOrder(
            @ForAll("formats") Format format,
            @ForAll("values") double a,
            @ForAll("values") double b,
            @ForAll Rounding rounding) {
        double low = inDomain(format, a);
        for (double high : new double[] {Math.nextUp(low), low + Math.abs(low) / 64, low + Math.abs(b)}) {
            assertThat(round(format, high, rounding) - round(format, low, rounding) >= 0)
                    .isTrue();
        }
    }

    @Property
    void everyModePicksANeighbourAndNearestTheCloser(
            @ForAll("formats") Format format, @ForAll("values") double any, @ForAll Rounding rounding) {
        double value = Math.clamp(any, format.min(), format.max());
        double below = round(format, value, Rounding.DOWN);
        double above = round(format, value, Rounding.UP);
        assertThat(below <= value && value <= above).isTrue();
        assertThat(round(format, value, rounding)).isIn(below, above);
        assertThat(Math.abs(format.round(value) - value)).isEqualTo(Math.abs(Math.min(value - below, above - value)));
        double widestGap = format instanceof FloatFormat floats
                ? Math.max(Math.scalb(Math.abs(value), -floats.mantissaBits()), format.minPositive())
                : format.minPositive();
        assertThat(above - below).isLessThanOrEqualTo(widestGap);
    }

    @Property(tries = 5000)
    void agreesWithTheJdk(@ForAll("values") double value) {
        float narrow = (float) value;
        assertThat(ieee(Formats.F64, value)).isEqualTo(Double.doubleToRawLongBits(value));
        assertThat((int) ieee(Formats.F32, value)).isEqualTo(Float.floatToRawIntBits(narrow));
        assertThat((short) ieee(Formats.F16, narrow)).isEqualTo(Float.floatToFloat16(narrow));
        assertThat((int) Formats.INT32.encode(value)).isEqualTo((int) Math.rint(value));
    }

    @Property
    void aDoubleIsRoundedOnce(@ForAll("formats") Format format, @ForAll("values") double any) {
        double value = Math.clamp(any, format.min(), format.max());
        double below = round(format, value, Rounding.DOWN);
        double above = round(format, value, Rounding.UP);
        Assume.that(below < above);
        // Rounding through float would move both of these onto the tie, and then to one and the same neighbour.
        double tie = below / 2 + above / 2;
        assertThat((Object) format.round(Math.nextDown(tie))).isEqualTo(below);
        assertThat((Object) format.round(Math.nextUp(tie))).isEqualTo(above);
    }

    @Example
    void stochasticRoundingNeedsADraw() {
        assertThatThrownBy(() -> Formats.E2M1.encode(1.2, Rounding.STOCHASTIC, Overflow.SATURATE))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("Draws.at");
    }

    @Property(tries = 100)
    void stochasticRoundingIsUnbiased(
            @ForAll("formats") Format format, @ForAll("values") double any, @ForAll long seed) {
        double value = Math.clamp(any, format.min(), format.max());
        double below = round(format, value, Rounding.DOWN);
        double above = round(format, value, Rounding.UP);
        double share = below == above ? 1 : (value - below) / (above - below);
        int count = 10_000;
        int ups = 0;
        for (int i = 0; i < count; i++) {
            long code = format.encode(value, Rounding.STOCHASTIC, Overflow.SATURATE, Draws.at(seed, i));
            ups += format.decode(code) == above ? 1 : 0;
        }
        // Five standard deviations of the binomial count, and two for its graininess at shares near 0 and 1.
        assertThat(Math.abs(ups - share * count)).isLessThan(5 * Math.sqrt(count * share * (1 - share)) + 2);
    }

    private static double inDomain(Format format, double value) {
        return format.min() > 0 ? Math.abs(value) : value;
    }

    private static double round(Format format, double value, Rounding rounding) {
        return format.decode(format.encode(value, rounding, Overflow.SATURATE, 0.375));
    }

    private static long ieee(Format format, double value) {
        return format.encode(value, Rounding.NEAREST_EVEN, Overflow.NON_FINITE);
    }
}
