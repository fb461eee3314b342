package dev.fewbits.benchmarks;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;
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
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Fork(1)
public class MachineBenchmark {
    private static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
    private static final int CHAINS = 10;
    private static final int STEPS = 1000;
    private static final int ROUNDS = 2000;

    /** More than the caches hold. */
    static final int READ_BYTES = 1 << 29;

    static final double FLOPS_PER_THREAD = 2.0 * FLOATS.length() * CHAINS * STEPS * ROUNDS;

    /** 0 for all cores. */
    @Param("0")
    public int threads;

    private long[][] parts = new long[0][];

    @Setup
    public void setUp() {
        int count = threads == 0 ? Runtime.getRuntime().availableProcessors() : threads;
        parts = new long[count][READ_BYTES / Long.BYTES / count];
        Arrays.stream(parts).forEach(part -> Arrays.fill(part, 1));
    }

    @Benchmark
    public long read() {
        return IntStream.range(0, parts.length)
                .parallel()
                .mapToLong(i -> sum(parts[i]))
                .sum();
    }

    private static long sum(long[] part) {
        long sum = 0;
        for (long word : part) {
            sum += word;
        }
        return sum;
    }

    @Benchmark
    public double multiplyAdd() {
        return IntStream.range(0, parts.length)
                .parallel()
                .mapToDouble(_ -> multiplyAddAlone())
                .sum();
    }

    private static float multiplyAddAlone() {
        float[] lanes = new float[CHAINS * FLOATS.length()];
        for (int round = 0; round < ROUNDS; round++) {
            runChains(lanes, 1f / (round + 2));
        }
        return lanes[0];
    }

    // Enough independent chains to hide a multiply-add's latency, in registers.
    private static void runChains(float[] lanes, float factor) {
        int count = FLOATS.length();
        FloatVector x = FloatVector.broadcast(FLOATS, factor);
        FloatVector c0 = FloatVector.fromArray(FLOATS, lanes, 0);
        FloatVector c1 = FloatVector.fromArray(FLOATS, lanes, count);
        FloatVector c2 = FloatVector.fromArray(FLOATS, lanes, 2 * count);
        FloatVector c3 = FloatVector.fromArray(FLOATS, lanes, 3 * count);
        FloatVector c4 = FloatVector.fromArray(FLOATS, lanes, 4 * count);
        FloatVector c5 = FloatVector.fromArray(FLOATS, lanes, 5 * count);
        FloatVector c6 = FloatVector.fromArray(FLOATS, lanes, 6 * count);
        FloatVector c7 = FloatVector.fromArray(FLOATS, lanes, 7 * count);
        FloatVector c8 = FloatVector.fromArray(FLOATS, lanes, 8 * count);
        FloatVector c9 = FloatVector.fromArray(FLOATS, lanes, 9 * count);
        for (int step = 0; step < STEPS; step++) {
            c0 = x.fma(x, c0);
            c1 = x.fma(x, c1);
            c2 = x.fma(x, c2);
            c3 = x.fma(x, c3);
            c4 = x.fma(x, c4);
            c5 = x.fma(x, c5);
            c6 = x.fma(x, c6);
            c7 = x.fma(x, c7);
            c8 = x.fma(x, c8);
            c9 = x.fma(x, c9);
        }
        c0.intoArray(lanes, 0);
        c1.intoArray(lanes, count);
        c2.intoArray(lanes, 2 * count);
        c3.intoArray(lanes, 3 * count);
        c4.intoArray(lanes, 4 * count);
        c5.intoArray(lanes, 5 * count);
        c6.intoArray(lanes, 6 * count);
        c7.intoArray(lanes, 7 * count);
        c8.intoArray(lanes, 8 * count);
        c9.intoArray(lanes, 9 * count);
    }
}
