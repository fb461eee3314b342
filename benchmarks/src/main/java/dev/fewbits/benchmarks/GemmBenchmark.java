package dev.fewbits.benchmarks;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.tensor.Tensor;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** A GEMM from packed operands, decoding included. */
@SuppressWarnings("NullAway.Init") // JMH calls setUp first.
public class GemmBenchmark extends OnBackend {
    /** {@code MxNxK A B ACCUMULATOR}, where A and B are formats or schemes. */
    @Param({
        "2048x2048x2048 f32 f32 f32",
        "2048x2048x2048 e4m3fn/row e4m3fn/row f32",
        "2048x2048x2048 mxfp8 mxfp8 f32",
        "2048x2048x2048 int8/row int8/row integer",
        "8x4096x4096 bf16 mxfp8 f32",
        "8x4096x4096 bf16 mxfp4 f32",
        "8x4096x4096 bf16 int4/group=128 f32",
        "1024x1024x1024 e4m3fnuz e4m3fnuz cdna3",
        "1024x1024x1024 e4m3fn e4m3fn hopper"
    })
    public String problem;

    private Backend subject;
    private Gemm request;

    @Setup
    public void setUp() {
        String[] words = problem.split(" +", -1);
        String[] sizes = words[0].split("x", -1);
        int k = Integer.parseInt(sizes[2]);
        subject = open();
        Workloads.mixProfiles(subject, k);
        request = Gemm.of(
                        Workloads.operand(Workloads.normal(1, Integer.parseInt(sizes[0]), k), words[1]),
                        Workloads.operand(Workloads.normal(2, Integer.parseInt(sizes[1]), k), words[2]))
                .withAccumulator(Accumulator.parse(words[3]));
    }

    /** Checks the corner of the result that 128 rows of each side give. */
    @TearDown
    public void verify() {
        long m = Math.min(request.m(), 128);
        long n = Math.min(request.n(), 128);
        Tensor expected = Backends.scalar()
                .run(request.withOperands(
                        request.a().slice(0, 0, m), request.b().slice(0, 0, n)));
        Workloads.verify(multiply().slice(0, 0, m).slice(1, 0, n).sameBits(expected), request);
        subject.close();
    }

    @Benchmark
    public Tensor multiply() {
        return subject.run(request);
    }
}
