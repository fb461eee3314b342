package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Once compiled, the SIMD loops allocate nothing. One that boxed a single vector in each round would allocate more than four
 * bytes for each lane, so a whole request, with its scratch arrays and a record for each tile, is held to a fraction of that.
 * All cases share one JVM, so none may spoil the others.
 */
@Tag("allocation")
class AllocationTest {
    private static final Tensor SOURCE = Samples.normal(1, 2048, 2048).cast(Formats.BF16);
    private static final MemorySegment RESULTS = MemorySegment.ofArray(new long[1 << 22]);
    private static final Duration TIME_TO_COMPILE = Duration.ofSeconds(40);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mxfp8",
                "nvfp4",
                "e4m3fn/row",
                "int4/group=128/asym",
                "int8/row/asym",
                "nf4/group=64",
                "mxfp4/round=stochastic",
                "e4m3fn/block=128x128"
            })
    void schemes(String scheme) {
        Quantize quantize = Quantize.of(SOURCE, Scheme.parse(scheme));
        assertAllocatesUnder(SOURCE.size() / 4, quantize);
        assertAllocatesUnder(SOURCE.size() / 4, new Measure(quantize));
        assertAllocatesUnder(
                SOURCE.size() / 4, new Dequantize(Backends.vector(1).run(quantize), Formats.BF16));
    }

    /** Each of thirteen candidates is a pass of its own. */
    @Test
    void searches() {
        assertAllocatesUnder(13 * SOURCE.size() / 4, Quantize.of(SOURCE, Scheme.parse("nvfp4/scale=mse")));
    }

    @Test
    void casts() {
        assertAllocatesUnder(SOURCE.size() / 4, Cast.of(SOURCE, Formats.E4M3FN));
    }

    /** A product also decodes its smaller operand, and keeps a block of sums. */
    @Test
    void products() {
        Scheme rows = Scheme.parse("int8/row");
        Tensor some = SOURCE.slice(0, 0, 64);
        assertAllocatesUnder(SOURCE.size() / 2, Gemm.of(SOURCE, some));
        assertAllocatesUnder(SOURCE.size() / 2, Gemm.of(rows.quantize(some), rows.quantize(SOURCE)));
        assertAllocatesUnder(
                SOURCE.size() / 2,
                Gemm.of(SOURCE.slice(0, 0, 256), some.slice(0, 0, 16)).withAccumulator(Accumulator.parse("cdna3")));
        for (String weights : List.of("int4/group=128", "mxfp4", "mxfp8")) {
            assertAllocatesUnder(
                    SOURCE.size() / 2,
                    Gemm.of(SOURCE.slice(0, 0, 8), Scheme.parse(weights).quantize(SOURCE)));
        }
    }

    private static void assertAllocatesUnder(long bytes, Request<?> request) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Backend backend = Backends.vector(1);
        long start = System.nanoTime();
        long allocated;
        do {
            long before = threads.getCurrentThreadAllocatedBytes();
            backend.run(request, SegmentAllocator.slicingAllocator(RESULTS));
            allocated = threads.getCurrentThreadAllocatedBytes() - before;
        } while (allocated >= bytes && System.nanoTime() - start < TIME_TO_COMPILE.toNanos());
        assertThat(allocated).as("%s", request).isLessThan(bytes);
    }
}
