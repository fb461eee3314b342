package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Quantize;
import dev.fewbits.crosscheck.Cases;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.RandomModels;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs on this machine's GPU, given {@code -Dfewbits.gpu=true}. It needs 16 GiB there. */
class RealGpuTest {
    private static final int MOST_BACKENDS = 16;

    private static HipBackend open(String kernels) {
        assumeTrue(Boolean.getBoolean("fewbits.gpu"), "pass -Dfewbits.gpu=true on a machine with a GPU");
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.put("FEWBITS_GPU_KERNELS", kernels);
        return HipBackend.open(environment);
    }

    /** A backend for each core, so that kernels compile side by side. */
    private static <T> void onAllCores(String kernels, List<T> work, BiConsumer<HipBackend, T> check)
            throws InterruptedException, ExecutionException {
        open(kernels).close();
        List<T> mixed = new ArrayList<>(work);
        Collections.shuffle(mixed, new Random(1));
        Queue<T> left = new ConcurrentLinkedQueue<>(mixed);
        Callable<Object> worker = Executors.callable(() -> {
            try (HipBackend gpu = open(kernels)) {
                Stream.generate(left::poll).takeWhile(Objects::nonNull).forEach(each -> check.accept(gpu, each));
            }
        });
        int cores = Math.min(Runtime.getRuntime().availableProcessors(), MOST_BACKENDS);
        try (ExecutorService threads = Executors.newFixedThreadPool(cores)) {
            for (Future<?> done : threads.invokeAll(Collections.nCopies(cores, worker))) {
                done.get();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "portable"})
    void theCrosscheckPasses(String kernels) throws Exception {
        onAllCores(kernels, Cases.all(1), (gpu, each) -> DeviceChecks.pass(gpu, List.of(each)));
    }

    @Test
    void theMatrixKernelsAreChosenAndRight() throws Exception {
        try (HipBackend first = open("auto")) {
            onAllCores("auto", MatrixCase.of(first.architecture().name()), (gpu, kind) -> {
                DeviceChecks.matrixKernelIsRight(gpu, kind);
                // More tiles than one band of the Hopper kernel, and more steps than its ring of stages.
                Gemm large = kind.uneven(new Samples(1, "large"), 2200, 300, 1100);
                if (large.accumulator().equals(Accumulator.NATIVE)) {
                    assertThat(GemmBound.on(gpu.architecture(), large)
                                    .check(gpu.run(large))
                                    .outside())
                            .as("%s", kind)
                            .isZero();
                } else {
                    assertThat(gpu.run(large).sameBits(large.run()))
                            .as("%s", kind)
                            .isTrue();
                }
            });
        }
    }

    @Test
    void theFastKernelsAreChosenAndRight() throws Exception {
        List<String> schemes = List.of(
                "mxfp8",
                "mxfp8-e5m2",
                "mxfp6-e3m2",
                "mxfp4",
                "mxint8",
                "nvfp4",
                "torchao:mxfp8",
                "torchao:nvfp4",
                "torchao:fp8-row",
                "e4m3fn/tensor",
                "e4m3fn/row",
                "e4m3fn/group=128",
                "e4m3fn/block=128x128",
                "e4m3fnuz/row/max=224",
                "e2m1/block=128x512",
                "int8/row",
                "uint4/group=128/asym");
        onAllCores("fastest", schemes, (gpu, scheme) -> {
            DeviceChecks.fastKernelsAreRight(gpu, Scheme.parse(scheme), Formats.BF16);
            DeviceChecks.fastKernelsAreRight(gpu, Scheme.parse(scheme), Formats.F32);
        });
    }

    @Test
    void theProbeLearnsEveryInstruction() {
        try (HipBackend gpu = open("auto")) {
            DeviceChecks.probesFit(gpu, Probe.USUAL_CASES);
        }
    }

    @Test
    void thePortableKernelRunsAnyModel() throws Exception {
        Random random = new Random(1);
        List<String> models = Stream.concat(
                        Stream.of("cdna2", "rdna3", "rdna4"),
                        Stream.generate(() -> RandomModels.draw(random, 32)).limit(48))
                .toList();
        onAllCores("auto", models, (gpu, model) -> {
            DeviceChecks.modelIsRightAtTheEdges(gpu, model, Formats.BF16);
            DeviceChecks.modelIsRightAtTheEdges(gpu, model, Formats.F16);
        });
    }

    @Test
    void memoryAndThreadsBehave() throws Exception {
        try (HipBackend gpu = open("auto")) {
            DeviceChecks.cdna3IsRightAtTheEdges(gpu);
            DeviceChecks.tensorsStayResident(gpu);
            DeviceChecks.threadsShareIt(gpu);
            DeviceChecks.outOfMemoryIsClearAndHarmless(gpu);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "portable"})
    void elementsBeyond32BitsAreReached(String kernels) {
        Scheme scheme = Scheme.parse("mxfp4");
        long rows = (1 << 20) + 8;
        Tensor tail = new Samples(1, "tail").uneven(Formats.BF16, 8, 4096);
        try (HipBackend gpu = open(kernels);
                DeviceArena arena = gpu.newArena()) {
            Tensor source = Tensor.allocate(Formats.BF16, arena, rows, 4096);
            Tensor zeros = Tensor.allocate(Formats.BF16, Tensor.HEAP, 1 << 14, 4096);
            for (long top = 0; top < rows; top += zeros.rows()) {
                Tensor part = top + zeros.rows() > rows ? tail : zeros;
                MemorySegment place = source.slice(0, top, top + part.rows()).data();
                gpu.run(Cast.of(part, Formats.BF16), (bytes, alignment) -> place);
            }
            QuantizedTensor all = gpu.run(Quantize.of(source, scheme), arena);
            QuantizedTensor expected = scheme.quantize(tail);

            assertThat(arena.download(all.slice(0, rows - 8, rows)).sameBits(expected))
                    .isTrue();
            assertThat(gpu.run(new CompareQuantized(source, all)).maxErrorIndex())
                    .isEqualTo((1L << 32)
                            + Backends.scalar()
                                    .run(new CompareQuantized(tail, expected))
                                    .maxErrorIndex());
        }
    }

    @Test
    void everyFloatCastsAsInTheEmulation() throws Exception {
        int chunk = 1 << 24;
        List<Format> formats = List.of(Formats.E4M3FN, Formats.E5M2, Formats.E4M3FNUZ, Formats.E5M2FNUZ);
        onAllCores("auto", IntStream.range(0, 256).boxed().toList(), (gpu, number) -> {
            int[] bits = new int[chunk];
            Arrays.setAll(bits, i -> number * chunk + i);
            Tensor floats = Tensor.of(Formats.F32, MemorySegment.ofArray(bits), chunk);
            try (DeviceArena arena = gpu.newArena()) {
                Tensor resident = arena.upload(floats);
                for (Format format : formats) {
                    Tensor expected = Backends.java(1).run(Cast.of(floats, format));
                    assertThat(gpu.run(Cast.of(resident, format)).sameBits(expected))
                            .as("%s, chunk %d", format, number)
                            .isTrue();
                }
            }
        });
    }
}
