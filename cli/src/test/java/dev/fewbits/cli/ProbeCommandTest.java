package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProbeCommandTest {
    private static final String MODEL = "matrix/inputs=f16/step=4/bits=20/cut=down";

    @Test
    void aBackendWithoutAMatrixUnitIsUnavailable() throws IOException {
        assertThat(Run.json(3, "probe", "--backend", "java").get("error").asText())
                .contains("no matrix unit");
    }

    @Test
    void aFileIsNeverReplaced(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("mine"), "kept");
        assertThat(Run.json(2, "probe", "-o", file).get("error").asText()).contains("exists");
        assertThat(file).hasContent("kept");
    }

    @Test
    void crosscheckTakesWhatItPrints() throws IOException {
        assertThat(Run.json(0, "crosscheck", "--backend", "java", "--accumulate", MODEL)
                        .get("passed")
                        .asInt())
                .isPositive();
        assertThat(Run.json(2, "crosscheck", "--accumulate", "f32").get("error").asText())
                .contains("no matrix model");
    }
}
