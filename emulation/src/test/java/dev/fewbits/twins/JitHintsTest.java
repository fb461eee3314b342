package dev.fewbits.twins;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class JitHintsTest {
    @Test
    void theLauncherHintsAtEveryClassOfSimdLoops() throws IOException {
        List<String> expected = new ArrayList<>();
        try (Stream<Path> sources = Files.list(Path.of("src/main/java/dev/fewbits/internal/vector"))) {
            for (Path source : sources.toList()) {
                if (Files.readString(source).contains("Vector.fromArray(")
                        || Files.readString(source).contains(".intoArray(")) {
                    expected.add("dontinline dev.fewbits.internal.vector."
                            + source.getFileName().toString().replace(".java", "::*"));
                }
            }
        }
        assertThat(Files.readAllLines(Path.of("../tools/jit-hints.txt")))
                .filteredOn(line -> line.startsWith("dontinline"))
                .containsExactlyInAnyOrderElementsOf(expected);
    }
}
