package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VectorsCommandTest {

    @TempDir
    Path folder;

    private static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }

    private static JsonNode cases(Path kit) throws IOException {
        return new ObjectMapper()
                .readTree(kit.resolve("manifest.json").toFile())
                .get("cases");
    }

    private static ByteBuffer raw(Path kit, JsonNode each, String tensor) throws IOException {
        byte[] bytes = Files.readAllBytes(
                kit.resolve(each.at("/tensors/" + tensor + "/file").asText()));
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** An int8 kernel that knows only the manifest and the raw files, and sums whole steps of K. */
    private Path runKernel(Path kit, int step, IntUnaryOperator toBf16) throws IOException {
        Path results = Files.createTempDirectory(folder, "results");
        for (JsonNode each : cases(kit)) {
            int k = each.get("k").asInt();
            ByteBuffer a = raw(kit, each, "a");
            ByteBuffer b = raw(kit, each, "b");
            ByteBuffer aScale = raw(kit, each, "a_scale");
            ByteBuffer bScale = raw(kit, each, "b_scale");
            ByteBuffer out = ByteBuffer.allocate(2 * 8 * 16).order(ByteOrder.LITTLE_ENDIAN);
            for (int i = 0; i < 8 * 16; i++) {
                int sum = 0;
                for (int at = 0; at < k / step * step; at++) {
                    sum += a.get(i / 16 * k + at) * b.get(i % 16 * k + at);
                }
                float value = sum * aScale.getFloat(i / 16 * 4) * bScale.getFloat(i % 16 * 4);
                out.putShort((short) toBf16.applyAsInt(Float.floatToRawIntBits(value)));
            }
            Files.write(results.resolve(each.get("name").asText() + ".bin"), out.array());
        }
        return results;
    }

    @Test
    void aKitPassesASoundKernelAndNamesTheFaultsOfOthers() throws IOException {
        Path kit = folder.resolve("kit");
        JsonNode made = Run.json(
                0,
                "vectors",
                "--shape",
                "8x16x512",
                "--scheme",
                "int8/row",
                "--dtype",
                "bf16",
                "--arch",
                "gfx942",
                "-o",
                kit);
        assertThat(texts(made.get("cannot_reveal")))
                .contains("k-tail-dropped", "offset-overflow")
                .doesNotContain("truncation", "tie-rule", "nibble-order");
        assertThat(texts(made.get("only_ragged_reveals"))).contains("k-tail-dropped");

        assertThat(Run.json(0, "vectors", "--check", kit, runKernel(kit, 1, VectorsCommandTest::nearestEven))
                        .get("passed")
                        .asInt())
                .isEqualTo(9);

        JsonNode tail = Run.json(
                1,
                "vectors",
                "--check",
                kit,
                runKernel(kit, 64, VectorsCommandTest::nearestEven),
                "--case",
                "random,ragged");
        assertThat(tail.get("cases").findValuesAsText("verdict")).containsExactly("correct", "explained");
        assertThat(tail.findValuesAsText("id")).containsExactly("k-tail-dropped");

        Path away = runKernel(kit, 1, bits -> (bits + 0x8000) >> 16);
        assertThat(Run.json(1, "vectors", "--check", kit, away, "--case", "ties")
                        .findValuesAsText("id"))
                .containsExactly("tie-rule");

        Files.delete(away.resolve("random.bin"));
        Run.of("vectors", "--check", kit, away).isRefused("case random", "random.bin");
        Files.writeString(kit.resolve("manifest.json"), "{\"fewbits_kit_version\": 2}");
        Run.of("vectors", "--check", kit, away).isRefused("version 2");
    }

    @Test
    void theBoundCoversWhatANarrowChipIsExpectedToGive() throws IOException {
        Path kit = folder.resolve("kit");
        Run.json(0, "vectors", "--shape", "2x2x64", "--scheme", "e4m3fn/row", "--arch", "sm_90", "-o", kit);
        for (JsonNode each : cases(kit)) {
            assertThat(each.get("accumulator").asText()).isEqualTo("hopper");
            for (int at = 0; at < 16; at += 4) {
                assertThat(Math.abs((double) raw(kit, each, "expected").getFloat(at)
                                - raw(kit, each, "exact").getFloat(at)))
                        .isLessThanOrEqualTo(raw(kit, each, "bound").getFloat(at));
            }
        }
    }

    @Test
    void anUndecidedCaseIsNoPass() throws IOException {
        Path kit = folder.resolve("kit");
        Run.json(0, "vectors", "--shape", "8x16x64", "--scheme", "int8/row", "--dtype", "bf16", "-o", kit);
        Path results = runKernel(kit, 1, VectorsCommandTest::nearestEven);
        // With zeros for its operands, the case random passes a kernel that writes nothing.
        new CheckpointWriter()
                .add("a", Tensor.of(new float[8 * 64], 8, 64))
                .add("b", Tensor.of(new float[16 * 64], 16, 64))
                .add("expected", Tensor.of(new float[8 * 16], 8, 16))
                .write(new Destination(kit.resolve("random.safetensors"), true));
        Files.write(results.resolve("random.bin"), new byte[4 * 8 * 16]);

        JsonNode found = Run.json(1, "vectors", "--check", kit, results, "--case", "ties,random");
        assertThat(found.get("cases").findValuesAsText("verdict")).containsExactly("correct", "inconclusive");
        assertThat(texts(found.get("undecided"))).containsExactly("random");
        assertThat(Run.of("vectors", "--check", kit, results, "--case", "ties,random")
                        .out())
                .contains("To decide:", "1 passed, 0 failed, 1 undecided");
    }

    @Test
    void aQuantizersKit() throws IOException {
        Path kit = folder.resolve("kit");
        JsonNode made = Run.json(0, "vectors", "--shape", "1x64", "--scheme", "mxfp4", "-o", kit);
        assertThat(texts(made.get("cannot_reveal")))
                .contains("scales-transposed")
                .doesNotContain("tie-rule", "mx-scale-rule", "nibble-order");
        Path results = Files.createDirectory(folder.resolve("results"));
        for (JsonNode each : cases(kit)) {
            Files.write(
                    results.resolve(each.get("name").asText() + ".bin"),
                    raw(kit, each, "expected").array());
            Files.write(
                    results.resolve(each.get("name").asText() + "_scale.bin"),
                    raw(kit, each, "expected_scale").array());
        }
        assertThat(Run.of("vectors", "--check", kit, results).out()).contains("7 passed, 0 failed");
        Files.write(results.resolve("ties_scale.bin"), new byte[] {125, 125});
        assertThat(Run.json(1, "vectors", "--check", kit, results).findValuesAsText("id"))
                .containsExactly("e8m0-bias");
    }

    @Test
    void mistakesNameTheCure() {
        Path kit = folder.resolve("kit");
        Run.of("vectors", "--scheme", "mxfp4", "-o", kit).isRefused("MxNxK");
        Run.of("vectors", "--shape", "0x4x4", "--scheme", "mxfp4", "-o", kit).isRefused("1 or more");
        Run.of("vectors", "--shape", "99999x99999x4", "--scheme", "mxfp4", "-o", kit)
                .isRefused("explain");
        Run.of("vectors", "--shape", "4x4x4", "--a-scheme", "mxfp4", "-o", kit).isRefused("--b-scheme");
        Run.of("vectors", "--shape", "4x4", "--scheme", "mxfp4", "-o", folder).isRefused("--force");
        Run.of("vectors", "--check", folder, folder).isRefused("manifest.json");
        Run.of("vectors", "--check", folder, folder, "--seed", "1").isRefused("--seed");
        assertThat(kit).doesNotExist();
    }

    private static int nearestEven(int bits) {
        return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    }
}
