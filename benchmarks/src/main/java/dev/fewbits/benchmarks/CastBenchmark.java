package dev.fewbits.benchmarks;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Format;
import dev.fewbits.tensor.Tensor;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** A bare cast of a square matrix. */
@SuppressWarnings("NullAway.Init") // JMH calls setUp first.
public class CastBenchmark extends OnBackend {
    @Param({"e4m3fn", "e4m3fnuz"})
    public String format;

    @Param({"f32", "bf16"})
    public String source;

    @Param("4096")
    public int side;

    private Backend subject;
    private Cast request;

    @Setup
    public void setUp() {
        subject = open();
        Workloads.mixProfiles(subject, side);
        request = Cast.of(Workloads.normal(1, side, side).cast(Format.parse(source)), Format.parse(format));
    }

    @TearDown
    public void verify() {
        Cast part = Cast.of(request.source().slice(0, 0, Math.min(side, 128)), request.format());
        Workloads.verify(subject, part);
        subject.close();
    }

    @Benchmark
    public Tensor cast() {
        return subject.run(request);
    }
}
