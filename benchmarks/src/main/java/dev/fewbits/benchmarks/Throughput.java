package dev.fewbits.benchmarks;

import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Prints the rate of every named scheme, option, cast and accumulator as Markdown, so that a slow one stands out. */
public final class Throughput {
    private static final int SIDE = 2048;
    private static final List<String> OPTIONS = List.of(
            "e4m3fn/tensor",
            "e4m3fn/row",
            "e4m3fn/column",
            "e4m3fn/block=128x128",
            "e4m3fn/group=24",
            "e4m3fn/group=8",
            "e3m4/row",
            "f16/row",
            "int8/row",
            "int3/group=64",
            "int4/group=128",
            "nf4/group=64",
            "int4/group=32/asym",
            "int4/group=32/zero=float",
            "int8/row/scale-format=bf16",
            "mxfp4/axis=0",
            "mxfp4/scale=rceil",
            "mxfp8/round=toward-zero",
            "mxfp8/round=stochastic",
            "mxfp8/overflow=nonfinite",
            "int8/row/percentile=99.9",
            "mxfp4/scale=mse",
            "nvfp4/scale=mse",
            "int4/group=128/scale=mse");
    private static final List<String> CASTS =
            List.of("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e3m2", "e2m1", "int8", "int4", "bf16", "f16");
    private static final List<String> PRODUCTS = List.of(
            "f32 f32 f32",
            "e4m3fn/group=128 e4m3fn/block=128x128 f32",
            "nvfp4 nvfp4 f32",
            "bf16 int4/group=32/asym f32",
            "e4m3fn e4m3fn f32/split=4",
            "int8/row int8/row integer",
            "f32 f32 exact",
            "mxfp8 mxfp8 exact",
            "e4m3fn e4m3fn exact/promote=128",
            "e4m3fnuz e4m3fnuz cdna3",
            "bf16 bf16 cdna3",
            "e4m3fn e4m3fn hopper",
            "e4m3fn e4m3fn hopper/promote=128",
            "bf16 bf16 hopper",
            "e4m3fn e4m3fn ada",
            "mxfp8 mxfp8 blackwell",
            "nvfp4 nvfp4 blackwell");

    private Throughput() {}

    /** Takes the number of threads. */
    public static void main(String[] args) {
        Stopwatch stopwatch = new Stopwatch(Integer.parseInt(args[0]), 80);
        System.out.println("| Scheme | Quantize | Dequantize | Measure |\n|---|---:|---:|---:|");
        for (String scheme : Stream.concat(Scheme.named().stream().map(Scheme::toString), OPTIONS.stream())
                .toList()) {
            System.out.print("| `" + scheme + "` |");
            for (String operation : List.of("quantize", "dequantize", "measure")) {
                printRate(stopwatch, "QuantizeBenchmark." + operation, "scheme", scheme, "bf16");
            }
            System.out.println();
        }
        System.out.println("\n| Cast to | From f32 | From bf16 | From f16 | From f64 |\n|---|---:|---:|---:|---:|");
        for (String format : CASTS) {
            System.out.print("| `" + format + "` |");
            for (String source : List.of("f32", "bf16", "f16", "f64")) {
                printRate(stopwatch, "CastBenchmark.cast", "format", format, source);
            }
            System.out.println();
        }
        System.out.println("\n| A, B and accumulator | GFLOP/s |\n|---|---:|");
        for (String product : PRODUCTS) {
            double gigaflops = 2.0 * 512 * 512 * 1024 / stopwatch.gemm("512x512x1024 " + product) / 1e6;
            System.out.printf(Locale.ROOT, "| `%s` | %.0f |%n", product, gigaflops);
        }
    }

    private static void printRate(
            Stopwatch stopwatch, String benchmark, String parameter, String subject, String source) {
        double time =
                stopwatch.milliseconds(benchmark, Map.of(parameter, subject, "source", source, "side", "" + SIDE));
        System.out.printf(Locale.ROOT, " %.2f |", SIDE * SIDE / time / 1e6);
    }
}
