package dev.fewbits.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CodebookTest {
    private static final Format TABLE = Format.parse("codebook:1:-2:0.25:-0.5:4");

    @Test
    void aCodeIsAPositionInTheTableAsGiven() {
        assertThat(TABLE.bits()).isEqualTo(3);
        assertThat(IntStream.range(0, 6).mapToDouble(TABLE::decode).toArray())
                .containsExactly(1, -2, 0.25, -0.5, 4, Double.NaN);
        assertThat(IntStream.range(0, 5).mapToLong(code -> TABLE.encode(TABLE.decode(code))))
                .containsExactly(0L, 1L, 2L, 3L, 4L);
        assertThat(List.of(TABLE.min(), TABLE.max())).containsExactly(-2.0, 4.0);
    }

    @ParameterizedTest
    @CsvSource({
        "2.5, nearest-even, 1",
        "2.5000001, nearest-even, 4",
        "-1.25, nearest-even, -2",
        "0, nearest-even, 0.25",
        "2.5, nearest-away, 4",
        "2.4, nearest-away, 1",
        "3.9, toward-zero, 1",
        "-1.9, toward-zero, -0.5",
        "1.1, up, 4",
        "-1.9, up, -0.5",
        "3.9, down, 1",
        "-0.6, down, -2",
        "1, up, 1",
        "1e9, up, 4",
        "-Infinity, down, -2",
        "1.8, stochastic, 4",
        "1.7, stochastic, 1",
        "-0.9, stochastic, -2",
        "-0.8, stochastic, -0.5"
    })
    void eachModePicksItsNeighbour(double value, String rounding, double expected) {
        assertThat(TABLE.decode(TABLE.encode(value, Rounding.parse(rounding), Overflow.SATURATE, 0.25)))
                .isEqualTo(expected);
    }

    @Test
    void neighbouringFloatsKeepTheirOwnCodes() {
        Codebook close = Codebook.of(Math.nextUp(1f), Math.nextUp(Math.nextUp(1f)));
        assertThat(close.encode(close.max())).isEqualTo(1);
        assertThat(close.encode(close.min())).isEqualTo(0);
    }

    @Test
    void namesReadBack() {
        Codebook awkward = Codebook.of(-0f, 1e-30f, -3.4e38f, 1 / 3f, 1e10f);
        assertThat(Format.parse(awkward.name())).isEqualTo(awkward);
        assertThat(Codebook.of(Formats.NF4.values())).hasToString("nf4");
    }

    @ParameterizedTest
    @CsvSource({
        "codebook:1, 2 to 256",
        "codebook:0:1:-0, twice",
        "codebook:1:x, 'x'",
        "codebook:1:1e39, finite",
        "codebook:1::2, none"
    })
    void aBadTableIsRefusedWithTheCause(String name, String cause) {
        assertThatThrownBy(() -> Format.parse(name))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void thereIsNoCodeForNaNOrOverflow() {
        assertThatThrownBy(() -> TABLE.encode(Double.NaN)).hasMessageContaining("no code for NaN");
        assertThatThrownBy(() -> TABLE.encode(5, Rounding.NEAREST_EVEN, Overflow.NON_FINITE))
                .hasMessageContaining("outside the range");
    }
}
