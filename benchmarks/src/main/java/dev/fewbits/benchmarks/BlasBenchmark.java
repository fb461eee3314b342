package dev.fewbits.benchmarks;

import java.util.concurrent.TimeUnit;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** ND4J's OpenBLAS sgemm. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Fork(1)
public class BlasBenchmark {
    static final int SIDE = 2048;

    /** 0 for all cores. */
    @Param("0")
    public int threads;

    private final INDArray a = Nd4j.randn(DataType.FLOAT, SIDE, SIDE);
    private final INDArray b = Nd4j.randn(DataType.FLOAT, SIDE, SIDE);
    private final INDArray c = Nd4j.create(DataType.FLOAT, new long[] {SIDE, SIDE}, 'f');

    @Setup
    public void setUp() {
        Nd4j.factory().blas().setMaxThreads(threads == 0 ? Runtime.getRuntime().availableProcessors() : threads);
    }

    @Benchmark
    public INDArray sgemm() {
        return Nd4j.gemm(a, b, c, false, true, 1, 0);
    }
}
