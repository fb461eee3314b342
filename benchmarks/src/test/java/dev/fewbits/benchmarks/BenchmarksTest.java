package dev.fewbits.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import org.junit.jupiter.api.Test;

/** The benchmarks do the work that they name, and pass their own checks. */
class BenchmarksTest {
    @Test
    void quantizing() {
        QuantizeBenchmark benchmark = new QuantizeBenchmark();
        benchmark.scheme = "mxfp4";
        benchmark.source = "bf16";
        benchmark.side = 32;
        benchmark.setUp();
        assertThat(benchmark.quantize()).hasToString("mxfp4 [32, 32]");
        assertThat(benchmark.dequantize()).hasToString("bf16[32, 32]");
        assertThat(benchmark.measure().count()).isEqualTo(1024);
        benchmark.verify();
    }

    @Test
    void multiplying() {
        GemmBenchmark benchmark = new GemmBenchmark();
        benchmark.problem = "3x5x32 bf16 int4/group=16 f32";
        benchmark.setUp();
        assertThat(benchmark.multiply()).hasToString("f32[3, 5]");
        benchmark.verify();
    }

    @Test
    void explaining() {
        ExplainBenchmark benchmark = new ExplainBenchmark();
        benchmark.problem = "3x5x32 bf16 f32";
        benchmark.setUp();
        benchmark.explain();
        assertThatCode(benchmark::verify).doesNotThrowAnyException();
    }
}
