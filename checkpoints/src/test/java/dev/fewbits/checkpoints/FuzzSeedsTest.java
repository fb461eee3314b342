package dev.fewbits.checkpoints;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FuzzSeedsTest {
    /** Fuzzing from seeds that are refused at the door would prove nothing. */
    @ParameterizedTest
    @EnumSource
    void everySeedIsReadToTheEnd(FuzzedParser parser, @TempDir Path folder) throws IOException {
        assertThat(FuzzSeeds.of(parser)).isNotEmpty();
        for (byte[] seed : FuzzSeeds.of(parser)) {
            assertThatCode(() -> parser.feed(seed, Files.createTempDirectory(folder, "seed")))
                    .doesNotThrowAnyException();
        }
    }
}
