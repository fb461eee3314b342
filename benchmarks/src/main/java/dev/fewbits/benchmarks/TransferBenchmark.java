package dev.fewbits.benchmarks;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Request;
import dev.fewbits.hip.DeviceArena;
import dev.fewbits.hip.HipBackend;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** What a call from Java costs on a GPU, with and without the copies. Run it with {@code -p backend=vector,hip}. */
@SuppressWarnings("NullAway.Init") // JMH calls setUp first.
public class TransferBenchmark extends OnBackend {
    /** As {@link Problem#parse} reads it. */
    @Param({
        "quantize 4096x4096 bf16 mxfp4",
        "measure 4096x4096 bf16 mxfp4",
        "gemm 2048x2048x2048 e4m3fn/row e4m3fn/row f32",
        "gemm 1024x1024x1024 e4m3fnuz e4m3fnuz cdna3"
    })
    public String problem;

    /** Whether inputs and results are on the heap. For the Java backends they always are. */
    @Param({"true", "false"})
    public boolean transfers;

    private Backend subject;
    private Request<?> request;
    private @Nullable DeviceArena inputs;

    @Setup
    public void setUp() {
        subject = open();
        if (subject instanceof HipBackend gpu) {
            inputs = transfers ? null : gpu.newArena();
        } else {
            Workloads.mixProfiles(subject, 1024);
        }
        Problem parsed = Problem.parse(problem);
        request = inputs == null ? parsed.onHost() : parsed.in(inputs);
    }

    @TearDown
    public void verify() {
        Request<?> onHost = Problem.parse(problem).onHost();
        Workloads.verify(Workloads.agree(subject.run(request), Backends.java().run(onHost)), onHost);
        subject.close();
    }

    @Benchmark
    public Object run() {
        if (inputs != null && subject instanceof HipBackend gpu) {
            try (DeviceArena results = gpu.newArena()) {
                return gpu.run(request, results);
            }
        }
        return subject.run(request);
    }
}
