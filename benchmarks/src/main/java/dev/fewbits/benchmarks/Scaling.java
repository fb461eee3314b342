package dev.fewbits.benchmarks;

import java.util.Locale;
import java.util.Map;

/** Prints how the main operations scale with the number of threads, as Markdown. */
public final class Scaling {
    private static final int SIDE = 8192;

    private Scaling() {}

    /** Takes the most threads to try. */
    public static void main(String[] args) {
        System.out.println(
                "| Threads | Quantize `mxfp8`, G/s | The same into used memory | Measure `mxfp4`, G/s | Read, GB/s "
                        + "| `f32`, GFLOP/s | `hopper`, GFLOP/s | FMA peak, GFLOP/s |\n|---:|---:|---:|---:|---:|---:|---:|---:|");
        for (int threads = Integer.parseInt(args[0]);
                threads > 0;
                threads = threads == 1 ? 0 : Math.ceilDiv(threads, 4)) {
            Stopwatch stopwatch = new Stopwatch(threads, 80);
            System.out.printf(
                    Locale.ROOT,
                    "| %d | %.1f | %.1f | %.1f | %.0f | %.0f | %.0f | %.0f |%n",
                    threads,
                    rate(stopwatch, "quantize", "mxfp8"),
                    rate(stopwatch, "quantizeIntoUsedMemory", "mxfp8"),
                    rate(stopwatch, "measure", "mxfp4"),
                    stopwatch.readGigabytesPerSecond(),
                    2 * Math.pow(2048, 3) / stopwatch.gemm("2048x2048x2048 mxfp8 mxfp8 f32") / 1e6,
                    2 * Math.pow(1024, 3) / stopwatch.gemm("1024x1024x1024 e4m3fn e4m3fn hopper") / 1e6,
                    stopwatch.peakGigaflops());
        }
    }

    private static double rate(Stopwatch stopwatch, String operation, String scheme) {
        Map<String, String> parameters = Map.of("scheme", scheme, "source", "bf16", "side", "" + SIDE);
        return SIDE * SIDE / stopwatch.milliseconds("QuantizeBenchmark." + operation, parameters) / 1e6;
    }
}
