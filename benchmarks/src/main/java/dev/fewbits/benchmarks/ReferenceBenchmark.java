package dev.fewbits.benchmarks;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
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

/** What the machine can do, to set the other figures against. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Fork(1)
public class ReferenceBenchmark {
    static final int BLAS_SIDE = 2048;
    static final int READ_BYTES = 1 << 28;

    /** Operands for OpenBLAS. */
    @State(Scope.Benchmark)
    public static class Matrices {
        @Param("0")
        public int threads;

        final INDArray a = Nd4j.randn(DataType.FLOAT, BLAS_SIDE, BLAS_SIDE);
        final INDArray b = Nd4j.randn(DataType.FLOAT, BLAS_SIDE, BLAS_SIDE);
        final INDArray c = Nd4j.create(DataType.FLOAT, new long[] {BLAS_SIDE, BLAS_SIDE}, 'f');

        @Setup
        public void setUp() {
            Nd4j.factory().blas().setMaxThreads(orAllCores(threads));
        }
    }

    /** More memory than the caches hold, a part for each thread. */
    @State(Scope.Benchmark)
    public static class Memory {
        @Param("0")
        public int threads;

        long[][] parts = new long[0][];

        @Setup
        public void setUp() {
            parts = new long[orAllCores(threads)][READ_BYTES / Long.BYTES / orAllCores(threads)];
            Arrays.stream(parts).forEach(part -> Arrays.fill(part, 1));
        }
    }

    private static int orAllCores(int threads) {
        return threads == 0 ? Runtime.getRuntime().availableProcessors() : threads;
    }

    /** ND4J's OpenBLAS sgemm. */
    @Benchmark
    public INDArray sgemm(Matrices matrices) {
        return Nd4j.gemm(matrices.a, matrices.b, matrices.c, false, true, 1, 0);
    }

    @Benchmark
    public long read(Memory memory) {
        return IntStream.range(0, memory.parts.length)
                .parallel()
                .mapToLong(i -> sum(memory.parts[i]))
                .sum();
    }

    private static long sum(long[] part) {
        long sum = 0;
        for (long word : part) {
            sum += word;
        }
        return sum;
    }
}
