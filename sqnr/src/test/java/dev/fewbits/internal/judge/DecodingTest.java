package dev.fewbits.internal.judge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DecodingTest {
    @ParameterizedTest
    @ValueSource(strings = {"bf16", "f16"})
    void theQuickRoundingIsTheFormatsAroundEveryMidpoint(String name) {
        Format format = Format.parse(name);
        DoubleUnaryOperator quick = Decoding.rounding(format, Rounding.NEAREST_EVEN);
        DoubleStream midpoints = IntStream.range(1, 0xFFFF)
                .mapToDouble(code -> Double.isInfinite(format.decode(code + 1))
                        ? 1.5 * format.decode(code) - 0.5 * format.decode(code - 1)
                        : (format.decode(code) + format.decode(code + 1)) / 2);
        assertThat(DoubleStream.concat(midpoints, DoubleStream.of(0, 1e-300, -1e300, Double.POSITIVE_INFINITY))
                        .flatMap(value -> DoubleStream.of(Math.nextDown(value), value, Math.nextUp(value)))
                        .filter(value -> Double.compare(
                                        quick.applyAsDouble(value),
                                        format.decode(format.encode(value, Rounding.NEAREST_EVEN, Overflow.NON_FINITE)))
                                != 0))
                .isEmpty();
    }
}
