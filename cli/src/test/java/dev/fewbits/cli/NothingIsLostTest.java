package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an output may replace, and what a copy of a model carries. */
class NothingIsLostTest {
    @TempDir
    Path folder;

    private Path model;
    private Path out;

    @BeforeEach
    void saveModel() throws IOException {
        model = Run.save(folder.resolve("model"), Map.of("l.weight", Run.normal(8, 32)));
        file("model/config.json", "{}");
        file("model/tokenizer.json", "mine");
        out = folder.resolve("out");
    }

    private Path file(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        return Files.writeString(folder.resolve(name), text);
    }

    private Run force(Path source, Path output) {
        return Run.of("quantize", source, "--scheme", "mxfp4", "--force", "-o", output);
    }

    private Run analyze(Object... options) {
        return Run.of(
                Stream.concat(Stream.of("analyze", model, "--schemes", "mxfp4", "--budget", 5), Stream.of(options))
                        .toArray());
    }

    @ParameterizedTest
    @ValueSource(strings = {"--csv", "--html", "--plan"})
    void aReportReplacesOnlyItsOwnKindUnlessForced(String option) throws IOException {
        Path notes = file("notes", "mine");
        analyze(option, notes).isRefused("--force");
        analyze(option, model.resolve("tokenizer.json"), "--force").isRefused("source");
        analyze(option, model.resolve("config.json"), "--force").isRefused("source");
        assertThat(List.of(notes, model.resolve("tokenizer.json")))
                .allSatisfy(kept -> assertThat(kept).hasContent("mine"));
        assertThat(analyze(option, notes, "--force").status()).isZero();
        for (Path report : List.of(notes, model.resolve("report"), model.resolve("report"))) {
            assertThat(analyze(option, report).status()).isZero();
        }
        analyze(option.equals("--csv") ? "--html" : "--csv", notes).isRefused("--force");
    }

    @Test
    void forceDeletesNoFolderButAnEarlierResult() throws IOException {
        Path letter = file("documents/letter.txt", "mine");
        Path other = Run.save(folder.resolve("models/other.safetensors"), Map.of("w", Run.normal(2, 2)));
        Path part = file("model/tokenizer/vocab.txt", "mine");
        for (Path kept : List.of(letter, other, part)) {
            force(model, kept.getParent()).isRefused("delete it yourself");
            assertThat(kept).exists();
        }
        assertThat(force(model, out).status()).isZero();
        assertThat(force(model, out).status()).isZero();
        Run.of("dequantize", out, "--force", "-o", out).isRefused("source");
        Path plan = file("out/tokenizer/plan.json", "{\"tensors\": {\"l.weight\": \"mxfp4\"}}");
        Run.of("quantize", model, "--plan", plan, "--force", "-o", out).isRefused("tokenizer/plan.json");
        assertThat(plan).exists();
    }

    @Test
    void forceReplacesALinkAndNotWhatItPointsTo() throws IOException {
        Path blob = file("blobs/1", "shared");
        Path link = Files.createSymbolicLink(folder.resolve("link.safetensors"), blob);
        assertThat(force(model, link).status()).isZero();
        assertThat(blob).hasContent("shared");
        assertThat(Files.isSymbolicLink(link)).isFalse();
        Path beside = file("model/other.safetensors", "mine");
        assertThat(force(model, beside).err()).contains("would replace the source");
        assertThat(beside).hasContent("mine");
    }

    @Test
    void whatWasPrivateStaysSo() throws IOException {
        Set<PosixFilePermission> owner = PosixFilePermissions.fromString("rwx------");
        force(model, out);
        Files.setPosixFilePermissions(out, owner);
        assertThat(force(model, out).status()).isZero();
        assertThat(Files.getPosixFilePermissions(out)).isEqualTo(owner);
        Files.setPosixFilePermissions(model, owner);
        force(model, folder.resolve("copy"));
        assertThat(Files.getPosixFilePermissions(folder.resolve("copy"))).isEqualTo(owner);
    }

    @ParameterizedTest
    @ValueSource(strings = {"quantize --scheme mxfp4", "dequantize"})
    void aCopyCarriesAllButOtherWeightsAndLinksThatLeadOut(String command) throws IOException {
        List<String> carried = List.of(
                "tokenizer.model.v3",
                "vocab.bpe",
                "tokenizer/merges.txt",
                "LICENCE",
                "training_args.bin",
                "2_Dense/pytorch_model.bin");
        for (String name : carried) {
            file("model/" + name, name);
        }
        Run.save(model.resolve("mtp.safetensors"), Map.of("extra", Run.normal(2, 2)));
        Files.copy(model.resolve("model.safetensors"), model.resolve("model.fp16.safetensors"));
        file("model/pytorch_model.bin", "");
        file("model/original/consolidated.00.pth", "");
        Files.createSymbolicLink(model.resolve("secret.txt"), file("private/key", "secret"));
        Files.createSymbolicLink(model.resolve("home"), folder.resolve("private"));
        Files.createSymbolicLink(model.resolve("COPYING"), Path.of("LICENCE"));

        JsonNode result = Run.json(
                0,
                Stream.concat(Stream.of(command.split(" ")), Stream.of(model, "-o", out))
                        .toArray());
        carried.forEach(name -> assertThat(out.resolve(name)).hasContent(name));
        assertThat(out.resolve("mtp.safetensors")).hasSameBinaryContentAs(model.resolve("mtp.safetensors"));
        assertThat(out.resolve("COPYING")).hasContent("LICENCE");
        List<String> left = List.of(
                "home", "model.fp16.safetensors", "original/consolidated.00.pth", "pytorch_model.bin", "secret.txt");
        assertThat(result.get("left_behind").fieldNames()).toIterable().containsExactlyElementsOf(left);
        left.forEach(name -> assertThat(out.resolve(name)).doesNotExist());
    }

    @Test
    void followsTheHubCachesLinksAndKeepsAnAdaptersName() throws IOException {
        Path snapshot = Files.createDirectories(folder.resolve("cache/snapshots/abc"));
        Files.createSymbolicLink(snapshot.resolve("adapter_config.json"), file("cache/blobs/1", "{}"));
        Files.createSymbolicLink(
                snapshot.resolve("adapter_model.safetensors"),
                Files.copy(model.resolve("model.safetensors"), folder.resolve("cache/blobs/2")));
        assertThat(force(snapshot, out).err()).isEmpty();
        assertThat(InputFiles.list(out))
                .containsExactly(".fewbits-result", "adapter_config.json", "adapter_model.safetensors");
        Run.of("analyze", snapshot, "--force", "--csv", folder.resolve("cache/blobs/1"))
                .isRefused("source");
    }
}
