package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.cli.commands.Commands;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.quant.Scheme;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class MainTest {
    @TempDir
    Path folder;

    private Run shell(String line) throws Exception {
        return Run.inShell(folder, "fewbits() { $JAVA dev.fewbits.cli.Main \"$@\"; }; " + line);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aClosedPipeIsQuietAndLostOutputIsNot() throws Exception {
        assertThat(shell("set -o pipefail; fewbits formats | true")).isEqualTo(new Run(0, "", ""));
        shell("fewbits formats > /dev/full").isRefused("standard output");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void runningOutOfRoomLeavesTheEarlierOutput() throws Exception {
        new CheckpointWriter()
                .add("w", Scheme.parse("e4m3fn/row").quantize(Run.normal(256, 256)))
                .write(new Destination(folder.resolve("q.safetensors"), false));
        Path earlier = Files.writeString(folder.resolve("out.safetensors"), "earlier");
        shell("ulimit -f 16; fewbits convert q.safetensors --to fnuz -o out.safetensors --force")
                .isRefused("cannot write out.safetensors");
        assertThat(earlier).hasContent("earlier");
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("q.safetensors", "out.safetensors");
    }

    @Test
    void everyCommandHasHelpAndTakesJson() {
        List<String> names = List.copyOf(Commands.parserFor().getSubcommands().keySet());
        assertThat(Run.of().out()).contains(names);
        for (String name : names) {
            assertThat(Run.of("help", name).out()).contains("fewbits " + name, "--json");
        }
    }

    @Test
    void listsAndVersionAreJsonToo() throws IOException {
        assertThat(Run.json(0, "--version").has("version")).isTrue();
        assertThat(Run.json(0, "formats").findValuesAsText("name")).contains("e4m3fnuz", "uint4b8");
        assertThat(Run.json(0, "schemes").findValuesAsText("name")).contains("nvfp4", "torchao:mxfp4");
    }

    @Test
    void whatIsUnavailableHasItsOwnStatus() {
        PrintWriter nowhere = new PrintWriter(new StringWriter());
        assertThat(Status.report(new UnavailableException("no GPU"), false, nowhere, nowhere))
                .isEqualTo(3);
        assertThat(Status.report(new IllegalStateException("a fault"), false, nowhere, nowhere))
                .isEqualTo(70);
    }

    @Test
    void theProgressBarDrawsOnlyOnATerminalAndWipesItself() {
        for (boolean terminal : new boolean[] {true, false}) {
            StringWriter err = new StringWriter();
            try (ProgressBar bar = new ProgressBar(new PrintWriter(err), terminal)) {
                bar.at("w", 1, 2);
            }
            assertThat(err).hasToString(terminal ? "\r\033[K[############------------] 50% w\r\033[K" : "");
        }
    }
}
