package dev.fewbits.formats;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DrawsTest {
    /** A seed names the same codes in every release and on every GPU. Worked out with Python's integers. */
    @ParameterizedTest
    @CsvSource({
        "0, 0, 4952267",
        "0, 1, 16555463",
        "1, 0, 9285269",
        "-1, 4096, 5854153",
        "7, 4294967295, 11910129",
        "7, 4294967296, 7790994",
        "9223372036854775807, 21474836483, 4643477"
    })
    void drawsNeverChange(long seed, long index, int steps) {
        assertThat(Draws.at(seed, index)).isEqualTo(steps * 0x1p-24f);
    }

    /** A chi-squared test of pairs of draws: neighbours, rows apart, 2^32 apart, and under neighbouring seeds. */
    @ParameterizedTest
    @CsvSource({"0, 1", "0, 32", "0, 4096", "0, 4294967296", "1, 0", "1, -1", "4294967296, 0"})
    void drawsAreUniformAndIndependent(long seedStep, long indexStep) {
        int side = 16;
        int perCell = 256;
        int[] cells = new int[side * side];
        for (long i = 1; i <= (long) cells.length * perCell; i++) {
            cells[((int) (Draws.at(0, i) * side)) * side + (int) (Draws.at(seedStep, i + indexStep) * side)]++;
        }
        double chiSquared = 0;
        for (int count : cells) {
            chiSquared += Math.pow(count - perCell, 2) / perCell;
        }
        // 255 degrees of freedom: mean 255, standard deviation 22.6.
        assertThat(chiSquared).isBetween(255 - 5 * 22.6, 255 + 5 * 22.6);
    }
}
