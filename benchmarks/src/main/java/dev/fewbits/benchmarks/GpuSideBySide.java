package dev.fewbits.benchmarks;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.hip.DeviceArena;
import dev.fewbits.hip.HipBackend;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;

/**
 * Times the GPU's kernels by device events, with the data resident, and then PyTorch's, and prints Markdown. Each result
 * is held against the Java backend's before its row is printed.
 */
public final class GpuSideBySide {
    private static final List<String> ELEMENTWISE = List.of(
            "quantize 32768x16384 bf16 mxfp8",
            "quantize 32768x16384 bf16 mxfp4",
            "quantize 32768x16384 bf16 e4m3fn/row",
            "quantize 32768x16384 bf16 e4m3fn/group=128",
            "quantize 32768x16384 bf16 e4m3fn/block=128x128",
            "quantize 32768x16384 bf16 e4m3fn/tensor",
            "quantize 32768x16384 bf16 e4m3fnuz/row",
            "quantize 32768x16384 bf16 nvfp4",
            "quantize 16384x16384 f32 mxfp4",
            "cast 32768x16384 bf16 e4m3fn",
            "dequantize 32768x16384 bf16 mxfp4",
            "measure 32768x16384 bf16 mxfp4");
    private static final List<String> PRODUCTS = List.of(
            "gemm 8192x8192x8192 e4m3fn/tensor e4m3fn/tensor hopper",
            "gemm 8192x8192x8192 e4m3fn/row e4m3fn/row hopper",
            "gemm 8192x8192x8192 e4m3fn/row e4m3fn/row hopper/promote=128",
            "gemm 8192x8192x8192 e4m3fn/group=128 e4m3fn/block=128x128 hopper",
            "gemm 8192x8192x8192 int8/row int8/row integer");
    private static final List<String> MODELS = List.of(
            "gemm 4096x4096x4096 e4m3fnuz e4m3fnuz cdna3",
            "gemm 4096x4096x4096 e4m3fn e4m3fn blackwell",
            "gemm 4096x4096x4096 e4m3fn e4m3fn f32");
    private static final int CPU_THREADS = 2;

    private record Timing(double milliseconds, long bytes, String kernel) {}

    private final HipBackend gpu;
    private final PythonPeers peers;
    private final String wanted;

    private GpuSideBySide(HipBackend gpu, PythonPeers peers, String wanted) {
        this.gpu = gpu;
        this.peers = peers;
        this.wanted = wanted;
    }

    /** Takes the Python interpreter, the peers' script and, optionally, text that a case's name must hold. */
    public static void main(String[] args) throws IOException {
        try (HipBackend gpu = HipBackend.open();
                PythonPeers peers = new PythonPeers(args[0], args[1], CPU_THREADS)) {
            System.out.println(gpu);
            GpuSideBySide run = new GpuSideBySide(gpu, peers, args.length > 2 ? args[2] : "");
            run.products();
            run.models();
            run.elementwise();
        }
    }

    private List<Problem> chosen(List<String> problems) {
        return problems.stream()
                .filter(each -> each.contains(wanted))
                .map(Problem::parse)
                .toList();
    }

    private void elementwise() {
        double copy = (2L << 30) / peer(Problem.parse("copy 32768x16384 bf16")).getValue() / 1e9;
        print("%nA copy moves %.2f TB/s, read plus written.%n", copy);
        print("| Case | Kernel | ms | TB/s | Of copy | Peer | Peer, ms |%n|---|---|---:|---:|---:|---|---:|");
        for (Problem problem : chosen(ELEMENTWISE)) {
            Timing ours = time(problem);
            double rate = ours.bytes / ours.milliseconds / 1e9;
            Map.Entry<String, Double> theirs = peer(problem);
            print(
                    "| `%s` | %s | %.3f | %.2f | %.0f%% | %s | %.3f |",
                    problem,
                    ours.kernel,
                    ours.milliseconds,
                    rate,
                    100 * rate / copy,
                    theirs.getKey(),
                    theirs.getValue());
        }
    }

    private void products() {
        print("%n| Case | Kernel | TFLOP/s | Peer | Peer, TFLOP/s | Ratio |%n|---|---|---:|---|---:|---:|");
        for (Problem problem : chosen(PRODUCTS)) {
            Timing ours = time(problem);
            Map.Entry<String, Double> theirs = peer(problem);
            print(
                    "| `%s` | %s | %.0f | %s | %.0f | %.2f× |",
                    problem,
                    ours.kernel,
                    problem.work() / ours.milliseconds / 1e9,
                    theirs.getKey(),
                    problem.work() / theirs.getValue() / 1e9,
                    theirs.getValue() / ours.milliseconds);
        }
    }

    private void models() {
        print(
                "%n| Case | Kernel | GFLOP/s | Java on %d threads, GFLOP/s | Ratio |%n|---|---|---:|---:|---:|",
                CPU_THREADS);
        for (Problem problem : chosen(MODELS)) {
            Timing ours = time(problem);
            Request<?> corner = problem.corner().onHost();
            try (Backend cpu = Backends.java(CPU_THREADS)) {
                double onCpu = problem.corner().work() / median(1, 3, () -> wallMilliseconds(cpu, corner)) / 1e6;
                double onGpu = problem.work() / ours.milliseconds / 1e6;
                print("| `%s` | %s | %.0f | %.1f | %.0f× |", problem, ours.kernel, onGpu, onCpu, onGpu / onCpu);
            }
        }
    }

    private Timing time(Problem problem) {
        try (DeviceArena arena = gpu.newArena()) {
            Request<?> request = problem.in(arena);
            double milliseconds = median(10, 31, () -> gpu.time(request).toNanos() / 1e6);
            Object result = gpu.run(request, arena);
            Object expected = Backends.java().run((result instanceof ErrorSums ? problem : problem.corner()).onHost());
            Workloads.verify(Workloads.agree(lastPeriod(problem, result, arena), expected), problem);
            return new Timing(
                    milliseconds,
                    bytesRead(request) + bytesOf(result),
                    gpu.choices(request).getLast().kernel());
        }
    }

    /** The end of a result, which must equal its start. */
    private static Object lastPeriod(Problem problem, Object result, DeviceArena arena) {
        long rows = problem.sizes().getFirst();
        long top = rows - Problem.DISTINCT_ROWS;
        if (result instanceof Tensor tensor) {
            Tensor bottom = arena.download(tensor.slice(0, top, rows));
            return problem.operation().equals("gemm")
                    ? bottom.slice(1, bottom.columns() - Problem.DISTINCT_ROWS, bottom.columns())
                    : bottom;
        }
        return result instanceof QuantizedTensor quantized
                ? arena.download(quantized).slice(0, top, rows)
                : result;
    }

    /** Each byte counts once, even where a scale for the whole tensor takes a second pass. */
    private static long bytesRead(Request<?> request) {
        return switch (request) {
            case Cast cast -> bytesOf(cast.source());
            case Quantize quantize -> bytesOf(quantize.source());
            case Measure measure -> bytesRead(measure.quantization());
            case Dequantize dequantize -> bytesOf(dequantize.source());
            default -> 0;
        };
    }

    private static long bytesOf(Object value) {
        return switch (value) {
            case Tensor tensor -> tensor.data().byteSize();
            case QuantizedTensor quantized ->
                bytesOf(quantized.codes()) + bytesOf(quantized.scales().multipliers());
            default -> 0;
        };
    }

    private Map.Entry<String, Double> peer(Problem problem) {
        String[] words = problem.toString().split(" ", 3);
        return peers.fastest(words[0], words[1], words[2]);
    }

    private static double wallMilliseconds(Backend backend, Request<?> request) {
        long start = System.nanoTime();
        backend.run(request);
        return (System.nanoTime() - start) / 1e6;
    }

    private static double median(int warmUps, int runs, DoubleSupplier timing) {
        double[] times = DoubleStream.generate(timing).limit(warmUps + runs).toArray();
        return DoubleStream.of(times).skip(warmUps).sorted().toArray()[runs / 2];
    }

    @SuppressWarnings("AnnotateFormatMethod") // not worth a dependency
    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
