package dev.fewbits.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.Formats;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.LloydMax;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.Fixture;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class CodebooksTest {
    private static final Tensor NORMAL = dev.fewbits.twins.Samples.normal(1, 512, 512);

    private static long[] codes(Tensor tensor) {
        return LongStream.range(0, tensor.size()).map(tensor::code).toArray();
    }

    @Test
    void nf4HasTheBitsOfBitsandbytes() {
        List<Fixture> records = Fixture.read("bitsandbytes-nf4");
        assertThat(records).hasSize(3);
        for (Fixture record : records) {
            int[] bits = Arrays.stream(record.bits("input"))
                    .mapToInt(word -> (int) word)
                    .toArray();
            Quantize request =
                    Quantize.of(Tensor.ofCodes(Formats.F32, bits, bits.length / 64, 64), Scheme.parse("nf4/group=64"));
            for (Backend backend : List.of(Backends.scalar(1), Backends.vector(1))) {
                QuantizedTensor quantized = backend.run(request);
                assertThat(codes(quantized.codes())).isEqualTo(record.bits("codes"));
                assertThat(codes(quantized.scales().multipliers())).isEqualTo(record.bits("scales"));
                assertThat(codes(backend.run(new Dequantize(quantized, Formats.F32))))
                        .isEqualTo(record.bits("values"));
            }
        }
    }

    /** J. Max, "Quantizing for minimum distortion" (1960), table I. */
    @Test
    void aFitToNormalValuesIsThePublishedTable() {
        assertThat(LloydMax.fit(NORMAL, 2).values()).containsExactly(new float[] {-0.798f, 0.798f}, within(0.01f));
        assertThat(LloydMax.fit(NORMAL, 4).values())
                .containsExactly(new float[] {-1.510f, -0.4528f, 0.4528f, 1.510f}, within(0.02f));
        ErrorSums sums = Backends.java().run(new Compare(NORMAL, NORMAL.cast(LloydMax.fit(NORMAL, 16))));
        assertThat(sums.noise() / (double) sums.count()).isCloseTo(0.009497, within(0.0002));
    }

    @Test
    void aFitToBlocksBeatsNf4OnThem() {
        Codebook fitted = LloydMax.fit(NORMAL, 16, Granularity.group(64));
        assertThat(fitted.values()).hasSize(16).contains(-1, 0, 1);
        assertThat(noise(fitted + "/group=64")).isLessThan(0.95 * noise("nf4/group=64"));
    }

    private static double noise(String scheme) {
        return Backends.java()
                .run(new Measure(Quantize.of(NORMAL, Scheme.parse(scheme))))
                .noise();
    }

    @Test
    void fewValuesAreKeptExactlyAndBadOnesAreNamed() {
        assertThat(LloydMax.fit(Tensor.of(new float[] {3, -1, 3, 0.5f}), 16).values())
                .containsExactly(-1, 0.5f, 3);
        assertThat(LloydMax.fit(Tensor.of(new float[8]), 16, Granularity.ROW).values())
                .containsExactly(-1, 0, 1);
        assertThatThrownBy(() -> LloydMax.fit(Tensor.of(new float[] {2, 2}), 4))
                .hasMessageContaining("two different values");
        assertThatThrownBy(() -> LloydMax.fit(Tensor.of(new float[] {1, Float.NaN}), 4))
                .hasMessageContaining("NaN at index 1");
    }

    @Test
    void zerosComeBackAsZerosOrAsNearAsTheTableAllows() {
        assertThat(Scheme.parse("nf4/row").fakeQuantize(new float[4])).containsOnly(0);
        assertThat(Scheme.parse("codebook:-1:1/row").fakeQuantize(new float[4])).containsOnly(-Float.MIN_NORMAL);
    }
}
