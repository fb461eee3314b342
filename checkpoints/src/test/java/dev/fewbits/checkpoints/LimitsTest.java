package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.assertRefused;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.internal.containers.Limits;
import dev.fewbits.quant.Scheme;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("small-heap")
class LimitsTest {
    @TempDir
    Path folder;

    /** A header of empty tensors, written without holding it. */
    private Path withTensors(int count) throws IOException {
        Path file = folder.resolve("many.safetensors");
        try (Writer out = Files.newBufferedWriter(file)) {
            out.write("        {");
            for (int i = 0; i < count; i++) {
                out.write((i == 0 ? "" : ",") + "\"model.layers." + i
                        + ".mlp.experts.down_proj.weight\":{\"dtype\":\"F32\",\"shape\":[0,4],\"data_offsets\":[0,0]}");
            }
            out.write("}");
        }
        return withHeaderLength(file, Files.size(file) - 8, Files.size(file));
    }

    private static Path withHeaderLength(Path file, long length, long fileBytes) throws IOException {
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.writeLong(Long.reverseBytes(length));
            out.setLength(fileBytes);
        }
        return file;
    }

    @Test
    void opensAsManyTensorsAsTheLimitAndNoMore() throws IOException {
        assertThat(Samples.names(withTensors(Limits.TENSORS))).hasSize(Limits.TENSORS);
        assertRefused(withTensors(Limits.TENSORS + 1), "500000 tensors", "Split it");
    }

    @Test
    void quantizesAHundredThousandTensorsIntoOneFile() throws IOException {
        Path out = folder.resolve("out.safetensors");
        try (Checkpoint source = Sources.open(withTensors(100_000))) {
            Scheme scheme = Scheme.parse("mxfp4");
            Map<String, Scheme> plan = source.entries().stream().collect(toMap(Entry::name, _ -> scheme));
            CheckpointQuantizer.write(source, plan, Backends.scalar(1), Samples.fresh(out), Progress.NONE);
        }
        assertThat(Samples.names(out)).hasSize(100_000);
    }

    @Test
    void refusesHugeHeadersUnread() throws IOException {
        assertRefused(
                withHeaderLength(folder.resolve("a.safetensors"), 3_000_000_000L, 3_000_000_008L),
                "100000000 bytes of header");
        assertRefused(withHeaderLength(folder.resolve("b.safetensors"), -1, 100), "damaged");
    }

    @Test
    void refusesDepthRankAndLongNames() throws IOException {
        Path file = folder.resolve("a.safetensors");
        assertRefused(
                Samples.safetensors(file, "{'a':{'x':" + "[".repeat(100_000), 0), "limit", "64", "write it again");
        assertRefused(
                Samples.safetensors(file, "{'a':{'shape':[" + "1,".repeat(100_000), 0),
                "limit",
                "32",
                "write it again");
        assertRefused(Samples.safetensors(file, "{'" + "a".repeat(100_000) + "':{}}", 0), "limit", "4096");
    }

    /** Each row or column of such a tensor would get a scale, though the file has no byte for it. */
    @ParameterizedTest
    @ValueSource(strings = {"67108865,0", "0,4000000000", "65536,0,65536"})
    void refusesAVastEmptyTensorInEveryKindOfFile(String shape) throws IOException {
        assertRefused(emptyTensor(shape), "'w'", "67108864");
        String header = "{'descr': '>f4', 'fortran_order': True, 'shape': (" + shape + ")}";
        String npy = "\u0093NUMPY\1\0" + (char) header.length() + "\0" + header;
        assertRefused(Files.writeString(folder.resolve("w.npy"), npy, ISO_8859_1), "'w'", "67108864");
    }

    @Test
    void opensAnEmptyTensorUpToTheLimit() throws IOException {
        assertThat(Samples.names(emptyTensor("0,8192,8192"))).containsExactly("w");
    }

    private Path emptyTensor(String shape) throws IOException {
        String header = "{'w':{'dtype':'F32','shape':[" + shape + "],'data_offsets':[0,0]}}";
        return Samples.safetensors(folder.resolve("a.safetensors"), header, 0);
    }

    @Test
    void refusesAConfigThatWouldFillTheHeap() throws IOException {
        assertRefused(
                Samples.folder(
                        folder.resolve("m"), "'a':[" + "{},".repeat(5_000_000) + "1]", Map.of("w", Samples.floats(1))),
                "config.json",
                "limit");
    }
}
