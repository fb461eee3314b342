package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.crosscheck.Case;
import dev.fewbits.crosscheck.Cases;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The AMD kernels' unchanged sources, run on the host through the real launch path. */
class StandInTest {
    @ParameterizedTest
    @ValueSource(strings = {"gfx942", "gfx950", "gfx1250", "gfx1100"})
    void theCrosscheckPasses(String architecture) {
        try (HipBackend gpu = StandIn.open(architecture, "auto")) {
            assertThat(gpu.architecture().name()).isEqualTo(architecture);
            DeviceChecks.pass(gpu, Cases.all(1));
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
    @ValueSource(strings = {"gfx942", "gfx950", "gfx1250", "gfx1100", "gfx90a"})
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
