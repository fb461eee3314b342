package dev.fewbits.benchmarks;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Times each benchmark and then its peer, and prints the ratios as Markdown. All run in this one JVM, so every kernel has
 * seen every format.
 */
public final class SideBySide {
    private static final double ELEMENTS = 4096.0 * 4096;
    private static final double SIMULATED_OPERATIONS = 2.0 * 64 * 64 * 1024;

    private final PythonPeers peers;
    private final int threads;
    private boolean warm;

    private SideBySide(PythonPeers peers, int threads) {
        this.peers = peers;
        this.threads = threads;
    }

    /** Takes the Python interpreter, the peers' script and the number of threads. */
    public static void main(String[] args) throws IOException, RunnerException {
        int threads = Integer.parseInt(args[2]);
        try (PythonPeers peers = new PythonPeers(args[0], args[1], threads)) {
            SideBySide run = new SideBySide(peers, threads);
            System.out.println(
                    "| Case | fewbits, ms | Rate | Peer | Peer, ms | Ratio |\n|---|---:|---:|---|---:|---:|");
            run.elementwise();
            run.products();
            double read = run.milliseconds("ReferenceBenchmark.read", Map.of());
            System.out.printf(
                    Locale.ROOT,
                    "%n%d threads read memory at %.1f GB/s.%n",
                    threads,
                    ReferenceBenchmark.READ_BYTES / read / 1e6);
        }
    }

    private void elementwise() throws RunnerException {
        for (String scheme : List.of("mxfp8", "mxfp4", "nvfp4", "e4m3fn/row", "int8/row", "int4/group=128")) {
            againstTorchao("quantize", scheme);
        }
        againstTorchao("measure", "mxfp8");
        againstTorchao("measure", "mxfp4");
        for (String format : List.of("e4m3fn", "e4m3fnuz")) {
            double ours = milliseconds("CastBenchmark.cast", Map.of("format", format, "source", "f32"));
            String name = "cast `" + format + "`, f32";
            row(name, ours, perSecond(ELEMENTS, ours, "G/s"), "PyTorch", peers.fastest("cast", format, "f32"));
            row(name, ours, perSecond(ELEMENTS, ours, "G/s"), "ml_dtypes", peers.fastest("ml_dtypes", format, "f32"));
        }
    }

    private void againstTorchao(String operation, String scheme) throws RunnerException {
        for (String source : List.of("f32", "bf16")) {
            double ours = milliseconds("QuantizeBenchmark." + operation, Map.of("scheme", scheme, "source", source));
            String name = operation + " `" + scheme + "`, " + source;
            row(name, ours, perSecond(ELEMENTS, ours, "G/s"), "torchao", peers.fastest(operation, scheme, source));
        }
    }

    private void products() throws RunnerException {
        for (String weights : List.of("mxfp8", "mxfp4", "int4/group=128")) {
            double ours = gemm("8x4096x4096 bf16 " + weights + " f32");
            String name = "GEMM 8×4096×4096, `" + weights + "`";
            row(
                    name,
                    ours,
                    perSecond(16 * ELEMENTS, ours, "GFLOP/s"),
                    "torchao",
                    peers.fastest("skinny", weights, "bf16"));
        }
        double cube = 2 * Math.pow(ReferenceBenchmark.BLAS_SIDE, 3);
        double f32 = gemm("2048x2048x2048 e4m3fn/row e4m3fn/row f32");
        double mx = gemm("2048x2048x2048 mxfp8 mxfp8 f32");
        Map.Entry<String, Double> blas = Map.entry("sgemm", milliseconds("ReferenceBenchmark.sgemm", Map.of()));
        row("GEMM 2048³, `e4m3fn/row`", f32, perSecond(cube, f32, "GFLOP/s"), "OpenBLAS", blas);
        row("GEMM 2048³, `mxfp8`", mx, perSecond(cube, mx, "GFLOP/s"), "OpenBLAS", blas);
        for (String chip : List.of("cdna3", "hopper")) {
            String format = chip.equals("cdna3") ? "e4m3fnuz" : "e4m3fn";
            double ours = gemm("1024x1024x1024 " + format + " " + format + " " + chip);
            String name = "GEMM 1024³, `" + chip + "`";
            String rate = perSecond(cube / 8, ours, "GFLOP/s");
            double simulated = peers.fastest("simulate", chip, "f32").getValue() * cube / 8 / SIMULATED_OPERATIONS;
            row(name, ours, rate, "our `f32`", Map.entry("scaled", f32 / 8));
            row(name, ours, rate, "mmasim", Map.entry("scaled", simulated));
        }
    }

    private double gemm(String problem) throws RunnerException {
        return milliseconds("GemmBenchmark.multiply", Map.of("problem", problem));
    }

    /** The median of five iterations. The first benchmark warms up for longer, while the JIT compiles the kernels. */
    private double milliseconds(String benchmark, Map<String, String> parameters) throws RunnerException {
        ChainedOptionsBuilder options = new OptionsBuilder()
                .include("\\." + benchmark + "$")
                .param("threads", Integer.toString(threads))
                .forks(0)
                .warmupIterations(warm ? 5 : 20)
                .warmupTime(TimeValue.milliseconds(300))
                .measurementIterations(5)
                .measurementTime(TimeValue.milliseconds(200))
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT);
        parameters.forEach(options::param);
        warm = true;
        return new Runner(options.build())
                .runSingle()
                .getPrimaryResult()
                .getStatistics()
                .getPercentile(50);
    }

    private static String perSecond(double work, double milliseconds, String unit) {
        return String.format(Locale.ROOT, "%.1f %s", work / milliseconds / 1e6, unit);
    }

    private static void row(String name, double ours, String rate, String peer, Map.Entry<String, Double> theirs) {
        double ratio = theirs.getValue() / ours;
        System.out.printf(
                Locale.ROOT,
                "| %s | %.1f | %s | %s, %s | %.1f | %." + (ratio < 2 ? 2 : 1) + "f× |%n",
                name,
                ours,
                rate,
                peer,
                theirs.getKey(),
                theirs.getValue(),
                ratio);
    }
}
