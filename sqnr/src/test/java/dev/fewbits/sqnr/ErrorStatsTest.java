package dev.fewbits.sqnr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.math.BigDecimal;
import java.util.Arrays;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class ErrorStatsTest {
    private static final float INF = Float.POSITIVE_INFINITY;

    private static ErrorStats between(float[] reference, float[] test) {
        return ErrorStats.between(Tensor.of(reference), Tensor.of(test));
    }

    @Test
    void reportsEachFigure() {
        ErrorStats stats = between(new float[] {3, 4, 0.5f, -0f}, new float[] {3.25f, 4, 0, 0});
        assertThat(stats.sqnrDb()).isCloseTo(10 * Math.log10(25.25 / 0.3125), within(1e-12));
        assertThat(stats.mismatches()).isEqualTo(2);
        assertThat(stats.maxAbsError()).isEqualTo(0.5);
        assertThat(stats.maxErrorIndex()).isEqualTo(2);
        assertThat(stats.bias()).isEqualTo(-0.0625);
        assertThat(stats.meanSquaredError()).isEqualTo(0.078125);
        assertThat(stats.flushedShare()).isEqualTo(0.25);
    }

    @Test
    void edgeCasesAreDefined() {
        assertThat(Sqnr.between(new float[] {1, 2}, new float[] {1, 2})).isEqualTo(INF);
        assertThat(Sqnr.between(new float[2], new float[2])).isEqualTo(INF);
        assertThat(Sqnr.between(new float[0], new float[0])).isEqualTo(INF);
        assertThat(Sqnr.between(new float[2], new float[] {0, 1})).isEqualTo(-INF);
        assertThat(Sqnr.between(new float[] {1, 2}, new float[] {1, Float.NaN})).isNaN();
        assertThat(Sqnr.between(new float[] {1, INF}, new float[] {1, -INF})).isNaN();
        assertThat(Sqnr.between(new float[] {10, -INF, Float.NaN}, new float[] {9, -INF, Float.NaN}))
                .isEqualTo(20);
    }

    @Test
    void theWholeRangeOfF32CanBeSquared() {
        assertThat(Sqnr.between(new float[] {3e38f}, new float[] {-3e38f}))
                .isCloseTo(20 * Math.log10(0.5), within(1e-12));
        assertThat(Sqnr.between(new float[] {Float.MIN_VALUE}, new float[] {0})).isZero();
    }

    @Test
    void anF64ReferenceKeepsItsDigits() {
        Tensor reference = Tensor.of(new double[] {1 + 0x1p-40}, 1);
        assertThat(ErrorStats.between(reference, Tensor.of(new float[] {1})).maxAbsError())
                .isEqualTo(0x1p-40);
    }

    @Test
    void differentShapesAreRefused() {
        assertThatThrownBy(() -> Sqnr.between(Draw.normal(1, 2, 3), Draw.normal(1, 3, 2)))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("[2, 3] against [3, 2]");
    }

    @Property(tries = 30)
    void piecesMergeIntoTheWhole(@ForAll long seed, @ForAll @IntRange(max = 5000) int cut) {
        float[] reference = Draw.normal(seed, 5000).toFloatArray();
        float[] test = Scheme.parse("mxfp4").fakeQuantize(reference);
        ErrorStats merged = ErrorStats.EMPTY
                .merge(between(Arrays.copyOf(reference, cut), Arrays.copyOf(test, cut)))
                .merge(between(Arrays.copyOfRange(reference, cut, 5000), Arrays.copyOfRange(test, cut, 5000)));
        BigDecimal signal = BigDecimal.ZERO;
        BigDecimal noise = BigDecimal.ZERO;
        int worst = 0;
        for (int i = 0; i < 5000; i++) {
            signal = signal.add(new BigDecimal(reference[i]).pow(2));
            noise = noise.add(new BigDecimal(reference[i])
                    .subtract(new BigDecimal(test[i]))
                    .pow(2));
            worst = Math.abs(reference[i] - test[i]) > Math.abs(reference[worst] - test[worst]) ? i : worst;
        }
        assertThat(merged.sqnrDb())
                .isCloseTo(10 * Math.log10(signal.doubleValue() / noise.doubleValue()), within(1e-11));
        assertThat(merged.maxErrorIndex()).isEqualTo(worst);
        assertThat(merged.count()).isEqualTo(5000);
    }

    @Test
    void aSweepCountsClippingFlushingAndScales() {
        float[] block = new float[32];
        block[0] = 957;
        block[1] = 920;
        block[2] = 1e-4f;
        Tensor source = Tensor.of(block);
        Measurement floor = Sweep.of(Scheme.parse("mxfp8")).measure(source).getFirst();
        assertThat(floor.errors().clippedShare())
                .as("920 / 2 rounds to 448 anyway")
                .isEqualTo(1.0 / 32);
        assertThat(floor.errors().flushedShare()).isEqualTo(1.0 / 32);
        assertThat(floor.errors().maxAbsError()).isEqualTo(957 - 896);
        assertThat(floor.bitsPerWeight()).isEqualTo(8.25);
        Measurement roundedUp =
                Sweep.of(Scheme.parse("mxfp8/scale=rceil")).measure(source).getFirst();
        assertThat(roundedUp.errors().clippedShare()).isZero();
    }

    @Test
    void aSweepEqualsQuantizingAndComparing() {
        Tensor source = Draw.normal(3, 40, 300);
        for (Scheme scheme : Scheme.named()) {
            assertThat(Sqnr.of(source, scheme))
                    .as("%s", scheme)
                    .isEqualTo(Sqnr.between(source, scheme.quantize(source)));
        }
    }

    @Test
    void mergedMeasurementsWeighBitsByElements() {
        Sweep sweep = Sweep.of(Scheme.parse("int8/row"));
        Measurement both = sweep.measure(Draw.normal(1, 1, 32))
                .getFirst()
                .merge(sweep.measure(Draw.normal(2, 1, 96)).getFirst());
        assertThat(both.bitsPerWeight()).isCloseTo(8.5, within(1e-12));
    }
}
