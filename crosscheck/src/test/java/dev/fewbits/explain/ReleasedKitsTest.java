package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Kits that 35cc024 wrote, with {@code --shape 4x4x32 --a-scheme e4m3fn/row --b-scheme mxfp4 --dtype bf16} and {@code
 * --shape 2x32 --scheme uint4/group=16/asym}.
 */
class ReleasedKitsTest {
    private static final Path KITS = Path.of("src/test/resources/fixtures/first-release-kits.zip");

    @ParameterizedTest
    @CsvSource({"gemm, 9, 8", "quantizer, 7, 2"})
    void aKitOpensWholeAndJudgesItsResults(
            String name, int cases, int blindSpots, @TempDir Path folder, @TempDir Path results) throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(KITS);
                Stream<Path> files = Files.list(zip.getPath(name))) {
            for (Path file : files.toList()) {
                String own = file.getFileName().toString();
                Files.copy(file, folder.resolve(own));
                if (own.contains(".expected")) {
                    Files.copy(file, results.resolve(own.replace(".expected", "")));
                }
            }
        }
        TestKit kit = TestKit.open(folder);
        assertThat(kit.cannotReveal()).hasSize(blindSpots);
        assertThat(kit.check(kit.cases(), results, Explainer.sampling()).passed())
                .hasSize(cases);

        byte[] bytes = Files.readAllBytes(results.resolve("random.bin"));
        bytes[0] ^= 0x44;
        Files.write(results.resolve("random.bin"), bytes);
        assertThat(kit.check(kit.cases(), results, Explainer.sampling()).failed())
                .containsExactly("random");
    }
}
