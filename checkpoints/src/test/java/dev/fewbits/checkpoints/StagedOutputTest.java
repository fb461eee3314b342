package dev.fewbits.checkpoints;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.checkpoints.internal.outputs.StagedOutput;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StagedOutputTest {
    @TempDir
    Path folder;

    @Test
    void aFailedWriteLeavesTheEarlierResultAndNothingElse() throws IOException {
        Path out = Files.writeString(folder.resolve("out"), "earlier");
        assertThatThrownBy(() -> StagedOutput.write(out, true, path -> {
                    Files.writeString(path, "half");
                    throw new IOException("No space left on device");
                }))
                .isInstanceOf(BadInputException.class)
                .hasMessageContainingAll(out.toString(), "No space left");
        assertThat(out).hasContent("earlier");
        assertThat(InputFiles.list(folder)).containsExactly("out");
    }

    @Test
    void replacesOnlyWhenAskedAndThenAsAWhole() throws IOException {
        Path out = folder.resolve("out");
        StagedOutput.write(
                out,
                false,
                path -> Files.writeString(Files.createDirectory(path).resolve("old"), "earlier"));
        StagedOutput.Writing writing =
                path -> Files.writeString(Files.createDirectory(path).resolve("new"), "later");
        assertThatThrownBy(() -> StagedOutput.write(out, false, writing)).hasMessageContaining("--force");
        StagedOutput.write(out, true, writing);
        assertThat(InputFiles.list(out)).containsExactly(".fewbits-result", "new");
        assertThat(InputFiles.list(folder)).containsExactly("out");
    }

    @Test
    void keepsWhatAppearedDuringTheWork() {
        Path out = folder.resolve("out");
        assertThatThrownBy(() -> StagedOutput.write(out, false, path -> {
                    Files.writeString(path, "ours");
                    Files.writeString(out, "theirs");
                }))
                .hasMessageContaining("already exists");
        assertThat(out).hasContent("theirs");
    }

    @Test
    void keepsAFileThatJoinedTheEarlierResultDuringTheWork() {
        Path out = folder.resolve("out");
        StagedOutput.write(out, false, Files::createDirectory);
        assertThatThrownBy(() -> StagedOutput.write(out, true, path -> {
                    Files.createDirectory(path);
                    Files.writeString(out.resolve("notes.txt"), "mine");
                }))
                .hasMessageContaining("notes.txt");
        assertThat(out.resolve("notes.txt")).hasContent("mine");
    }

    @Test
    void neverReplacesATreeOfOtherThings() throws IOException {
        Path photos = Files.createDirectories(folder.resolve("home/photos"));
        assertThatThrownBy(() -> StagedOutput.write(photos.getParent(), true, Files::createDirectory))
                .hasMessageContaining("delete it yourself");
        assertThat(photos).exists();
    }

    @Test
    void neverReplacesTheSource() throws IOException {
        Path model = Samples.folder(folder.resolve("model"), "", Map.of("w", Samples.floats(1)));
        Path link = Files.createSymbolicLink(folder.resolve("link"), model);
        try (Checkpoint source = Sources.open(model)) {
            for (Path out : List.of(
                    model,
                    link,
                    folder,
                    model.resolve("model.safetensors"),
                    model.resolve("model.safetensors.index.json"))) {
                assertThatThrownBy(() -> new Destination(out, true).requireApartFrom(source))
                        .as("%s", out)
                        .hasMessageContaining("would replace the source");
            }
        }
    }
}
