package dev.fewbits.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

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

    @Test
    @Tag("slow")
    void aRefusedCaseIsSkippedWithItsReason() throws RunnerException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        Jmh.Report report = new Jmh.Report(new PrintStream(text, true, UTF_8));
        Options options = new OptionsBuilder()
                .include("GemmBenchmark")
                .param("problem", "2x2x8 f32 f32 f32", "2x2x8 f32 f32 native")
                .forks(0)
                .warmupIterations(0)
                .measurementIterations(1)
                .measurementTime(TimeValue.milliseconds(1))
                .build();
        assertThat(new Runner(options, OutputFormatFactory.createFormatInstance(report, VerboseMode.NORMAL)).run())
                .hasSize(1);
        assertThat(text.toString(UTF_8))
                .contains("Skipped: the native accumulator is a device's own")
                .doesNotContain("Exception");
        assertThat(report.refusals).isEqualTo(report.failures).isOne();
    }
}
