package dev.fewbits.hip;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The compilers that tools/gpu-toolchains installs. Without the property that names their folder, a test is skipped. */
public final class Toolchains {
    private static final String PROPERTY = "fewbits.gpu.toolchains";

    private Toolchains() {}

    public static Path file(String relative) {
        String folder = System.getProperty(PROPERTY, "");
        assumeTrue(!folder.isEmpty(), "run tools/gpu-toolchains FOLDER, and pass -D" + PROPERTY + "=FOLDER");
        Path file = Path.of(folder).resolve(relative).toAbsolutePath();
        assertThat(file).exists();
        return file;
    }

    /** A folder in the build's output. */
    public static Path work(String name) {
        try {
            return Files.createDirectories(Path.of("target", "gpu", name).toAbsolutePath());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs a command that must succeed, and returns what it printed. */
    public static String run(Object... command) {
        try {
            Process process = new ProcessBuilder(
                            Stream.of(command).map(Object::toString).toList())
                    .redirectErrorStream(true)
                    .start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            assertThat(process.waitFor()).as("%s%n%s", List.of(command), output).isZero();
            return output;
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
