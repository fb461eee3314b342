package dev.fewbits.benchmarks;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Schemes on a square matrix. Each call allocates its result, as the peers' do. */
@SuppressWarnings("NullAway.Init") // JMH calls setUp first.
public class QuantizeBenchmark extends OnBackend {
    @Param({"mxfp8", "mxfp4", "nvfp4", "e4m3fn/row", "int8/row", "int4/group=128"})
    public String scheme;

    @Param({"f32", "bf16"})
    public String source;

    @Param("4096")
    public int side;

    private Backend subject;
    private Quantize request;
    private QuantizedTensor quantized;
    private MemorySegment used;

    @Setup
    public void setUp() {
        subject = open();
        Workloads.mixProfiles(subject, side);
        request = Quantize.of(Workloads.normal(1, side, side).cast(Format.parse(source)), Scheme.parse(scheme));
        quantized = Backends.java().run(request);
        used = MemorySegment.ofArray(new long[(int) (quantized.codes().data().byteSize() / 2)]);
    }

    /** Afterwards, so that it checks the compiled kernels; on some rows, because the twin is slow. */
    @TearDown
    public void verify() {
        Quantize part = Quantize.of(request.source().slice(0, 0, Math.min(side, 128)), request.scheme());
        Workloads.verify(subject, part);
        Workloads.verify(
                subject,
                new Dequantize(Backends.scalar().run(part), part.source().format()));
        Workloads.verify(subject, new Measure(part));
        subject.close();
    }

    @Benchmark
    public QuantizedTensor quantize() {
        return subject.run(request);
    }

    /** Without a new array, whose pages the system must first supply. */
    @Benchmark
    public QuantizedTensor quantizeIntoUsedMemory() {
        return subject.run(request, SegmentAllocator.slicingAllocator(used));
    }

    @Benchmark
    public Tensor dequantize() {
        return subject.run(new Dequantize(quantized, request.source().format()));
    }

    /** Quantize, dequantize and SQNR. */
    @Benchmark
    public ErrorSums measure() {
        return subject.run(new Measure(request));
    }
}
