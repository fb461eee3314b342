package dev.fewbits.benchmarks;

import java.util.Map;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs JMH benchmarks in this JVM, so that every kernel has seen every format. */
final class Stopwatch {
    private final int threads;
    private final TimeValue iteration;
    private boolean warm;

    Stopwatch(int threads, int millisecondsPerIteration) {
        this.threads = threads;
        iteration = TimeValue.milliseconds(millisecondsPerIteration);
    }

    /** The median of five iterations. Each scheme has loops of its own for the JIT to compile, and the first has the most. */
    double milliseconds(String benchmark, Map<String, String> parameters) {
        ChainedOptionsBuilder options = new OptionsBuilder()
                .include("\\." + benchmark + "$")
                .param("threads", Integer.toString(threads))
                .forks(0)
                .warmupIterations(warm ? 8 : 20)
                .warmupTime(iteration)
                .measurementIterations(5)
                .measurementTime(iteration)
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT);
        parameters.forEach(options::param);
        warm = true;
        try {
            return new Runner(options.build())
                    .runSingle()
                    .getPrimaryResult()
                    .getStatistics()
                    .getPercentile(50);
        } catch (RunnerException e) {
            throw new IllegalStateException(benchmark + " failed on " + parameters, e);
        }
    }

    double gemm(String problem) {
        return milliseconds("GemmBenchmark.multiply", Map.of("problem", problem));
    }

    double readGigabytesPerSecond() {
        return MachineBenchmark.READ_BYTES / milliseconds("MachineBenchmark.read", Map.of()) / 1e6;
    }

    double peakGigaflops() {
        return threads
                * MachineBenchmark.FLOPS_PER_THREAD
                / milliseconds("MachineBenchmark.multiplyAdd", Map.of())
                / 1e6;
    }
}
