package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConcurrencyTest {
    private static final Scheme SCHEME = Scheme.parse("mxfp4");
    private static final Tensor SOURCE = Samples.normal(1, 300, 1024);
    private static final QuantizedTensor EXPECTED = SCHEME.quantize(SOURCE);
    private final Backend backend = Backends.vector(4);

    private static Tensor copyIn(Arena arena) {
        Tensor copy = Tensor.allocate(Formats.F32, arena, SOURCE.shape());
        copy.data().copyFrom(SOURCE.data());
        return copy;
    }

    @Test
    void severalThreadsShareABackend() {
        assertThat(IntStream.range(0, 8).parallel().mapToObj(i -> backend.run(Quantize.of(SOURCE, SCHEME))))
                .allMatch(EXPECTED::sameBits);
    }

    @Test
    void aConfinedArenaHoldsInputsAndResults() {
        try (Arena arena = Arena.ofConfined()) {
            assertThat(backend.run(Quantize.of(copyIn(arena), SCHEME)).sameBits(EXPECTED))
                    .isTrue();
            QuantizedTensor confined = backend.run(Quantize.of(SOURCE, SCHEME), arena);
            assertThat(confined.dequantize().sameBits(EXPECTED.dequantize())).isTrue();
            Tensor few = SOURCE.slice(0, 0, 2);
            assertThat(backend.run(Gemm.of(few, confined))
                            .sameBits(Gemm.of(few, EXPECTED).run()))
                    .isTrue();
        }
    }

    @Test
    void aClosedArenaIsReported() {
        Tensor closed;
        try (Arena arena = Arena.ofShared()) {
            closed = copyIn(arena);
        }
        assertThatThrownBy(() -> backend.run(Quantize.of(closed, SCHEME)))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("closed");
    }

    @Test
    void interruptionStopsTheWorkAndKeepsTheFlag() {
        Thread.currentThread().interrupt();
        try {
            assertThatThrownBy(() -> backend.run(Quantize.of(SOURCE, SCHEME)))
                    .isInstanceOf(CancellationException.class);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void theFirstBadValueIsNamedWhicheverThreadMeetsOne() {
        float[] values = SOURCE.toFloatArray();
        values[299 * 1024] = Float.NaN;
        values[70 * 1024 + 5] = Float.NEGATIVE_INFINITY;
        assertThatThrownBy(() -> backend.run(Quantize.of(Tensor.of(values, 300, 1024), SCHEME)))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("-Infinity at index 71685 [70, 5]");
    }
}
