package dev.fewbits.hip.internal.runtime;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;

/** Turns source into code for one target, through the disk cache and a {@link CompilerProcess}. */
public final class KernelCompiler {
    private static final Duration PATIENCE = Duration.ofMinutes(10);
    private static final int MOST_LOG_CHARACTERS = 4000;

    private final NativeLibrary library;
    private final String api;
    private final String target;
    private final String version;
    private final CodeCache cache;

    /** @param runtimeVersion tells the releases apart, which hiprtc's own version does not */
    public KernelCompiler(NativeLibrary library, Settings settings, String target, int runtimeVersion) {
        this.target = target;
        api = isNvidia(target) ? "nvrtc" : "hiprtc";
        this.library = library;
        cache = new CodeCache(settings.cacheFolder());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment numbers = arena.allocate(JAVA_INT, 2);
            if (library.call(api + "Version", numbers, numbers.asSlice(Integer.BYTES)) != 0) {
                throw new CompileFailure(library.location() + " does not give its version");
            }
            version = api + " " + numbers.getAtIndex(JAVA_INT, 0) + "." + numbers.getAtIndex(JAVA_INT, 1)
                    + " with runtime " + runtimeVersion;
        }
    }

    private static boolean isNvidia(String target) {
        return target.startsWith("sm_");
    }

    /** Nothing is fused or flushed to zero, and division is IEEE's. */
    public static List<String> options(String target) {
        return isNvidia(target)
                ? List.of(
                        "--gpu-architecture=" + target, "--std=c++17", "--fmad=false", "--prec-div=true", "--ftz=false")
                : List.of(
                        "--offload-arch=" + target,
                        "-std=c++17",
                        "-O3",
                        "-ffp-contract=off",
                        "-fhip-fp32-correctly-rounded-divide-sqrt",
                        "-fno-gpu-flush-denormals-to-zero");
    }

    String version() {
        return version;
    }

    /** The code, or a {@link CompileFailure} whatever the compiler did to its process. */
    public byte[] compile(String name, String source) {
        String key = String.join("\n", version, library.location(), String.join(" ", options(target)), source);
        return cache.get(key, () -> {
            try {
                Path folder = Files.createTempDirectory("fewbits-compile");
                try {
                    return compileIn(folder, name, source);
                } finally {
                    delete(folder);
                }
            } catch (IOException e) {
                throw new CompileFailure(failure(name) + e, e);
            }
        });
    }

    private String failure(String name) {
        return name + " for " + target + " by " + version + ": ";
    }

    private byte[] compileIn(Path folder, String name, String source) throws IOException {
        Files.writeString(folder.resolve(CompilerProcess.SOURCE), source);
        Path log = folder.resolve("log");
        Process child = new ProcessBuilder(command(folder))
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            if (!child.waitFor(PATIENCE)) {
                throw new CompileFailure(failure(name) + "no answer in " + PATIENCE.toMinutes() + " minutes");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("interrupted while compiling " + name);
        } finally {
            child.destroyForcibly();
        }
        if (child.exitValue() == 0) {
            return Files.readAllBytes(folder.resolve(CompilerProcess.CODE));
        }
        String output = new String(Files.readAllBytes(log), UTF_8).strip();
        String cause = child.exitValue() == CompilerProcess.REJECTED
                ? ""
                : "the compiler crashed (exit status " + child.exitValue() + "), as hiprtc does on an architecture"
                        + " newer than itself: install a release that supports " + target + "\n";
        throw new CompileFailure(
                failure(name) + cause + output.substring(0, Math.min(output.length(), MOST_LOG_CHARACTERS)));
    }

    // The two classes are copied out, since they may live in a nested jar or behind any class loader.
    private List<String> command(Path folder) throws IOException {
        for (Class<?> needed : List.of(CompilerProcess.class, NativeLibrary.class)) {
            Path file = folder.resolve(needed.getName().replace('.', '/') + ".class");
            Files.createDirectories(file.getParent());
            try (InputStream bytes = needed.getResourceAsStream(needed.getSimpleName() + ".class")) {
                Files.copy(Objects.requireNonNull(bytes), file);
            }
        }
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-Xss64m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-XX:-CreateCoredumpOnCrash",
                "-XX:+SuppressFatalErrorMessage",
                "-cp",
                folder.toString(),
                CompilerProcess.class.getName(),
                library.location(),
                api,
                folder.toString()));
        command.addAll(options(target));
        return command;
    }

    private static void delete(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
