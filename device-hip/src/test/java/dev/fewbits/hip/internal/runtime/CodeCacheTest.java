package dev.fewbits.hip.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CodeCacheTest {
    @TempDir
    Path folder;

    private final AtomicInteger compilations = new AtomicInteger();

    private void assertGives(Path place, String key) {
        byte[] code = key.repeat(5000).getBytes(UTF_8);
        assertThat(new CodeCache(place).get(key, () -> {
                    compilations.incrementAndGet();
                    return code;
                }))
                .isEqualTo(code);
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.toList();
        }
    }

    @Test
    void eachKeyIsCompiledOnce() {
        Stream.of("gfx942:xnack-", "gfx942:xnack+", "gfx942:xnack-").forEach(key -> assertGives(folder, key));

        assertThat(compilations).hasValue(2);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 10, 32, 1000})
    void aFileThatWasCutShortIsCompiledAgain(int kept) throws IOException {
        assertGives(folder, "a");
        Path file = files().getFirst();
        Files.write(file, Arrays.copyOf(Files.readAllBytes(file), kept));

        assertGives(folder, "a");
        assertGives(folder, "a");

        assertThat(compilations).hasValue(2);
    }

    @Test
    void codeUnderAnotherKeysNameIsNotUsed() throws IOException {
        assertGives(folder, "gfx942");
        assertGives(folder, "gfx950");
        Files.copy(files().getFirst(), files().getLast(), StandardCopyOption.REPLACE_EXISTING);

        assertGives(folder, "gfx942");
        assertGives(folder, "gfx950");

        assertThat(compilations).hasValue(3);
    }

    @Test
    void writersSideBySideLeaveOneWholeFileForEachKey() throws IOException {
        IntStream.range(0, 200).parallel().forEach(i -> assertGives(folder, "key " + i / 10));

        assertThat(files()).hasSize(20);
        assertThat(compilations).hasValue(20);
    }

    @Test
    void aFolderThatCannotBeMadeOnlyCostsTime() throws IOException {
        Path blocked = Files.createFile(folder.resolve("file")).resolve("kernels");

        assertGives(blocked, "a");
        assertGives(blocked, "a");

        assertThat(compilations).hasValue(2);
    }
}
