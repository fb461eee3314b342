package dev.fewbits.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.cli.terminal.Status;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiffCommandTest {
    @TempDir
    Path folder;

    @Test
    void reportsTheShareOfCodesAndTheFirstDifference() throws IOException {
        Path file = Files.writeString(folder.resolve("w.csv"), "12,1,5,10\n");
        JsonNode result = Run.json(Status.FOUND, "diff", file, "mxfp4", "microxcaling:mxfp4");
        assertThat(result.at("/share_of_codes").asDouble()).isEqualTo(0.5);
        assertThat(result.at("/first/index").asInt()).isEqualTo(2);
        assertThat(result.at("/first/a/decoded").asDouble()).isEqualTo(4);
        assertThat(result.at("/first/b/decoded").asDouble()).isEqualTo(6);
        assertThat(Run.json(Status.DONE, "diff", file, "mxfp4", "torchao:mxfp4")
                        .get("first")
                        .isNull())
                .isTrue();
    }

    @Test
    void takesNumbersPastedOnStandardInput() {
        InputStream keyboard = System.in;
        System.setIn(new ByteArrayInputStream("x\ty\n12\t5,0\n".getBytes(UTF_8)));
        try {
            Run run = Run.of("diff", "-", "mxfp4", "microxcaling:mxfp4");
            assertThat(run.out()).contains("Codes:  1 of 2 differ (50.00%)", "The first is 5 at index 1 [0, 1]");
            assertThat(run.err()).contains("standard input: skipped the text on line 1");
        } finally {
            System.setIn(keyboard);
        }
    }

    @Test
    void theListOfSchemesSaysHowEachPresetWasConfirmed() throws IOException {
        assertThat(Run.of("schemes").out()).contains("torchao 0.18.0, run", "vllm 0.35.0, read");
        assertThat(Run.json(Status.DONE, "schemes").findValuesAsText("confirmed_by"))
                .contains("running", "reading");
    }
}
