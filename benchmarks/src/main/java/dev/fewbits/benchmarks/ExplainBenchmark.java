package dev.fewbits.benchmarks;

import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Explainer;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Judging every element of a right bf16 output, once, in a JVM that has only made it. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.SECONDS)
@Fork(1)
@SuppressWarnings("NullAway.Init") // JMH calls setUp first.
public class ExplainBenchmark {
    /** {@code MxNxK OPERANDS ACCUMULATOR}: a format or scheme for both operands, and what makes the output. */
    @Param({
        "4096x4096x4096 bf16 f32/split=2",
        "16x4096x28672 bf16 f32/split=2",
        "4096x4096x4096 e4m3fn/row hopper/promote=128",
        "16x4096x28672 e4m3fn/row hopper/promote=128"
    })
    public String problem;

    private Gemm gemm;
    private Tensor output;
    private Diagnosis diagnosis;

    @Setup
    public void setUp() {
        String[] words = problem.split(" +", -1);
        String[] sizes = words[0].split("x", -1);
        int k = Integer.parseInt(sizes[2]);
        gemm = Gemm.of(
                Workloads.operand(Workloads.normal(1, Integer.parseInt(sizes[0]), k), words[1]),
                Workloads.operand(Workloads.normal(2, Integer.parseInt(sizes[1]), k), words[1]));
        output = gemm.withAccumulator(Accumulator.parse(words[2]))
                .withOutput(Formats.BF16)
                .run();
    }

    @Benchmark
    public void explain() {
        diagnosis = Explainer.sampling().gemm(gemm, output);
    }

    @TearDown
    public void verify() {
        if (diagnosis.verdict() != Diagnosis.Verdict.CORRECT) {
            throw new IllegalStateException("a right output was " + diagnosis);
        }
    }
}
