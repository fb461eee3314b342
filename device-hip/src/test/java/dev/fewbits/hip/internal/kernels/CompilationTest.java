package dev.fewbits.hip.internal.kernels;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.hip.MatrixCase;
import dev.fewbits.hip.Toolchains;
import dev.fewbits.hip.internal.runtime.CompileFailure;
import dev.fewbits.hip.internal.runtime.KernelCompiler;
import dev.fewbits.hip.internal.runtime.LibrarySearch;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Settings;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.quant.Scheme;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real compilers take every kernel, and the intended instruction is in what they make. */
class CompilationTest {
    /** @param instruction what the disassembly must hold */
    private record Expected(Program program, String instruction) {}

    @TempDir
    Path folder;

    private static List<Expected> kernelsOf(Architecture chip) {
        boolean amd = chip.isAmd();
        List<Expected> all = new ArrayList<>(List.of(
                new Expected(CastKernel.ELEMENTWISE, amd ? "v_div_fixup_f32" : "FCHK"),
                new Expected(ErrorKernel.PROGRAM, amd ? "s_barrier" : "BAR.SYNC"),
                new Expected(SearchKernels.PROGRAM, "try_candidates"),
                new Expected(GemmArguments.OPERANDS, "lay_out_values"),
                new Expected(PortableGemm.PLAIN, amd ? "fma" : "FFMA"),
                new Expected(PortableGemm.PAIRED, amd ? "v_cvt_i32_f32" : "F2I"),
                new Expected(PortableGemm.CHIP, amd ? "v_trunc_f64" : "FRND.F64.TRUNC")));
        long[] shape = {64, 4096};
        Tier tier = chip.fp8().isPresent() ? Tier.CONVERTING : Tier.RUNS;
        List<Format> fp8 = chip.fp8().isPresent() ? Tier.fp8Of(chip) : List.of(Formats.E4M3FN, Formats.E5M2);
        String converts = amd ? "v_cvt_pk_%s8_f32" : "F2FP.SATFINITE.%s";
        all.add(new Expected(
                new CastKernel(tier).program(Formats.F32, fp8.getLast()),
                tier == Tier.RUNS ? "cast_runs" : converts.formatted(amd ? "bf" : "E5M2")));
        all.add(new Expected(
                new QuantizeKernel(tier).program(Scheme.parse(fp8.getFirst() + "/row"), Formats.BF16, shape),
                tier == Tier.RUNS ? "quantize_blocks" : converts.formatted(amd ? "fp" : "E4M3")));
        all.add(new Expected(
                new QuantizeKernel(Tier.RUNS).program(Scheme.parse("mxfp4"), Formats.BF16, shape), "quantize_blocks"));
        all.add(new Expected(
                Tier.RUNS.program("dequantize_runs.hip", Scheme.parse("mxfp4"), Formats.BF16, shape), "decode_runs"));
        all.add(new Expected(MeasureKernel.program(Scheme.parse("nvfp4"), Formats.BF16, shape), "measure_runs"));
        for (MatrixCase kind : MatrixCase.of(chip.name())) {
            Schedule schedule = new Schedule(kind.uneven(new Samples(1, "compile"), 1, 1, 256));
            Kernel<Schedule, Long> kernel = Selection.GEMMS.stream()
                    .filter(each -> each.name().equals(kind.kernel()))
                    .findFirst()
                    .orElseThrow();
            all.add(new Expected(
                    kernel.knownAnswer(chip, schedule).orElseThrow().program(), kind.instruction()));
        }
        return all;
    }

    private void assertAllCompile(String architecture, Function<Program, String> disassembly) {
        kernelsOf(Architecture.ofDevice(architecture).orElseThrow()).parallelStream()
                .forEach(expected -> assertThat(
                                disassembly.apply(expected.program).contains(expected.instruction))
                        .as("%s on %s", expected, architecture)
                        .isTrue());
    }

    /** Scratch memory is as slow as the device's main memory, and limits how many waves run. */
    private static void assertNoScratchIfTuned(Program program, Object code) {
        if (program.file().endsWith("_runs.hip")) {
            assertThat(Toolchains.run(Toolchains.file("clang/bin/llvm-readelf"), "--notes", code)
                            .lines()
                            .filter(line -> line.contains("private_segment_fixed_size")))
                    .as("%s", program)
                    .isNotEmpty()
                    .allMatch(line -> line.endsWith(" 0"));
        }
    }

    private Path write(byte[] bytes) {
        try {
            return Files.write(Files.createTempFile(folder, "kernel", ""), bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static KernelCompiler compiler(LibrarySearch search, String library, String target) {
        Map<String, String> environment = Map.of(
                "FEWBITS_" + search + "_LIBRARY",
                Toolchains.file(library).toString(),
                "FEWBITS_KERNEL_CACHE",
                Toolchains.work("kernels").toString());
        Settings settings = new Settings(environment);
        return new KernelCompiler(search.load(settings), settings, target, 0);
    }

    private static KernelCompiler hiprtc(String target) {
        return compiler(LibrarySearch.HIPRTC, "rocm/lib/libhiprtc.so.6", target);
    }

    static Stream<String> amdTargets() {
        return Stream.concat(
                Architecture.all().stream().filter(Architecture::isAmd).map(Architecture::name), Stream.of("gfx1151"));
    }

    @ParameterizedTest
    @MethodSource("amdTargets")
    void clangCompilesEveryKernel(String target) {
        Path clang = Toolchains.file("clang/bin/clang");
        assertAllCompile(target, program -> {
            Path source = write(program.source().getBytes(UTF_8));
            List<Object> command = new ArrayList<>(List.of(
                    clang, "-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc"));
            command.addAll(KernelCompiler.options(target));
            command.addAll(List.of(source, "-o", source + ".co"));
            Toolchains.run(command.toArray());
            assertNoScratchIfTuned(program, source + ".co");
            return Toolchains.run(clang.resolveSibling("llvm-objdump"), "-d", source + ".co");
        });
    }

    @Test
    void hiprtcCompilesTheKernelsOfGfx942() {
        KernelCompiler hiprtc = hiprtc("gfx942:sramecc+:xnack-");
        Path objdump = Toolchains.file("clang/bin/llvm-objdump");
        assertAllCompile("gfx942", program -> {
            Path code = write(hiprtc.compile(program.file(), program.source()));
            assertNoScratchIfTuned(program, code);
            return Toolchains.run(objdump, "-d", code);
        });
    }

    @Test
    void nvrtcCompilesTheKernelsOfHopper() {
        KernelCompiler nvrtc = compiler(LibrarySearch.NVRTC, "nvrtc/lib/libnvrtc.so.13", "sm_90a");
        Path nvdisasm = Toolchains.file("nvrtc/bin/nvdisasm");
        assertAllCompile(
                "sm_90",
                program -> Toolchains.run(nvdisasm, "-c", write(nvrtc.compile(program.file(), program.source()))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx950", "gfx12500"})
    void aCompilerThatCrashesLeavesThisJvmAlive(String target) {
        KernelCompiler hiprtc = hiprtc(target);

        assertThatThrownBy(() -> hiprtc.compile("empty", "extern \"C\" __global__ void empty() {}"))
                .isInstanceOf(CompileFailure.class)
                .hasMessageContainingAll("compile failed", target, "the compiler crashed");
    }

    @Test
    void anInstructionThatTheChipLacksIsTurnedDownInGoodOrder() {
        KernelCompiler hiprtc = hiprtc("gfx90a");
        Program int8 = kernelsOf(Architecture.of("gfx942")).stream()
                .filter(expected -> expected.instruction.endsWith("_i8"))
                .findFirst()
                .orElseThrow()
                .program;

        assertThatThrownBy(() -> hiprtc.compile(int8.file(), int8.source()))
                .hasMessageContaining("this architecture has no such matrix instruction")
                .hasMessageNotContaining("crashed");
    }
}
