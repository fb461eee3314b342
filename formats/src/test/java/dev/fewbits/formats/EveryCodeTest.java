package dev.fewbits.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;

import dev.fewbits.testing.ExactFormat;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every code, midpoint and neighbour of both, in every rounding and overflow mode, against the exact oracle. */
class EveryCodeTest {
    private static final double[] NO_DRAW = {0};
    private static final double[] DRAWS = {0, 0.5, 1 - 0x1p-24};

    record Subject(String name, ExactFormat exact) {
        static Subject named(String name) {
            return new Subject(name, ExactFormat.named(name));
        }

        static Subject floats(int exponentBits, int mantissaBits, int bias, String specials) {
            return new Subject(
                    "e" + exponentBits + "m" + mantissaBits + "b" + bias + specials,
                    ExactFormat.floats(exponentBits, mantissaBits, bias, specials));
        }

        @Override
        public String toString() {
            return name;
        }
    }

    static List<Subject> formats() {
        List<Subject> all = new ArrayList<>();
        Stream.of("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e3m4", "e3m2", "e2m3", "e2m1", "e8m0")
                .forEach(name -> all.add(Subject.named(name)));
        Stream.of("uint4b8", "uint8b128", "int8f6").forEach(name -> all.add(Subject.named(name)));
        for (int bits = 2; bits <= 8; bits++) {
            all.add(Subject.named("int" + bits));
            all.add(Subject.named("uint" + bits));
        }
        all.add(new Subject("uint3b3", ExactFormat.integers(3, -3, 0, 1)));
        all.add(new Subject("int4f4", ExactFormat.integers(4, -8, 8, 1.0 / 16)));
        all.add(new Subject("e4m0b-3fnu", ExactFormat.powersOfTwo(4, -3)));
        all.add(Subject.floats(4, 3, 11, "fnuz"));
        all.add(Subject.floats(4, 3, 7, "ieee"));
        all.add(Subject.floats(7, 0, 63, "nan"));
        all.add(Subject.floats(1, 6, 1, "finite"));
        // Far from 1 in both directions, where scaling a double overflows or underflows.
        all.add(Subject.floats(2, 1, 1023, "ieee"));
        all.add(Subject.floats(2, 1, -1000, "fnuz"));
        all.addAll(everyLayout(2, 5));
        return all;
    }

    /** Each split of each width into exponent and mantissa, under each rule for special values that it can have. */
    private static List<Subject> everyLayout(int fewestBits, int mostBits) {
        List<Subject> all = new ArrayList<>();
        for (int bits = fewestBits; bits <= mostBits; bits++) {
            for (int exponentBits = 1; exponentBits < bits; exponentBits++) {
                int mantissaBits = bits - 1 - exponentBits;
                all.add(Subject.floats(exponentBits, mantissaBits, exponentBits, "finite"));
                all.add(Subject.floats(exponentBits, mantissaBits, 0, "fnuz"));
                if (bits > 2) {
                    all.add(Subject.floats(exponentBits, mantissaBits, -2, "nan"));
                }
                if (exponentBits > 1 && mantissaBits > 0) {
                    all.add(Subject.floats(exponentBits, mantissaBits, 1, "ieee"));
                }
            }
        }
        return all;
    }

    static List<Subject> widerLayouts() {
        return everyLayout(6, 8);
    }

    @ParameterizedTest
    @MethodSource({"formats", "widerLayouts"})
    void decodesEveryCode(Subject subject) {
        Format format = Format.parse(subject.name());
        ExactFormat exact = subject.exact();
        assertThat(1 << format.bits()).isEqualTo(exact.codeCount());
        for (int code = 0; code < exact.codeCount(); code++) {
            // Boxed, so that NaN equals NaN and the zeros differ.
            assertThat((Object) format.decode(code)).as("code %d", code).isEqualTo(exact.decode(code));
        }
        assertThat(format.max()).isEqualTo(exact.max());
        assertThat(format.min()).isEqualTo(exact.min());
        assertThat(format.minPositive())
                .isEqualTo(Arrays.stream(exact.rungs()).filter(x -> x > 0).min().orElseThrow());
        for (long code : new long[] {-1, exact.codeCount()}) {
            assertThatThrownBy(() -> format.decode(code))
                    .isInstanceOf(BadInputException.class)
                    .hasMessage("%d is no %s code: its codes run from 0 to %d", code, format, exact.codeCount() - 1);
        }
    }

    @ParameterizedTest
    @MethodSource({"formats", "widerLayouts"})
    void roundsAsTheOracleDoes(Subject subject) {
        Format format = Format.parse(subject.name());
        for (double value : probes(subject.exact().rungs())) {
            for (Rounding rounding : Rounding.values()) {
                for (Overflow overflow : Overflow.values()) {
                    for (double draw : rounding == Rounding.STOCHASTIC ? DRAWS : NO_DRAW) {
                        int expected = subject.exact().encode(value, rounding, overflow, draw);
                        long actual = encodeOrRefuse(format, value, rounding, overflow, draw);
                        if (actual != expected) {
                            fail(
                                    "%s, %s, %s, draw %s: code %d, not %d",
                                    value, rounding, overflow, draw, actual, expected);
                        }
                    }
                }
            }
        }
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @ValueSource(strings = {"bf16", "f16"})
    void sixteenBitFormatsToo(String name) {
        decodesEveryCode(Subject.named(name));
        roundsAsTheOracleDoes(Subject.named(name));
    }

    private static double[] probes(double[] rungs) {
        DoubleStream.Builder points = DoubleStream.builder();
        for (int i = 0; i < rungs.length; i++) {
            points.add(rungs[i]).add(rungs[i] / 2 + rungs[Math.max(i - 1, 0)] / 2);
        }
        DoubleStream extremes = DoubleStream.of(0, rungs[0] / 2, 0x1p31, 0x1p63, Double.MAX_VALUE, Double.NaN)
                .flatMap(x -> DoubleStream.of(x, Math.copySign(x, -1)));
        return DoubleStream.concat(points.build(), extremes)
                .flatMap(x -> DoubleStream.of(Math.nextDown(x), x, Math.nextUp(x)))
                .toArray();
    }

    private static long encodeOrRefuse(Format format, double value, Rounding rounding, Overflow overflow, double draw) {
        try {
            return format.encode(value, rounding, overflow, draw);
        } catch (BadInputException refusal) {
            assertThat(refusal).hasMessageContaining(format.name()).hasMessageContaining(String.valueOf(value));
            return ExactFormat.REFUSED;
        }
    }
}
