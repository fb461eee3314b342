package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.crosscheck.Case;
import dev.fewbits.crosscheck.Cases;
import dev.fewbits.crosscheck.Crosscheck;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testing.RandomModels;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The AMD kernels' unchanged sources, run on the host through the real launch path. */
class StandInTest {
    @ParameterizedTest
    @ValueSource(strings = {"gfx942", "gfx950", "gfx1250", "gfx1100", "gfx90a", "gfx1200", "gfx1201"})
    void theCrosscheckPasses(String architecture) {
        try (HipBackend gpu = StandIn.open(architecture, "auto")) {
            assertThat(gpu.architecture().name()).isEqualTo(architecture);
            DeviceChecks.pass(gpu, Cases.all(1));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx1151", "gfx1250-strict"})
    void aTargetOutsideTheTableGetsThePortableKernels(String architecture) {
        try (HipBackend gpu = StandIn.open(architecture, "auto")) {
            assertThat(gpu.architecture().name()).isEqualTo(architecture);
            assertThat(Probe.all(gpu)).isEmpty();
            DeviceChecks.pass(gpu, Cases.matching(1, List.of("gemm:bf16:bf16:*", "quantize:mxfp8:*")));
        }
    }

    @ParameterizedTest
    @CsvSource({"gfx90a, cdna2, f16 bf16", "gfx1100, rdna3, f16 bf16", "gfx1201, rdna4, f16 bf16 e5m2"})
    void theMatrixUnitAndThePortableKernelAreRightAtTheEdges(String architecture, String model, String formats) {
        for (String kernels : List.of("auto", "portable")) {
            try (HipBackend gpu = StandIn.open(architecture, kernels)) {
                Stream.of(formats.split(" ", -1))
                        .forEach(format -> DeviceChecks.modelIsRightAtTheEdges(gpu, model, Format.parse(format)));
            }
        }
    }

    @Test
    void aChipWithAModelMayLeaveItsMatrixUnitAlone() {
        try (HipBackend gpu = StandIn.open("gfx1201", "portable")) {
            DeviceChecks.pass(gpu, Cases.matching(1, List.of("gemm:*:native:*")));
        }
    }

    @Test
    void thePortableKernelRunsAnyModel() {
        Random random = new Random(1);
        try (HipBackend gpu = StandIn.open("gfx942", "portable")) {
            for (int i = 0; i < 24; i++) {
                DeviceChecks.modelIsRightAtTheEdges(
                        gpu, RandomModels.draw(random, 32), i % 2 == 0 ? Formats.BF16 : Formats.E5M2);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx942", "gfx950", "gfx1250", "gfx1100", "gfx90a", "gfx1200", "gfx1201"})
    void theProbeLearnsEveryInstruction(String architecture) {
        try (HipBackend gpu = StandIn.open(architecture, "auto")) {
            DeviceChecks.probesFit(gpu, 1000);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void theProbeLearnsAChipThatNobodyHasBuilt(int seed) {
        String drawn = RandomModels.draw(new Random(seed * 7919L), 16);
        try (HipBackend gpu = StandIn.open("gfx1100", "auto")) {
            StandIn.impose(drawn);
            Probe probe = Probe.all(gpu).get(seed % 2);
            Probe.Finding found = probe.run(20_000, line -> {});
            assertThat(found.fits()).as("%s for %s", found, drawn).isTrue();
            Samples data = new Samples(seed, "drawn");
            Gemm gemm = Gemm.of(data.uneven(probe.a(), 40, 256), data.uneven(probe.b(), 40, 256));
            assertThat(gemm.withAccumulator(found.accumulator()).run().toFloatArray())
                    .containsExactly(
                            gemm.withAccumulator(Accumulator.parse(drawn)).run().toFloatArray());
        } finally {
            StandIn.impose("");
        }
    }

    @Test
    void theRecordingsOfEveryInstructionGoToOneFile(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("recordings.gz");
        List<String> started = new ArrayList<>();
        try (HipBackend gpu = StandIn.open("gfx90a", "auto")) {
            Map<Probe, Probe.Finding> found =
                    Probe.runAll(gpu, 100, file, (probe, number) -> started.add(number + " " + probe.a()));
            assertThat(started).containsExactly("0 f16", "1 bf16");
            try (InputStream bytes = new GZIPInputStream(Files.newInputStream(file))) {
                String text = new String(bytes.readAllBytes(), StandardCharsets.UTF_8);
                assertThat(text).startsWith("# Stand-in (gfx90a");
                found.forEach((probe, finding) -> assertThat(text)
                        .contains(
                                "\n" + probe.kernel() + " " + probe.a() + " " + probe.b() + " ",
                                finding.accumulator().toString()));
            }
        }
    }

    @Test
    void theProbeSaysWhenNoModelFits() {
        try (HipBackend gpu = StandIn.open("gfx1100", "auto")) {
            StandIn.impose("step=4/bits=5");
            List<String> lines = new ArrayList<>();
            Probe.Finding found = Probe.all(gpu).getFirst().run(500, lines::add);
            assertThat(found.matched()).isLessThan(found.cases());
            assertThat(found.error()).isBetween(0x1p-6, 1.0);
            assertThat(lines)
                    .isNotEmpty()
                    .allMatch(line -> line.matches("wmma-half f16 f16( (\\w+,){15}\\w+){2} \\w+ \\w+"));
        } finally {
            StandIn.impose("");
        }
    }

    @Test
    void theCrosscheckHoldsAChipWithoutAModelToTheOneThatIsStated() {
        try (HipBackend gpu = StandIn.open("gfx950", "auto")) {
            DeviceChecks.pass(gpu, Cases.under(1, Accumulator.parse("matrix/inputs=f16/step=16/bits=30")));
            assertThat(Crosscheck.run(gpu, Cases.under(1, Accumulator.parse("matrix/inputs=f16/step=8/bits=30")))
                            .passed())
                    .isFalse();
        }
    }

    @Test
    void scaledFp8OnGfx950LeavesTheBoundOfF32() {
        Gemm gemm = MatrixCase.of("gfx950").stream()
                .filter(kind -> kind.kernel().equals("mfma-mx"))
                .findFirst()
                .orElseThrow()
                .uneven(new Samples(1, "coarse"), 64, 64, 128);
        try (HipBackend gpu = StandIn.open("gfx950", "auto")) {
            Tensor result = gpu.run(gemm);
            assertThat(GemmBound.anyOrder(gemm).check(result).outside()).isPositive();
            assertThat(GemmBound.on(gpu.architecture(), gemm).check(result).verdict())
                    .isEqualTo(GemmBound.Verdict.WITHIN);
        }
    }

    @Test
    void thePortableKernelsAlonePassItsGemms() {
        try (HipBackend gpu = StandIn.open("gfx942", "portable")) {
            DeviceChecks.pass(gpu, Cases.matching(1, List.of("gemm:*cdna3*", "gemm:*integer*")));
            DeviceChecks.cdna3IsRightAtTheEdges(gpu);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx942", "gfx950", "gfx1250", "gfx1100", "gfx90a", "gfx1200", "gfx1201"})
    void theMatrixKernelsAreChosenAndRight(String architecture) {
        try (HipBackend gpu = StandIn.open(architecture, "auto")) {
            assertThat(MatrixCase.of(architecture))
                    .isNotEmpty()
                    .allSatisfy(kind -> DeviceChecks.matrixKernelIsRight(gpu, kind));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "gfx942, e4m3fnuz/row/max=224, bf16",
        "gfx942, e5m2fnuz/tensor, f16",
        "gfx942, torchao:mxfp8/scale=rceil, f32",
        "gfx942, mxfp6-e3m2, bf16",
        "gfx942, torchao:int8-row, bf16",
        "gfx942, uint4/group=128/asym, f16",
        "gfx1250, e4m3fn/block=16x48, f32",
        "gfx1250, e4m3fnuz/group=128, f32",
        "gfx1250, e2m1/block=128x512, bf16",
        "gfx1250, nvfp4, bf16",
        "gfx1250, mxint8, f16"
    })
    void theFastKernelsAreChosenAndRight(String architecture, String scheme, String wide) {
        try (HipBackend gpu = StandIn.open(architecture, "fastest")) {
            DeviceChecks.fastKernelsAreRight(gpu, Scheme.parse(scheme), Format.parse(wide));
        }
    }

    @Test
    void aKernelThatFailsItsKnownAnswerIsDisabledAloud() {
        Samples data = new Samples(1, "faulty");
        List<Request<?>> requests = List.of(
                MatrixCase.of("gfx942").getFirst().uneven(data, 20, 20, 64),
                Cast.of(data.uneven(Formats.F32, 64), Formats.E4M3FNUZ));
        List<String> logged = new ArrayList<>();
        java.util.logging.Logger logger = java.util.logging.Logger.getLogger("dev.fewbits");
        try (HipBackend gpu = StandIn.open("gfx942", "auto")) {
            logger.setFilter(record -> !logged.add(record.getLevel() + " " + record.getMessage()));
            StandIn.setFaulty(true);
            for (Request<?> request : requests) {
                DeviceChecks.pass(gpu, List.of(Case.of("faulty", () -> request)));
                assertThat(DeviceChecks.chosen(gpu, request)).endsWith("portable");
                assertThat(gpu.choices(request).toString()).contains("failed its known-answer test: at index");
            }
        } finally {
            logger.setFilter(null);
            StandIn.setFaulty(false);
        }
        assertThat(logged).hasSize(2).allMatch(line -> line.matches("(?s)SEVERE GPU kernel \\S+ is DISABLED.*"));
    }

    @Test
    void theCompilerComesFromTheFolderOfTheRuntime(@TempDir Path root) throws IOException {
        Path lib = Files.createDirectory(root.resolve("lib"));
        Files.copy(StandIn.library(), lib.resolve("libamdhip64.so.7"));
        Map<String, String> environment = Map.of(
                "ROCM_PATH",
                root.toString(),
                "FEWBITS_CUDA_LIBRARY",
                root.resolve("absent").toString());
        assertThatThrownBy(() -> HipBackend.open(environment))
                .hasMessageContaining("libhiprtc.so was not found. Tried " + lib.resolve("libhiprtc.so") + ". ");
        Files.copy(StandIn.library(), lib.resolve("libhiprtc.so.7"));
        try (HipBackend gpu = HipBackend.open(environment)) {
            assertThat(gpu.toString()).startsWith("Stand-in");
        }
    }

    @Test
    void tensorsStayResident() {
        try (HipBackend gpu = StandIn.open("gfx942", "auto")) {
            DeviceChecks.tensorsStayResident(gpu);
        }
    }

    @Test
    void threadsShareOneBackend() throws Exception {
        try (HipBackend gpu = StandIn.open("gfx950", "auto")) {
            DeviceChecks.threadsShareIt(gpu);
        }
    }

    @Test
    void theNextSourceIsSentDuringATurnAndOnlyOnce() throws Exception {
        Samples data = new Samples(1, "overlap");
        Cast first = Cast.of(data.uneven(Formats.F32, 8), Formats.BF16);
        MeasureAll next = new MeasureAll(
                data.uneven(Formats.BF16, 64, 128), List.of(Scheme.parse("mxfp4"), Scheme.parse("int8/row")));
        long bytes = next.source().data().byteSize();
        try (HipBackend gpu = StandIn.open("gfx942", "portable")) {
            FutureTask<MeasureAll.Result> waiting = new FutureTask<>(() -> gpu.run(next));
            long[] before = {0};
            gpu.run(first, (size, alignment) -> {
                before[0] = StandIn.bytesUploaded();
                startUntilItWaits(waiting);
                assertThat(StandIn.bytesUploaded() - before[0]).isEqualTo(bytes);
                assertThat(gpu.run(first).sameBits(first.source().cast(Formats.BF16)))
                        .as("a request within a turn")
                        .isTrue();
                return Tensor.HEAP.allocate(size, alignment);
            });
            MeasureAll.Result result = waiting.get();

            assertThat(StandIn.bytesUploaded() - before[0]).isLessThan(2 * bytes);
            assertThat(result.sums())
                    .isEqualTo(next.parts().stream().map(gpu::run).toList());
        }
    }

    @Test
    void nothingIsSentBesideARequestThatMayNeedAllTheMemory() throws Exception {
        Cast small = Cast.of(Tensor.of(new float[] {500}), Formats.E4M3FN);
        try (HipBackend gpu = StandIn.open("gfx942", "portable");
                DeviceArena arena = gpu.newArena()) {
            arena.allocate((1L << 30) - StandIn.bytesInUse() - (1 << 20));
            FutureTask<Tensor> waiting = new FutureTask<>(() -> gpu.run(small));
            gpu.run(Cast.of(Tensor.of(new float[1 << 17]), Formats.BF16), (size, alignment) -> {
                long before = StandIn.bytesInUse();
                startUntilItWaits(waiting);
                assertThat(StandIn.bytesInUse()).isEqualTo(before);
                return Tensor.HEAP.allocate(size, alignment);
            });
            assertThat(waiting.get().get(0)).isEqualTo(448);
        }
    }

    private static void startUntilItWaits(Runnable request) {
        Thread thread = Thread.ofPlatform().start(request);
        while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
            Thread.onSpinWait();
        }
    }

    @Test
    void outOfMemoryIsClearAndHarmless() {
        try (HipBackend gpu = StandIn.open("gfx942", "auto")) {
            DeviceChecks.outOfMemoryIsClearAndHarmless(gpu);
        }
    }

    @Test
    void spareBlocksAreGivenUpBeforeMemoryRunsOut() {
        try (HipBackend gpu = StandIn.open("gfx942", "auto")) {
            for (long megabytes : new long[] {100, 1000}) {
                try (DeviceArena arena = gpu.newArena()) {
                    assertThat(arena.allocate(megabytes << 20).byteSize()).isEqualTo(megabytes << 20);
                }
            }
        }
    }

    @Test
    void closingFreesEverythingAndEndsEveryUse() {
        HipBackend gpu = StandIn.open("gfx942", "auto");
        long before = StandIn.bytesInUse();
        DeviceArena left = gpu.newArena();
        Tensor kept = left.upload(Tensor.of(new float[1000]));
        Tensor gone;
        try (DeviceArena arena = gpu.newArena()) {
            gone = gpu.run(Cast.of(kept, Formats.BF16), arena);
        }
        assertThat(StandIn.bytesInUse()).isGreaterThan(before);
        assertThatThrownBy(() -> gpu.run(Cast.of(gone, Formats.F32))).hasMessageContaining("its arena is closed");
        try (HipBackend other = StandIn.open("gfx950", "auto")) {
            assertThatThrownBy(() -> other.run(Cast.of(kept, Formats.F16))).hasMessageContaining("another backend");
        }

        gpu.close();
        gpu.close();
        left.close();

        assertThat(StandIn.bytesInUse()).isEqualTo(before);
        assertThatThrownBy(() -> gpu.run(Cast.of(kept, Formats.F16))).hasMessage("the hip backend is closed");
    }

    @Test
    void anArchitectureIsNeverMatchedByItsPrefix() {
        Toolchains.file("clang");
        assertThatThrownBy(() -> StandIn.open("gfx12500", "auto"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("unsupported device: Stand-in is gfx12500");
    }
}
