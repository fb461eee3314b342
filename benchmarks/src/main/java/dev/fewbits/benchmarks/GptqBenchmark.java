package dev.fewbits.benchmarks;

import dev.fewbits.gemm.Gemm;
import dev.fewbits.nd4j.Gptq;
import dev.fewbits.nd4j.Hessian;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.LayerOutput;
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

/** GPTQ on a square layer in a cold JVM, from as many tokens as it has inputs: the Hessian, its factor and the pass. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.SECONDS)
@Fork(1)
@SuppressWarnings("NullAway.Init") // JMH calls setUp first.
public class GptqBenchmark {
    @Param({"int4/group=128", "mxfp4"})
    public String scheme;

    @Param("4096")
    public int side;

    private Tensor weights;
    private Tensor tokens;
    private QuantizedTensor result;

    @Setup
    public void setUp() {
        weights = Workloads.normal(1, side, side);
        tokens = Gemm.of(Workloads.normal(2, side, 16), Workloads.normal(3, side, 16))
                .withStart(Workloads.normal(4, side, side))
                .run();
    }

    @Benchmark
    public void quantize() {
        result = Gptq.of(Hessian.of(tokens)).quantize(weights, Scheme.parse(scheme));
    }

    @TearDown
    public void verify() {
        Tensor some = tokens.slice(0, 0, Math.min(side, 64));
        LayerOutput output = LayerOutput.of(some, weights);
        if (!(output.errors(some, result.dequantize()).sqnrDb()
                > output.errors(result.scheme()).sqnrDb())) {
            throw new IllegalStateException("GPTQ did no better than plain rounding");
        }
    }
}
