package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.crosscheck.Case;
import dev.fewbits.crosscheck.Cases;
import dev.fewbits.crosscheck.Crosscheck;
import dev.fewbits.crosscheck.Outcome;
import dev.fewbits.crosscheck.Outcomes;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;

/** What must hold on every device, real or not. */
final class DeviceChecks {
    private static final long[][] GEMM_SHAPES = {{70, 41, 300}, {1, 8, 256}, {33, 130, 131}};

    private DeviceChecks() {}

    static void pass(HipBackend gpu, List<Case> cases) {
        Outcomes outcomes = Crosscheck.run(gpu, cases);
        assertThat(outcomes.passed()).as("%s", outcomes).isTrue();
        assertThat(outcomes.with(Outcome.Status.UNSUPPORTED)).isEmpty();
    }

    static String chosen(HipBackend gpu, Request<?> request) {
        return gpu.choices(request).getLast().kernel();
    }

    /** Asks which kernel runs as well, because one that is disabled leaves right answers behind. */
    static void matrixKernelIsRight(HipBackend gpu, MatrixCase kind) {
        Samples data = new Samples(1, kind.toString());
        for (long[] shape : GEMM_SHAPES) {
            Gemm real = kind.uneven(data, shape[0], shape[1], shape[2]);
            Gemm whole = kind.exactlySummable(data, shape[0], shape[1], shape[2])
                    .withStart(data.smallIntegers(Formats.F32, real.shape()))
                    .withBias(data.smallIntegers(Formats.BF16, real.n()));
            assertThat(chosen(gpu, real)).as("%s", gpu.choices(real)).isEqualTo(kind.kernel());
            pass(gpu, List.of(Case.of(kind + " real", () -> real), Case.of(kind + " exactly-summable", () -> whole)));
            assertThat(GemmBound.on(gpu.architecture(), real)
                            .check(gpu.run(real))
                            .outside())
                    .as("%s", real)
                    .isZero();
        }
        GroupedGemm grouped = new GroupedGemm(LongStream.of(17, 0, 65)
                .mapToObj(m -> kind.exactlySummable(data, m, 24, 256))
                .toList());
        pass(gpu, List.of(Case.of(kind + " grouped exactly-summable", () -> grouped)));
    }

    /** Returns what was learnt of each instruction. */
    static List<Probe.Finding> probesFit(HipBackend gpu, int cases) {
        List<Probe.Finding> found = Probe.all(gpu).stream()
                .map(probe -> probe.run(cases, line -> {}))
                .toList();
        assertThat(found).isNotEmpty().allMatch(Probe.Finding::fits);
        gpu.architecture()
                .accumulator()
                .ifPresent(own -> assertThat(found)
                        .allSatisfy(each -> assertThat(each.sameAs()).contains(own)));
        return found;
    }

    /** Of the portable kernel, and under the chip's own model also of the matrix unit. */
    static void modelIsRightAtTheEdges(HipBackend gpu, String accumulator, Format format) {
        Samples data = new Samples(1, accumulator);
        Tensor dense = data.anyCodes(format, 64, 37);
        Tensor sparse = Samples.tabulate(format, i -> data.below(16) == 0 ? dense.get(i) : 0, 64, 37);
        for (Tensor a : List.of(dense, sparse, data.uneven(format, 64, 37))) {
            for (Tensor b : List.of(sparse, data.uneven(format, 64, 37))) {
                Gemm gemm = Gemm.of(a, b)
                        .withStart(data.anyCodes(Formats.F32, 64, 64))
                        .withAccumulator(Accumulator.parse(accumulator));
                pass(gpu, List.of(Case.of(accumulator + " " + format, () -> gemm)));
            }
        }
    }

    /** The backend must have been opened for the fastest kernels. */
    static void fastKernelsAreRight(HipBackend gpu, Scheme scheme, Format wide) {
        Samples data = new Samples(1, scheme + " " + wide);
        long[] shape = {2, 37, 768};
        Tensor uneven = data.uneven(wide, shape);
        Tensor multipliers = data.anyCodes(
                scheme.scaleRule().scaleFormat(), scheme.grid(shape).shape());
        Tensor codes = data.anyCodes(scheme.format(), shape);
        List<Request<?>> requests = List.of(
                Quantize.of(uneven, scheme),
                Quantize.of(data.hard(wide, scheme.format(), shape), scheme),
                Quantize.of(data.nonFinite(wide, shape), scheme),
                Quantize.of(data.finiteCodes(wide, shape), scheme),
                Quantize.of(data.hard(wide, scheme.format(), shape), scheme, data.unevenScales(scheme, shape)),
                new Measure(Quantize.of(uneven, scheme)),
                new Measure(Quantize.of(data.hard(wide, scheme.format(), shape), scheme)),
                new Measure(Quantize.of(data.nonFinite(wide, shape), scheme)),
                new Measure(Quantize.of(data.finiteCodes(wide, shape), scheme)),
                new Dequantize(scheme.quantize(uneven), wide),
                new Dequantize(QuantizedTensor.of(scheme, codes, data.scales(scheme, multipliers::get, shape)), wide));
        for (Request<?> request : requests) {
            if (request instanceof Dequantize || scheme.zeroPointFormat().isEmpty()) {
                assertThat(chosen(gpu, request)).as("%s", gpu.choices(request)).doesNotEndWith("portable");
            }
            pass(gpu, List.of(Case.of(request.toString(), () -> request)));
        }
        MeasureAll all = new MeasureAll(uneven, List.of(scheme, Scheme.parse("nf4/group=64"), scheme));
        assertThat(gpu.run(all).sums())
                .isEqualTo(all.parts().stream().map(gpu::run).toList());
    }

    /** Starting accumulators of every size, steps of zeros, and groups that cut a step in two. */
    static void cdna3IsRightAtTheEdges(HipBackend gpu) {
        Samples data = new Samples(1, "cdna3");
        for (String name : List.of("e4m3fnuz", "e5m2fnuz", "e5m2fnuz/group=24")) {
            OperandKind kind = OperandKind.parse(name);
            Tensor dense = data.finiteCodes(kind.format(), 128, 40);
            Tensor sparse = Samples.tabulate(kind.format(), i -> data.below(16) == 0 ? dense.get(i) : 0, 128, 40);
            for (Tensor start : List.of(data.anyCodes(Formats.F32, 128, 128), data.anyCodes(Formats.F16, 128, 128))) {
                for (Tensor a : List.of(dense, sparse)) {
                    Gemm gemm = Gemm.of(kind.of(a, data), kind.of(data.finiteCodes(kind.format(), 128, 40), data))
                            .withStart(start)
                            .withAccumulator(Accumulator.parse("cdna3"));
                    pass(gpu, List.of(Case.of(name, () -> gemm)));
                }
            }
        }
    }

    static void tensorsStayResident(HipBackend gpu) {
        Samples data = new Samples(1, "resident");
        Scheme scheme = Scheme.parse("int4/group=32/asym");
        Tensor x = data.uneven(Formats.BF16, 7, 99);
        Tensor w = data.uneven(Formats.F32, 3, 21, 99);
        QuantizedTensor expected = scheme.quantize(w);
        try (DeviceArena arena = gpu.newArena()) {
            Tensor residentW = arena.upload(w);
            QuantizedTensor q = gpu.run(Quantize.of(residentW, scheme), arena);
            // Rows of 198 bytes, so this view is not aligned.
            Tensor y = gpu.run(Gemm.of(arena.upload(x).slice(0, 1, 6), q), arena);

            assertThat(arena.download(q).sameBits(expected)).isTrue();
            assertThat(arena.download(y)
                            .sameBits(Gemm.of(x.slice(0, 1, 6), expected).run()))
                    .isTrue();
            assertThat(gpu.run(new Compare(w, residentW)).mismatches()).isZero();
            assertThat(gpu.run(new Dequantize(arena.upload(expected), Formats.F32))
                            .sameBits(expected.dequantize()))
                    .isTrue();
            Tensor kept;
            try (DeviceArena brief = gpu.newArena()) {
                kept = arena.upload(brief.upload(w));
            }
            // This takes the block that was just copied from.
            arena.upload(data.uneven(Formats.F32, w.shape()));
            assertThat(arena.download(kept).sameBits(w)).isTrue();
            Tensor large = data.anyCodes(Formats.UINT8, (9 << 20) + 3);
            assertThat(arena.download(arena.upload(large)).sameBits(large)).isTrue();
            assertThatThrownBy(() -> y.get(0)).isInstanceOf(IllegalStateException.class);

            Tensor spoiled = arena.upload(Tensor.of(new float[] {1, 2, Float.NaN}));
            assertThatThrownBy(() -> gpu.run(Quantize.of(spoiled, scheme), arena))
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining("index 2");
        }
    }

    static void threadsShareIt(HipBackend gpu) throws Exception {
        List<Case> cases =
                Cases.matching(2, List.of("*:mxfp4:*")).stream().limit(24).toList();
        assertThat(cases).hasSize(24);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<?> done : cases.stream()
                    .map(each -> threads.submit(() -> pass(gpu, List.of(each))))
                    .toList()) {
                done.get();
            }
        }
    }

    static void outOfMemoryIsClearAndHarmless(HipBackend gpu) {
        try (DeviceArena arena = gpu.newArena()) {
            assertThatThrownBy(() -> Tensor.allocate(Formats.F32, arena, 1L << 40))
                    .isInstanceOf(UnavailableException.class)
                    .hasMessageContaining("out of GPU memory: 4398046511104 bytes");
        }
        assertThat(gpu.run(Cast.of(Tensor.of(new float[] {500}), Formats.E4M3FN))
                        .get(0))
                .isEqualTo(448);
    }
}
