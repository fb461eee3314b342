package dev.fewbits.benchmarks;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Times each benchmark and then its peer, and prints the ratios as Markdown. */
public final class SideBySide {
    private static final double ELEMENTS = 4096.0 * 4096;
    private static final double CUBE = 2 * Math.pow(BlasBenchmark.SIDE, 3);
    private static final double SIMULATED_OPERATIONS = 2.0 * 64 * 64 * 1024;

    private final PythonPeers peers;
    private final Stopwatch stopwatch;

    private SideBySide(PythonPeers peers, int threads) {
        this.peers = peers;
        stopwatch = new Stopwatch(threads, 250);
    }

    /** Takes the Python interpreter, the peers' script, the number of threads, and the parts to run. */
    public static void main(String[] args) throws IOException {
        int threads = Integer.parseInt(args[2]);
        try (PythonPeers peers = new PythonPeers(args[0], args[1], threads)) {
            SideBySide run = new SideBySide(peers, threads);
            System.out.printf(
                    Locale.ROOT,
                    "%d threads read %.1f GB/s, and their multiply-adds peak at %.0f GFLOP/s.%n%n",
                    threads,
                    run.stopwatch.readGigabytesPerSecond(),
                    run.stopwatch.peakGigaflops());
            System.out.println(
                    "| Case | fewbits, ms | Rate | Peer | Peer, ms | Ratio |\n|---|---:|---:|---|---:|---:|");
            for (String part : List.of(args).subList(3, args.length)) {
                switch (part) {
                    case "quantize" ->
                        List.of("mxfp8", "mxfp4", "nvfp4", "e4m3fn/row", "int8/row", "int4/group=128")
                                .forEach(scheme -> run.againstTorchao(part, scheme));
                    case "measure" -> List.of("mxfp8", "mxfp4").forEach(scheme -> run.againstTorchao(part, scheme));
                    case "cast" -> run.casts();
                    case "gemm" -> run.products();
                    case "chips" -> run.chips();
                    default -> throw new IllegalArgumentException("no part is called " + part);
                }
            }
        }
    }

    private void casts() {
        for (String source : List.of("f32", "bf16")) {
            double ours = stopwatch.milliseconds("CastBenchmark.cast", Map.of("format", "e4m3fn", "source", source));
            String name = "cast `e4m3fn`, " + source;
            row(name, ours, perSecond(ELEMENTS, ours, "G/s"), "PyTorch", peers.fastest("cast", "e4m3fn", source));
            row(
                    name,
                    ours,
                    perSecond(ELEMENTS, ours, "G/s"),
                    "NumKong",
                    peers.fastest("numkong-cast", "e4m3fn", source));
        }
    }

    private void againstTorchao(String operation, String scheme) {
        for (String source : List.of("f32", "bf16")) {
            double ours = stopwatch.milliseconds(
                    "QuantizeBenchmark." + operation, Map.of("scheme", scheme, "source", source));
            String name = operation + " `" + scheme + "`, " + source;
            row(name, ours, perSecond(ELEMENTS, ours, "G/s"), "torchao", peers.fastest(operation, scheme, source));
        }
    }

    private void products() {
        for (String weights : List.of("mxfp8", "mxfp4", "int4/group=128")) {
            double ours = stopwatch.gemm("8x4096x4096 bf16 " + weights + " f32");
            String name = "GEMM 8×4096×4096, `" + weights + "`";
            row(
                    name,
                    ours,
                    perSecond(16 * ELEMENTS, ours, "GFLOP/s"),
                    "torchao",
                    peers.fastest("skinny", weights, "bf16"));
        }
        Map.Entry<String, Double> blas = Map.entry("sgemm", stopwatch.milliseconds("BlasBenchmark.sgemm", Map.of()));
        double f32 = cube("f32 f32 f32", "ND4J's OpenBLAS", blas);
        cube("e4m3fn/row e4m3fn/row f32", "ND4J's OpenBLAS", blas);
        cube("mxfp8 mxfp8 f32", "ND4J's OpenBLAS", blas);
        cube("e4m3fn e4m3fn f32", "NumKong", peers.fastest("numkong-gemm", "e4m3fn", "f32"));
        cube("int8/row int8/row integer", "our `f32`", Map.entry("2048³", f32));
    }

    private double cube(String product, String peer, Map.Entry<String, Double> theirs) {
        double ours = stopwatch.gemm("2048x2048x2048 " + product);
        row("GEMM 2048³, `" + product + "`", ours, perSecond(CUBE, ours, "GFLOP/s"), peer, theirs);
        return ours;
    }

    private void chips() {
        double f32 = stopwatch.gemm("2048x2048x2048 f32 f32 f32");
        for (String chip : List.of("cdna3", "hopper")) {
            String format = chip.equals("cdna3") ? "e4m3fnuz" : "e4m3fn";
            double ours = stopwatch.gemm("1024x1024x1024 " + format + " " + format + " " + chip);
            String name = "GEMM 1024³, `" + chip + "`";
            String rate = perSecond(CUBE / 8, ours, "GFLOP/s");
            double simulated = peers.fastest("simulate", chip, "f32").getValue() * CUBE / 8 / SIMULATED_OPERATIONS;
            row(name, ours, rate, "our `f32`", Map.entry("scaled", f32 / 8));
            row(name, ours, rate, "mmasim", Map.entry("scaled", simulated));
        }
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
