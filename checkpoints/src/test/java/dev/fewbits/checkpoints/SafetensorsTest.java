package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SafetensorsTest {
    private static final Path TYPES = Samples.FILES.resolve("types.safetensors");

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "float64",
                "float32",
                "float16",
                "bfloat16",
                "float8_e4m3fn",
                "float8_e4m3fnuz",
                "float8_e5m2",
                "float8_e5m2fnuz"
            })
    void readsPythonsFloats(String type) {
        assertThat(Samples.values(TYPES + "#" + type)).containsExactly(0.5f, -1, 1.5f, 2, -3, 6);
    }

    @Test
    void readsPythonsOtherTypes() {
        for (String type : List.of("int8", "int16", "int32", "int64")) {
            assertThat(Samples.values(TYPES + "#" + type)).containsExactly(1, -2, 3, 4, -6, 12);
        }
        assertThat(Samples.values(TYPES + "#float4")).containsExactly(1, 6, -1.5f, 0.5f);
        assertThat(Samples.values(TYPES + "#e8m0")).containsExactly(0.25f, 8);
        assertThat(Samples.values(TYPES + "#bool")).containsExactly(1, 0, 1, 1, 0, 1);
        assertThat(Samples.values(TYPES + "#scalar")).containsExactly(7);
        assertThat(Samples.values(TYPES + "#größe")).containsExactly(1);
        assertThat(Samples.values(TYPES + "#empty")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'a':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}                        | 7 | truncated
            {'a':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}                        | 9 | 9 follow
            {'a':{'dtype':'F32','shape':[3],'data_offsets':[0,8]}}                        | 8 | takes 12 bytes
            {'a':{'dtype':'F32','shape':[1],'data_offsets':[4,8]}}                        | 8 | gap
            {'a':{'dtype':'F31','shape':[2],'data_offsets':[0,8]}}                        | 8 | F31
            {'a':{'dtype':'F32','shape':[-2],'data_offsets':[0,8]}}                       | 8 | -2
            {'a':{'dtype':'F32','shape':[2.0],'data_offsets':[0,8]}}                      | 8 | 2.0
            {'a':{'dtype':'F4','shape':[3],'data_offsets':[0,2]}}                         | 2 | whole bytes
            {'a':{'dtype':'F32','shape':[4611686018427387904],'data_offsets':[0,0]}}      | 0 | whole bytes
            {'a':{'dtype':'U8','shape':[4294967296,4294967296],'data_offsets':[0,0]}}     | 0 | 2^63
            {'a':{'dtype':'F32','shape':[2]}}                                             | 8 | data_offsets
            {'a':{'dtype':'F32','shape':[2]                                               | 8 | broken
            {'a':7}                                                                       | 0 | no object
            []                                                                            | 0 | no object
            {} {}                                                                         | 0 | more text
            {'__metadata__':{'k':1}}                                                      | 0 | no string
            {'__metadata__':{'fewbits.layout_version':'2'}}                               | 0 | layout version 2
            {'a':{'dtype':'U8','shape':[2],'data_offsets':[0,2]},'b':{'dtype':'U8','shape':[2],'data_offsets':[1,3]}} | 3 | overlaps
            {'a':{'dtype':'U8','shape':[1],'data_offsets':[0,1]},'a':{'dtype':'U8','shape':[1],'data_offsets':[1,2]}} | 2 | twice
            """)
    void refusesABrokenHeader(String header, int dataBytes, String cause) throws IOException {
        assertRefused(
                Samples.safetensors(folder.resolve("bad.safetensors"), header, dataBytes), "bad.safetensors", cause);
    }

    @ParameterizedTest
    @ValueSource(strings = {"types.safetensors", "counting-fortran.npy"})
    void refusesEveryTruncation(String name) throws IOException {
        byte[] whole = Files.readAllBytes(Samples.FILES.resolve(name));
        for (int length = 0; length < whole.length; length += length < 20 ? 1 : 13) {
            assertRefused(Files.write(folder.resolve(name), Arrays.copyOf(whole, length)), name);
        }
    }

    @Test
    void namesALargeFilePointer() throws IOException {
        Path file = Files.writeString(
                folder.resolve("model.safetensors"),
                "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n");
        assertRefused(file, "Git LFS pointer", "git lfs pull");
        assertRefused(folder, "model.safetensors", "git lfs pull");
    }

    @Test
    void tellsAPathFromANameWhenBothHoldAHash() {
        Path file = folder.resolve("run #1.safetensors");
        new CheckpointWriter()
                .add("a#b", Samples.floats(3))
                .add("c", Samples.floats(4))
                .write(Samples.fresh(file));
        assertThat(Samples.values(file + "#a#b")).containsExactly(3);
        assertThatThrownBy(() -> Samples.values(file.toString())).hasMessageContainingAll("2 tensors", "#NAME");
        assertThatThrownBy(() -> Samples.values(file + "#d")).hasMessageContainingAll("no tensor 'd'", "a#b");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "../outside.safetensors",
                "sub/../../outside.safetensors",
                "..\\\\outside.safetensors",
                "ABSOLUTE",
                "C:outside"
            })
    void anIndexCannotLeaveItsFolder(String shard) throws IOException {
        Path outside = Files.copy(TYPES, folder.resolve("outside.safetensors"));
        Path model = Files.createDirectories(folder.resolve("model/sub")).getParent();
        Files.writeString(
                model.resolve("model.safetensors.index.json"),
                "{\"weight_map\": {\"scalar\": \"" + shard.replace("ABSOLUTE", outside.toString()) + "\"}}");
        assertRefused(model, "no file inside its folder");
    }

    @Test
    void refusesAFolderThatLacksAShard() throws IOException {
        Path model = Samples.edited("ct-pack4", folder, "", "");
        Files.delete(model.resolve("model-00002-of-00002.safetensors"));
        assertRefused(model, "incomplete", "model-00002-of-00002.safetensors");
        Files.delete(model.resolve("model.safetensors.index.json"));
        assertRefused(model, "incomplete", "2 shards");
    }
}
