package dev.fewbits.hip;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Builds and opens the stand-in for libamdhip64 in src/test/stand-in. */
final class StandIn {
    private static final List<String> DEVICES = List.of(
            "gfx942",
            "gfx950",
            "gfx1250",
            "gfx1100",
            "gfx90a",
            "gfx12500",
            "gfx1200",
            "gfx1201",
            "gfx1151",
            "gfx1250-strict");
    private static final Path SOURCES = Path.of("src/test/stand-in").toAbsolutePath();

    private StandIn() {}

    /** Each state of the sources has a folder of its own, so that no stale kernel is ever taken from the cache. */
    static synchronized Path library() {
        Path clang = Toolchains.file("clang/bin/clang++");
        String state =
                Toolchains.run("sh", "-c", "cat \"$0\"/* | sha256sum", SOURCES).substring(0, 16);
        Path library = Toolchains.work(state).resolve("libstandin.so");
        if (!Files.exists(library)) {
            Toolchains.run(
                    "g++",
                    "-std=c++20",
                    "-O2",
                    "-fPIC",
                    "-shared",
                    // The real runtime, in the same JVM, needs its own newer C++ library.
                    "-static-libstdc++",
                    "-static-libgcc",
                    "-Wl,--exclude-libs,ALL",
                    "-fcf-protection=none",
                    "-DHOST_COMPILER=\"" + clang + "\"",
                    "-DSTAND_IN_FOLDER=\"" + SOURCES + "\"",
                    "-DOBJECT_FOLDER=\"" + library.getParent() + "\"",
                    SOURCES.resolve("runtime.cc"),
                    "-o",
                    library);
        }
        return library;
    }

    static HipBackend open(String architecture, String kernels) {
        Path library = library();
        return HipBackend.open(Map.of(
                "FEWBITS_HIP_LIBRARY", library.toString(),
                "FEWBITS_HIPRTC_LIBRARY", library.toString(),
                "FEWBITS_CUDA_LIBRARY", library.resolveSibling("absent").toString(),
                "FEWBITS_KERNEL_CACHE", library.resolveSibling("kernels").toString(),
                "FEWBITS_GPU", String.valueOf(DEVICES.indexOf(architecture)),
                "FEWBITS_GPU_KERNELS", kernels));
    }

    static long bytesInUse() {
        return call("standin_bytes_in_use", 0);
    }

    static long bytesUploaded() {
        return call("standin_bytes_uploaded", 0);
    }

    /** Makes the matrix and conversion instructions give wrong answers. */
    static void setFaulty(boolean faulty) {
        call("standin_set_faulty", faulty ? 1 : 0);
    }

    /** Makes every matrix instruction add as this definition says; or, if it is empty, as its chip does. */
    static void impose(String definition) {
        try (Arena arena = Arena.ofConfined()) {
            call(
                    "standin_impose_model",
                    arena.allocateFrom(definition.replace("/sum=direct", "")).address());
        }
    }

    private static long call(String function, long argument) {
        MemorySegment symbol =
                SymbolLookup.libraryLookup(library(), Arena.global()).findOrThrow(function);
        try {
            return (long) Linker.nativeLinker()
                    .downcallHandle(symbol, FunctionDescriptor.of(JAVA_LONG, JAVA_LONG))
                    .invokeExact(argument);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
